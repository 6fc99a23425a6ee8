"""Huge words, lines and vocabularies. A quadratic step would run into the command's timeout."""

import filecmp
import itertools
import os
import random
import subprocess

import naive
import pytest
from support import HEADER, codes_text, peak_kilobytes, read, write


@pytest.mark.parametrize("dropout", [0, 0.1])
@pytest.mark.parametrize("text", ["a" * 2_000_000, "lowest newer " * 300_000], ids=["word", "line"])
def test_a_huge_word_or_line(bpe, text, dropout):
    bpe("learn", "-i", write("in", text), "-o", "c")
    bpe("apply", "-c", "c", "--dropout", dropout, "-i", "in", "-o", "out")
    assert read("out").count("@@") < len(text) / 4
    assert bpe("decode", "-i", "out").out == text


@pytest.mark.memory
def test_a_huge_word_leaves_nothing_behind_for_the_next(bpe):
    """Offsets of 2**25 and up, left in scratch memory, must not be taken for ranks."""
    letters = 2**25 + 100
    write("in", "a" * letters + "\n" + "a" * (letters + 63) + "lo\n")
    write("c", HEADER + "l o</w>\nxa ay\n")
    bpe("apply", "-c", "c", "-s", "", "--num-workers", 1, "-i", "in", "-o", "out")
    assert os.path.getsize("out") == 2 * letters + 2 * (letters + 63) + len("lo\n")


@pytest.mark.memory
def test_decode_takes_a_line_of_units_that_is_longer_than_a_line_of_text(bpe):
    separator = ["-s", "@" * 30]
    bpe("apply", "-c", "codes", *separator, "-i", write("in", "abcdefgh " * 1_200_000), "-o", "out")
    assert os.path.getsize("out") > 256 << 20
    bpe("decode", *separator, "-i", "out", "-o", "back")
    assert filecmp.cmp("in", "back", shallow=False)


def test_undoing_a_very_deep_unit(bpe):
    word = "".join(map(chr, range(0x4E00, 0x4E00 + 3000)))
    write("c", HEADER + "".join(f"{word[:i]} {word[i]}\n" for i in range(1, len(word))))
    result = bpe("apply", "-c", "c", "--vocabulary", write("v", "x@@ 1"), stdin=word + "x")
    assert result.out == "@@ ".join(word + "x")


@pytest.mark.posix("resource limits")
@pytest.mark.memory
def test_an_endless_line_is_refused_within_a_gigabyte(bpe):
    import resource

    def one_gigabyte():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    script = "tr '\\0' a < /dev/zero | bpe apply -c codes"
    error = subprocess.run(
        script, shell=True, capture_output=True, text=True, preexec_fn=one_gigabyte
    ).stderr
    assert "line 1: the line is longer than the limit of 256 MiB" in error


@pytest.mark.posix("resource limits")
@pytest.mark.memory
def test_apply_stays_small_however_many_distinct_words():
    script = "seq 1000000000 1006000000 | bpe apply -c codes --num-workers 2 -o /dev/null"
    assert 20_000 < peak_kilobytes(script) < 250_000


def han(count):
    return "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x9FFF), k=count)))


def test_codes_that_would_grow_as_a_square_are_refused(bpe):
    text = f"{han(30_000)}\n" * 2
    assert "limit of 64 MiB" in bpe("learn", "-s", 32_000, stdin=text, status=1).err


def test_exporting_very_long_units(bpe):
    bpe("learn", "-o", "c", stdin=f"{han(3000)}\n" * 2)
    assert bpe("export", "--to", "fastbpe", "-c", "c").out.count("\n") == read("c").count("\n") - 1


def test_explain_refuses_a_huge_word(bpe):
    assert "limit of 4,000" in bpe("explain", "-c", "codes", "low" * 30_000, status=1).err


@pytest.mark.parametrize(
    "option",
    [
        "--glossary-file",
        pytest.param("--glossaries", marks=pytest.mark.posix("commands of 500 kB")),
    ],
)
def test_nested_terms_in_a_huge_word(bpe, option):
    terms = ["a" * length for length in range(1000, 0, -1)]
    values = terms if option == "--glossaries" else [write("terms", "\n".join(terms))]
    result = bpe("apply", "-c", "codes", option, *values, stdin="a" * 2_000_500)
    assert result.out == f"{terms[0]}@@ " * 2000 + "a" * 500


@pytest.mark.parametrize("scheme", ["chars", "gpt2"])
def test_more_merges_than_sixteen_bits_can_number(bpe, scheme):
    """The last merges join two letters, and their order decides the result."""
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNO"
    merges = list(itertools.product(letters, repeat=2))
    merges += [(left + right, last) for left, right in merges for last in letters]
    merges += [("Y", "Z"), ("X", "Y"), ("W", "X"), ("WX", "YZ"), ("V", "W")]
    assert len(merges) > 1 << 16
    rng = random.Random(1)
    text = " ".join("".join(rng.choices("abNOVWXYZ", k=9)) for _ in range(300)) + " VWXYZa"
    expected = naive.gpt2_segment(text, merges) if scheme == "gpt2" else naive.segment(text, merges)
    assert "WXYZ" in expected
    assert bpe("apply", "-c", write("c", codes_text(merges, scheme)), stdin=text).out == expected
