"""The word table, against a dict."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import words

from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.count.counts import (
    WordCounter,
    add_counts,
    add_known,
    any_ends_in,
    count_frequent,
    count_tokens,
    table_of,
    words_of,
)
from bpe_cli.kernels.count.frequency_list import FrequencyList
from bpe_cli.kernels.scan.scanner import Scanner

LARGEST_COUNT = 2**64 - 1
# Keys are padded with zeros to be hashed, so words with NUL in them are the likeliest to be mixed.
WORD_LISTS = st.lists(words("a\0я"), max_size=40)


def counted(keys, offset=0):
    table = WordTable()
    WordCounter(Scanner()).count(Buffer(" ".join(keys).encode()), offset, table)
    return table


def entries(table):
    return FrequencyList(table).entries()


@given(WORD_LISTS)
def test_each_word_is_kept_once_in_the_order_added(keys):
    table = table_of(["", *keys, *reversed(keys)])
    assert words_of(table) == list(dict.fromkeys(keys))
    assert len(table) == len(set(keys))


@given(WORD_LISTS, WORD_LISTS)
def test_looking_up_finds_only_what_was_added(keys, others):
    held = {*others, *keys[::2]}
    missing = sum(key not in held for key in keys)
    assert count_tokens(counted(keys), table_of(held)) == missing


@given(WORD_LISTS, st.integers(0, 3))
def test_summaries(keys, least):
    table, counts = counted(keys), Counter(keys)
    assert count_tokens(table) == len(keys)
    assert count_frequent(table, least) == sum(count >= least for count in counts.values())
    assert any_ends_in(table, b"aa") == any(key.endswith("aa") for key in keys)


def test_words_that_differ_in_any_one_byte_stay_apart():
    keys = ["\0" * length for length in range(1, 70)]
    keys += [f"{key[:place]}a{key[place + 1 :]}" for key in keys for place in range(len(key))]
    assert entries(counted(keys * 2)) == [(key, 2) for key in keys]


def test_growing_loses_nothing():
    """With this many words, some 10 pairs have the same 32 bits of hash."""
    keys = [f"{number:x}" for number in range(300_000)]
    table = counted(keys + keys[::3])
    assert words_of(table) == keys
    assert count_frequent(table, 2) == 100_000
    assert count_tokens(table, table_of(keys[1:])) == 2


@given(st.lists(WORD_LISTS, max_size=4), st.integers(1, 300), st.data())
def test_tables_add_up_alike_in_any_order(parts, weight, data):
    total = WordTable()
    for position in data.draw(st.permutations(range(len(parts)))):
        # The offsets pass 32 bits, and come half from counting and half from adding.
        add_counts(total, counted(parts[position], position << 32), weight, position << 32)
    expected = Counter(key for part in parts for key in part).most_common()
    assert entries(total) == [(key, count * weight) for key, count in expected]


@pytest.mark.parametrize("weights", [[2**63], [2**62, 2**62]], ids=["product", "sum"])
def test_counts_stop_at_64_bits(weights):
    total = WordTable()
    for weight in weights:
        add_counts(total, counted(["a", "b", "b"]), weight)
    assert entries(total) == [("b", LARGEST_COUNT), ("a", 2**63)]
    assert count_tokens(total) == LARGEST_COUNT


@given(WORD_LISTS.filter(bool), st.integers(1, 500))
def test_a_partition_has_no_gaps_or_overlaps(keys, step):
    table = table_of(keys)
    starts, stops = zip(*table.partition(step), strict=True)
    assert starts == (WordTable().size, *stops[:-1]) and stops[-1] == table.size
    assert all(stop - start >= step for start, stop in zip(starts, stops[:-1], strict=False))


@given(WORD_LISTS, WORD_LISTS, st.integers(1, 200))
def test_adding_up_without_an_index(first, second, step):
    total, other = counted(first, 1 << 20), counted(second)
    listed = total.unindexed(other.size)
    for bounds in other.partition(step):
        listed.extend(add_known(total, other, *bounds))
    assert entries(listed) == Counter(second + first).most_common()
    assert len(listed) == len({*first, *second})


@given(WORD_LISTS, st.integers(0, 3), st.integers(0, 3))
def test_listing_a_range_of_counts(keys, least, most):
    expected = [entry for entry in Counter(keys).most_common() if least <= entry[1] <= most]
    assert FrequencyList(counted(keys), least, most).entries() == expected
