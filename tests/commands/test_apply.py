import random
import re

import naive
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    ODD_ALPHABETS,
    PLAIN_ALPHABETS,
    Runner,
    examples,
    runners,
    some_of,
    texts_and_merges,
)
from support import (
    HEADER,
    codes_text,
    sample,
    write,
)

from bpe_cli.jobs import rewrites

ALPHABETS = PLAIN_ALPHABETS + ODD_ALPHABETS


def draw_vocabulary(data, merges, separator="@@"):
    """Writes `vocab`, which has each merge's unit inside words, at their ends, or in both."""
    units = [(left + right).removesuffix("</w>") for left, right in merges]
    forms = data.draw(st.binary(min_size=len(units), max_size=len(units)))
    known = {"a@@", "a" + separator}
    for unit, form in zip(units, forms, strict=True):
        known.update([[unit, unit + separator], [unit], [unit + separator]][form % 3] * bool(unit))
    write("vocab", "".join(f"{unit} 1\n" for unit in sorted(known)))
    return known | {unit.lstrip("\ufeff") for unit in known}  # a filter reads the mark both ways


@pytest.mark.parametrize("scheme", ["chars", "paper"])
@pytest.mark.parametrize("filtered", [False, True])
@given(run=runners, data=st.data())
def test_equals_the_naive_encoder(scheme, filtered, run, data):
    text, merges = data.draw(texts_and_merges(ALPHABETS, scheme))
    known = draw_vocabulary(data, merges) if filtered else None
    options = ["-c", write("c", codes_text(merges, scheme))] + ["--vocabulary=vocab"] * filtered
    assert run("apply", *options, text=text) == naive.segment(text, merges, scheme, known)


@pytest.mark.parametrize("run", [Runner(), Runner(64, 1), Runner(64, 7), Runner(1 << 16, 2)])
def test_many_words_through_a_cache_that_keeps_filling(monkeypatch, run):
    monkeypatch.setattr(rewrites, "FEW_CACHED_WORDS", 8)
    monkeypatch.setattr(rewrites, "MOST_CACHED_WORDS", 64)
    merges = [("a", "b"), ("c", "c"), ("ab", "c"), ("b", "a</w>"), ("cc", "ab"), ("a", "ba</w>")]
    rng = random.Random(0)  # the text is too large for Hypothesis to draw
    lexicon = ["".join(rng.choices("abc", k=k)) for k in [*range(1, 91), *[3, 4, 5, 6, 7] * 42]]
    segmented = {word: naive.segment(word, merges) for word in lexicon}
    lines = [rng.choices(lexicon, k=length) for length in [1, 9, 4000] * 4]
    text = "\n".join(" ".join(line) for line in lines)
    expected = "\n".join(" ".join(map(segmented.get, line)) for line in lines)
    assert run("apply", "-c", write("c", codes_text(merges)), text=text) == expected


@examples(130)
@given(
    run=runners,
    letter=st.characters(codec="utf-8", exclude_characters=" \t\r\n"),
    scheme=st.sampled_from(["chars", "paper"]),
    separator=st.sampled_from(["@@", "@@", "a@", "@a@", "￭", "@"]),
    tabs=some_of(["--tabs-in-words"]),
    options=some_of(
        ["--vocabulary", "vocab"],
        ["--dropout", 0.3, "--seed", 1],
        ["--glossaries", "a+b"],
        ["-m", 9],
    ),
    data=st.data(),
)
def test_decode_inverts_apply_and_lines_are_kept(
    run, letter, scheme, separator, tabs, options, data
):
    alphabets = [[*alphabet, "@", letter] for alphabet in ALPHABETS]
    text, merges = data.draw(texts_and_merges(alphabets, scheme))
    draw_vocabulary(data, merges, separator)
    codes, shared = write("c", codes_text(merges, scheme)), ["-s", separator, *tabs]
    segmented = run("apply", "-c", codes, *shared, *options, text=text)
    if segmented == 1:
        assert separator == "@" and re.search(r"@(?![^ \t\r\n])", text)
        return
    tab = "" if tabs else "\t"
    expected = re.sub(rf"(?<=[^ {tab}\r\n]) +(?=[^ {tab}\r\n])", " ", text)
    assert segmented.count("\n") == text.count("\n")
    assert run("decode", *shared, text=segmented) == expected
    assert re.sub(f"(?m)({separator} )|({separator} ?$)", "", segmented) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("low\tlower\n", "low\tlow@@ er\n"),
        ("low\rlow\n", "low\rlow\n"),
        ("lower\r\nlow\r\n", "low@@ er\r\nlow\r\n"),
        ("low\u2028low", "low@@ \u2028@@ low"),
        ("low\xa0low\x85\0", "low@@ \xa0@@ low@@ \x85@@ \0"),
        ("\ufefflow", "low"),
        ("low\n\ufefflow", "low\nlow"),
        ("\ufeff\ufefflow\n\ufeff\n！\n\ufeff！ \ufeff\n\ufeff", "low\n\n！\n！ \ufeff\n"),
        ("  low   low  \t  low  \n \n", "  low low  \t  low  \n \n"),
        ("", ""),
    ],
)
def test_text_rules(bpe, text, expected):
    assert bpe("apply", "-c", "codes", stdin=text).out == expected


def test_tabs_in_words_holds_for_every_command(bpe):
    flag = "--tabs-in-words"
    assert bpe("apply", "-c", "codes", flag, stdin="low\tlower").out == "low@@ \t@@ low@@ er"
    assert bpe("vocab", flag, stdin="a\tb").out == "a\tb 1\n"
    assert bpe("learn", flag, "-s", 1, stdin="a\t a\t").out == HEADER + "a \t</w>\n"
    assert bpe("ngrams", flag, stdin="a\tb").out == "a\t@@ b"
    assert bpe("decode", flag, stdin="a@@\tb").out == "a@@\tb"


def test_several_inputs_get_a_line_end_between_them(bpe):
    inputs = [write("a", "\ufefflow"), write("empty", ""), write("b", "\ufefflower")]
    assert bpe("apply", "-c", "codes", "-i", *inputs).out == "low\nlow@@ er"
    assert bpe("vocab", "-i", "a", "-i", "-", "-i", "b", stdin="x").out == "low 1\nx 1\nlower 1\n"


def test_the_locale_does_not_matter(bpe, monkeypatch):
    for name, value in [("LC_ALL", "C"), ("PYTHONUTF8", "0"), ("PYTHONCOERCECLOCALE", "0")]:
        monkeypatch.setenv(name, value)
    options = ["-s", "￭", "--glossaries", "äö"]
    assert bpe("apply", "-c", "codes", *options, stdin="яäö").out == "я￭ äö"


def test_merges_limits_the_codes(bpe):
    assert bpe("apply", "-c", "codes", "-m", 1, stdin="lower").out == "lo@@ w@@ e@@ r"
    assert bpe("apply", "-c", "codes", "--merges", 0, stdin="low").out == "l@@ o@@ w"


def test_a_word_may_end_in_the_separator(bpe):
    write("c", HEADER + "@ @</w>\n")
    assert bpe("apply", "-c", "c", stdin="x @@ y").out == "x @@@ @ y"
    assert bpe("decode", stdin="x @@@ @ y").out == "x @@ y"


@pytest.mark.parametrize("options", [["-s", "@"], ["--glossaries", "x@@"]])
def test_an_ending_that_cannot_be_decoded_asks_for_another_separator(bpe, options):
    error = bpe("apply", "-c", "codes", *options, stdin="low\nx@@\n", status=1).err
    assert "line 2" in error and "another --separator" in error


def test_the_empty_separator_is_for_apply_only(bpe):
    assert bpe("apply", "-c", "codes", "-s", "", stdin="lower").out == "low er"
    bpe("decode", "-s", "", status=2)


def test_decode_drops_a_dangling_separator(bpe):
    assert bpe("decode", stdin="lo@@ w@@\nlo@@ w@@ \na@@\r\nb@@\tc@@").out == "low\nlow\na\r\nb\tc"


def test_old_codes_are_filtered_without_dangling_separators(bpe):
    write("c", "l o\nlo w\nlow </w>\n")
    write("v", "lo@@ 9\nlow@@ 9\nw 9\n")
    assert bpe("apply", "-c", "c", "--vocabulary", "v", stdin="low").out == "lo@@ w"


def test_each_vocabulary_line_meets_the_threshold_alone(bpe):
    write("v", "low 3\nlow 3\nlo@@ 5\n")
    options = ["-c", "codes", "--vocabulary", "v", "--vocabulary-threshold"]
    assert bpe("apply", *options, 5, stdin="low").out == "lo@@ w"
    assert bpe("apply", *options, 3, stdin="low").out == "low"
    assert "threshold of 6" in bpe("apply", *options, 6, status=1).err


def test_warnings(bpe):
    assert "without --vocabulary" in bpe("apply", "-c", "codes", "--vocabulary-threshold", 5).err
    assert bpe("apply", "-c", "codes", stdin=sample("en") + "a @@ b").err == ""


@pytest.mark.parametrize("cut_words, is_warned", [(1, False), (5, True)])
def test_only_a_fair_share_of_cut_words_looks_segmented(bpe, cut_words, is_warned):
    text = "a @@ b " * 80 + "lo@@ w " * cut_words
    assert ("segmented already" in bpe("apply", "-c", "codes", stdin=text).err) == is_warned


@pytest.mark.parametrize("command", [["apply", "-c", "codes"], ["learn", "-s", 1]])
def test_segmented_text_gets_one_warning(bpe, command):
    assert bpe(*command, stdin="low@@ er low\n" * 300_000).err.count("segmented already") == 1
