"""Finding words and lines, against regular expressions."""

import re

import naive
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import ODD_ALPHABETS, PLAIN_ALPHABETS, texts

from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.count.counts import WordCounter, words_of
from bpe_cli.kernels.count.frequency_list import FrequencyList
from bpe_cli.kernels.scan.lines import count_lines, drop_boms
from bpe_cli.kernels.scan.scanner import Scanner

BATCH_BYTES = 16384  # as in layouts.pxd


def scan(text, tabs_in_words=False, block=None):
    table = WordTable()
    WordCounter(Scanner(tabs_in_words)).count(block or Buffer(text.encode()), 0, table)
    return table


def counts(text, **options):
    return FrequencyList(scan(text, **options)).entries()


@given(texts(PLAIN_ALPHABETS + ODD_ALPHABETS))
def test_words_equal_the_pattern(text):
    assert counts(text) == naive.count(text).most_common()


@given(texts(["ab\t"]))
def test_tabs_may_be_in_words(text):
    expected = dict.fromkeys(re.findall(r"[^ \r\n]+", text))
    assert words_of(scan(text, tabs_in_words=True)) == list(expected)


@pytest.mark.parametrize("tabs_in_words, separators", [(False, "\t\n\r "), (True, "\n\r ")])
def test_no_other_character_separates(tabs_in_words, separators):
    characters = [*map(chr, range(0x100)), *"\u2003\u2028\u2029\u3000\ufeff"]
    scanner = Scanner(tabs_in_words)
    assert "".join(c for c in characters if not scanner.is_within_word(f"a{c}b")) == separators
    assert "".join(c for c in characters if len(scan(f"a{c}b", tabs_in_words)) == 2) == separators


@pytest.mark.parametrize("edge", [64, 128, BATCH_BYTES])
@pytest.mark.parametrize("gap", [" ", "\r\n", " " * 64, "\n" * 130], ids=len)
def test_a_gap_at_each_place_near_the_edge_of_a_mask_or_batch(edge, gap):
    for length in range(edge - 4, edge + 4):
        for ending in ("", "b", "b c\n"):
            text = ("xy " * edge)[: length - 1] + "a" + gap + ending
            assert counts(text) == naive.count(text).most_common()


@pytest.mark.parametrize("part", ["a ", " ", "\n", "a"])
def test_batches_of_the_most_words_and_the_fewest(part):
    text = part * (3 * BATCH_BYTES + 1) + "z"
    assert counts(text) == naive.count(text).most_common()


def test_what_an_earlier_block_left_in_memory_is_not_read():
    for length in range(140):
        block = Buffer(b"old " * 60)
        with block.view(0, length) as view:
            view[:] = b"n" * length
        block.size = length
        assert counts("", block=block) == [("n" * length, 1)] * bool(length)


@given(st.lists(st.sampled_from([b"a", b"\n", b"\r", b"\x8a", b"\n" * 300])), st.data())
def test_counting_lines(parts, data):
    text = b"".join(parts)
    stop = len(text) - data.draw(st.integers(0, len(text)))
    assert count_lines(Buffer(text), stop) == text[:stop].count(b"\n")


@given(st.text("a\n\r\ufeff！"), st.booleans())  # U+FF01 has the same first byte as the mark
def test_dropping_byte_order_marks(text, on_every_line):
    block = Buffer(text.encode())
    drop_boms(block, on_every_line)
    expected = naive.without_boms(text) if on_every_line else text.lstrip("\ufeff")
    assert block.read().decode() == expected
