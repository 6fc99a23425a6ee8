import naive
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    examples,
    runners,
    texts_and_merges,
)
from support import HEADER, codes_text, merges_in, read, sample, write

PATTERNS = ["ab", "aba", "b", "cя", "bb", "a+", "(a|b)c", "^b", "c$", "я*", "(?<=a)c", "a|ab", ""]


@examples(100)
@given(
    run=runners,
    case=texts_and_merges(["abcя"]),
    patterns=st.lists(st.sampled_from(PATTERNS), min_size=1, max_size=4, unique=True),
    terms=st.lists(st.text("abcя", min_size=1, max_size=4), max_size=5),
)
def test_equals_the_naive_glossaries(run, case, patterns, terms):
    text, merges = case
    options = ["--glossaries", *patterns, "--glossary-file", write("terms", "\n".join(terms))]
    any_term = "|".join(sorted(terms, key=len, reverse=True))
    result = run("apply", "-c", write("c", codes_text(merges)), *options, text=text)
    assert result == naive.segment(text, merges, glossaries=[*patterns, any_term])


@pytest.mark.parametrize(
    "glossaries, word, expected",
    [
        (["(a|b)c"], "xacx", "x@@ ac@@ x"),
        (["ab|cd"], "abx", "ab@@ x"),
        (["USA", "US"], "USA", "USA"),
        (["(?r)aa"], "aaaaa", "a@@ aa@@ aa"),
        ([r"\p{Cyrillic}+"], "lowда", "low@@ да"),
    ],
)
def test_patterns(bpe, glossaries, word, expected):
    assert bpe("apply", "-c", "codes", "--glossaries", *glossaries, stdin=word).out == expected


def test_a_file_holds_literal_terms(bpe):
    write("terms", "\ufeffC+\r\n\r\nC++ \r(x)")
    result = bpe("apply", "-c", "codes", "--glossary-file", "terms", stdin="C++11 (x)y")
    assert result.out == "C++@@ 1@@ 1 (x)@@ y"


def test_a_term_that_could_never_match_is_refused(bpe):
    write("terms", "ok\nNew York\n")
    assert "terms, line 2" in bpe("apply", "-c", "codes", "--glossary-file", "terms", status=1).err


def test_an_empty_file_of_terms_gets_a_warning(bpe):
    assert "no terms" in bpe("apply", "-c", "codes", "--glossary-file", write("terms", "")).err


def test_protected_text_spends_no_merges(bpe):
    codes = bpe("learn", "--glossaries", "<[a-z]+>", stdin="<tag>ab <tag> <tag>ab").out
    assert codes == HEADER + "a b</w>\n"


def test_joint_vocabularies_agree_with_apply(bpe):
    glossary = ["--glossaries", r"\d+", "--glossary-file", write("terms", "the\nrans\n")]
    bpe("joint-learn", *glossary, "-o", "c", "--write-vocabulary", "v", stdin=sample("en"))
    assert read("v") == naive.vocabulary(bpe("apply", "-c", "c", *glossary, stdin=sample("en")).out)
    assert not any("rans" in left + right for left, right in merges_in(read("c")))
