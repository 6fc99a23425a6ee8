"""Word tables as counts: an entry's value is how often the word occurred.

`first_seen` is the byte offset of its first occurrence in the whole input, so tables that threads
fill from different blocks can be added up in any order.
"""

from collections.abc import Iterable

import cython
from cython import NULL, address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import ADDED_TOKEN, ENTRY_HEADER, Batch, Entry
from cython.cimports.bpe_cli.kernels.base.machine import isize, u8, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordList, WordTable, text_of
from cython.cimports.bpe_cli.kernels.base.utf8 import check_utf8
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner
from cython.cimports.libc.stdint import UINT64_MAX


def add_count(entry: pointer[Entry], count: u64, seen_at: u64) -> cython.void:
    """Counts stop at the largest 64-bit number, which the learner refuses, and never wrap."""
    entry.value += min(count, UINT64_MAX - entry.value)
    entry.first_seen = min(entry.first_seen, seen_at)


@final
@cclass
class WordCounter:
    """One thread's means to count the words of running text."""

    scanner: Scanner
    has_added_tokens: cython.bint
    batch: Batch

    def __init__(self, scanner: Scanner, has_added_tokens: bool = False) -> None:
        self.scanner = scanner
        self.has_added_tokens = has_added_tokens

    def count(self, block: Buffer, block_offset: u64, counts: WordTable, times: u64 = 1) -> None:
        batch = address(self.batch)
        position: isize = 0
        with nogil:
            while position < block.size:
                position = self.scanner.scan(block.data, position, block.size, batch)
                counts.add_all(batch)
                for miss in range(batch.miss_count):
                    i = batch.misses[miss]
                    if not (self.has_added_tokens and batch.text[batch.starts[i]] == ADDED_TOKEN):
                        check_utf8(batch.text, batch.starts[i], batch.ends[i])
                    add_count(batch.entries[i], 0, block_offset + batch.starts[i])
                for word in range(batch.count):
                    batch.entries[word].value += times


def add_counts(total: WordTable, counts: WordList, weight: u64 = 1, later: u64 = 0) -> None:
    """Add `counts`, times `weight`, to `total`, as if first seen that many bytes `later`."""
    memory = Buffer()
    batch = cast(pointer[Batch], memory.reserve(cython.sizeof(Batch)))
    largest: u64 = UINT64_MAX // weight
    offset: isize = 0
    with nogil:
        while offset < counts.arena.size:
            offset = counts.list_entries(offset, counts.arena.size, batch)
            total.add_all(batch)
            for i in range(batch.count):
                entry = _listed(batch, i)
                count = entry.value * weight if entry.value <= largest else UINT64_MAX
                add_count(batch.entries[i], count, entry.first_seen + later)


def add_known(total: WordTable, counts: WordList, start: isize, stop: isize) -> WordList:
    """Of a range of `counts`, add those words that `total` has, and return the others.

    Threads can do this at once, each with a range of its own.
    """
    memory, others = Buffer(), WordList()
    batch = cast(pointer[Batch], memory.reserve(cython.sizeof(Batch)))
    with nogil:
        others.arena.reserve(others.arena.size + stop - start)
        while start < stop:
            start = counts.list_entries(start, stop, batch)
            total.find_all(batch)
            for i in range(batch.count):
                entry = _listed(batch, i)
                if batch.entries[i] == NULL:
                    others.append(entry)
                else:
                    add_count(batch.entries[i], entry.value, entry.first_seen)
    return others


@cfunc
@nogil
@exceptval(check=False)
def _listed(batch: pointer[Batch], i: isize) -> pointer[Entry]:
    """The entry that `list_entries` took a word from."""
    return cast(pointer[Entry], batch.text + batch.starts[i] - ENTRY_HEADER)


def count_tokens(counts: WordList, missing_from: WordTable | None = None) -> int:
    """The sum of the counts, or of those whose words another table lacks."""
    total: u64 = 0
    entry = counts.next_entry(NULL)
    while entry != NULL:
        if missing_from is None or missing_from.find(entry.text, entry.length) == NULL:
            total += min(entry.value, UINT64_MAX - total)
        entry = counts.next_entry(entry)
    return total


def count_characters(counts: WordList) -> int:
    """The code points in the text that was counted, without what lay between its words."""
    total: u64 = 0
    entry = counts.next_entry(NULL)
    while entry != NULL:
        text: pointer[u8] = entry.text
        characters: u64 = 0
        for i in range(entry.length):
            characters += text[i] & 0xC0 != 0x80
        fits: cython.bint = entry.value <= (UINT64_MAX - total) // max(characters, cast(u64, 1))
        total = total + entry.value * characters if fits else UINT64_MAX
        entry = counts.next_entry(entry)
    return total


def count_types(counts: WordList, found_in: WordTable | None) -> int:
    """How many words there are, or how many of them another table has too."""
    types: isize = 0
    entry = counts.next_entry(NULL)
    while entry != NULL:
        types += found_in is None or found_in.find(entry.text, entry.length) != NULL
        entry = counts.next_entry(entry)
    return types


def count_frequent(counts: WordList, least: u64) -> int:
    """How many words have at least this count."""
    frequent: isize = 0
    entry = counts.next_entry(NULL)
    while entry != NULL:
        frequent += entry.value >= least
        entry = counts.next_entry(entry)
    return frequent


def any_ends_in(table: WordList, ending: bytes) -> bool:
    entry = table.next_entry(NULL)
    while entry != NULL and not text_of(entry).endswith(ending):
        entry = table.next_entry(entry)
    return entry != NULL


def words_of(table: WordList) -> list[str]:
    """In the order they were added."""
    words = []
    entry = table.next_entry(NULL)
    while entry != NULL:
        words.append(text_of(entry).decode())
        entry = table.next_entry(entry)
    return words


def table_of(words: Iterable[str]) -> WordTable:
    """A table of these words, for looking them up."""
    table = WordTable()
    text = Buffer()
    for word in words:
        if word:
            text.load(word.encode())
            table.add(text.data, text.size)
    return table
