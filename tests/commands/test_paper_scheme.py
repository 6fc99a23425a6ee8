"""The rest of Sennrich, Haddow and Birch (2016): Algorithm 1, transliteration and n-grams."""

import naive
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    ODD_ALPHABETS,
    PLAIN_ALPHABETS,
    examples,
    runners,
    texts,
)
from support import (
    DATA,
    HEADER,
    merges_in,
    read,
    write,
)

from bpe_cli.learning.transliteration import iso_9

ALGORITHM_1 = "e s\nes t\nest </w>\nl o\nlo w\nn e\nne w\nnew est</w>\nlow </w>\nw i\n"


def test_algorithm_1(bpe):
    options = ["--scheme", "paper", "--dict-input", "-s", 10, "-i", DATA / "toy.dict"]
    assert bpe("learn", *options).out == ALGORITHM_1
    assert bpe("joint-learn", *options, "--write-vocabulary", "v").out == ALGORITHM_1
    assert read("v").startswith("newest 6\nlow 5\n")
    assert bpe("apply", "-c", write("c", ALGORITHM_1), stdin="lowest").out == "low@@ est"


def test_paper_ties_follow_the_order_of_joint_inputs(bpe):
    inputs = [write("first", "y y y y zz zz"), write("second", "aa aa")]
    options = ["--scheme", "paper", "-s", 2, "--write-vocabulary", "a", "b"]
    assert bpe("joint-learn", "-i", *inputs, *options).out == "y </w>\nz z\n"


def test_explain(bpe):
    write("c", ALGORITHM_1)
    write("v", "lo@@ 5\nest 5\n")
    assert bpe("explain", "-c", "c", "--vocabulary", "v", "lowest", "x").out == (
        "lowest\n"
        "  start              l o w e s t </w>\n"
        "  merge 1  e s       l o w es t </w>\n"
        "  merge 2  es t      l o w est </w>\n"
        "  merge 3  est </w>  l o w est</w>\n"
        "  merge 4  l o       lo w est</w>\n"
        "  merge 5  lo w      low est</w>\n"
        "  undone   low@@     lo@@ w@@\n"
        "  result             lo@@ w@@ est\n"
        "\n"
        "x\n"
        "  start     x </w>\n"
        "  result    x\n"
    )
    assert bpe("explain", "-c", "codes", "-m", 1, "-s", "+", "low").out.endswith(" lo+ w\n")


def test_explain_shows_an_undone_number(bpe):
    options = ["-c", write("c", HEADER + "1 2\n"), "--vocabulary", write("v", "1@@ 5\n")]
    lines = bpe("explain", *options, "123").out.splitlines()
    assert lines[-2].split() == ["undone", "12@@", "1@@", "2@@"]


def test_names_split_alike_in_both_alphabets(bpe):
    text = "Moskva Mosfilm Mostar Москва Мосгаз тыква"
    bpe("learn", "--transliterate", "iso9", "-s", 4, "-o", "c", stdin=text)
    assert read("c") == HEADER + "o s\nо с\nM os\nМ ос\nv a</w>\nв а</w>\nk va</w>\nк ва</w>\n"
    assert bpe("apply", "-c", "c", stdin="Moskva Москва").out == "Mos@@ kva Мос@@ ква"


def test_iso_9_is_one_to_one():
    latin = iso_9().respelling
    assert len(set(latin.values())) == len(latin) and {len(c) for c in latin.values()} == {1}


@examples(30)
@given(run=runners, russian=texts(["ъЪьЬщЩао1"]), english=texts(["awo1"]))
def test_transliteration_is_exact_for_capitals_signs_and_latin_words(run, russian, english):
    text, latin = f"{russian} {english}", iso_9().respelling
    codes = run("learn", "--transliterate", "iso9", "-s", 40, text=text)
    assert len(set(merges_in(codes))) == len(merges_in(codes))
    merges = naive.learn(naive.count(text.translate(latin)), 40)
    segmented = run("apply", "-c", write("c", codes), text=text)
    assert segmented.translate(latin) == naive.segment(text.translate(latin), merges)


def test_no_merge_is_written_twice(bpe):
    options = ["learn", "--transliterate", "iso9", "-s", 1]
    assert bpe(*options, stdin="12 12").out == HEADER + "1 2</w>\n"  # its own twin
    known = write("known", HEADER + "д а</w>\n")
    assert bpe(*options, "--continue-from", known, stdin="da da").out == read(known) + "d a</w>\n"


def test_a_table_of_ones_own(bpe):
    table = write("greek", "\ufeffα\ta\r\nβ b\r\n")
    options = ["--transliterate", table, "--write-vocabulary", "v"]
    assert bpe("joint-learn", *options, stdin="ab αβ").out == HEADER + "a b</w>\nα β</w>\n"
    assert read("v") == "ab 1\nαβ 1\n"


@pytest.mark.parametrize("line", ["θ th", "ά a", "α x", "β"])
def test_a_bad_table(bpe, line):
    table = write("table", f"α a\n{line}\n")
    assert "table, line 2" in bpe("learn", "--transliterate", table, stdin="a", status=1).err


@given(run=runners, text=texts(PLAIN_ALPHABETS + ODD_ALPHABETS), n=st.integers(1, 4))
def test_ngrams_equal_slices_and_decode(run, text, n):
    segmented = run("ngrams", "-n", n, text=text)
    assert run("decode", text=segmented) == naive.collapse_spaces(text)
    if "@" not in text:
        words = naive.WORD.findall(text)
        slices = [word[i : i + n] for word in words for i in range(0, len(word), n)]
        assert naive.WORD.findall(segmented.replace("@@", "")) == slices


def test_the_shortlist_has_exactly_the_most_frequent_words(bpe):
    options = [
        "-s",
        "+",
        "--vocab",
        write("v", "rare 1\nmost 9\nmore 5\nless 5\n"),
        "--shortlist",
        2,
    ]
    assert bpe("ngrams", *options, stdin="most more less rare").out == "most more le+ ss ra+ re"
