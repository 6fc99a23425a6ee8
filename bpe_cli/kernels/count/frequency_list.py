"""Listing counts, most frequent first and ties in first-seen order.

It is a radix sort of 64-bit items: 32 bits of the key above a reference to an entry.
The sort is stable, so keys wider than that are sorted 32 bits at a time, least significant first.
"""

import cython
from cython import NULL, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import LF, SPACE, Entry
from cython.cimports.bpe_cli.kernels.base.machine import (
    copy_short,
    fallible,
    highest_bit,
    isize,
    prefetch,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordList, text_of
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.libc.string import memset

DIGIT_BITS = declare(cython.const[cython.int], 11)
LOOK_AHEAD = declare(cython.const[isize], 24)
LONGEST_COUNT = declare(cython.const[isize], 20)


@final
@cclass
class FrequencyList:
    counts: WordList
    memory: Buffer
    items: pointer[u64]
    spare: pointer[u64]
    size: isize

    def __init__(self, counts: WordList, least: u64 = 0, most: u64 = UINT64_MAX) -> None:
        """Of the words whose counts are within these bounds."""
        self.counts = counts
        self.memory = Buffer()
        self.items = cast(pointer[u64], self.memory.reserve(16 * (counts.count + LOOK_AHEAD)))
        with nogil:
            self._sort(least, most)

    def __len__(self) -> int:
        return self.size

    def entries(self, limit: int | None = None) -> list[tuple[str, int]]:
        listed = []
        rank: isize
        for rank in range(self.size if limit is None else min(limit, self.size)):
            entry = self._entry(rank)
            listed.append((text_of(entry).decode(), entry.value))
        return listed

    def lines(self, first: isize, count: isize) -> bytes:
        """So many lines of a vocabulary file, or as many as are left."""
        block = Buffer()
        with nogil:
            self._format(first, min(first + count, self.size), block)
        return block.read()

    @cfunc
    @nogil
    @exceptval(check=False)
    def _entry(self, rank: isize) -> pointer[Entry]:
        return self.counts.entry_at(cast(u32, self.items[rank]))

    @cfunc
    @nogil
    @exceptval(-1)
    def _sort(self, least: u64, most: u64) -> fallible:
        # Bits that are the same in all keys need no sorting.
        any_position: u64 = 0
        any_count: u64 = 0
        every_count: u64 = UINT64_MAX
        entry = self.counts.next_entry(NULL)
        while entry != NULL:
            is_listed: u64 = (entry.value >= least) & (entry.value <= most)
            self.items[self.size] = self.counts.reference_to(entry)
            self.size += is_listed
            any_position |= entry.first_seen
            any_count |= entry.value & -is_listed
            every_count &= entry.value | is_listed - 1
            entry = self.counts.next_entry(entry)
        self.spare = self.items + self.size + LOOK_AHEAD
        self._sort_by(False, any_position)
        self._sort_by(True, any_count & ~every_count)

    @cfunc
    @nogil
    @exceptval(-1)
    def _sort_by(self, by_count: cython.bint, varying: u64) -> fallible:
        key_bits: cython.int = highest_bit(varying) + 1 if varying else 0
        for low_bit in range(0, key_bits, 32):
            bits = min(key_bits - low_bit, 32)
            for rank in range(self.size):
                prefetch(self._entry(rank + LOOK_AHEAD))
                entry = self._entry(rank)
                key: u64 = ~entry.value if by_count else entry.first_seen
                self.items[rank] = key >> low_bit << 32 | cast(u32, self.items[rank])
            for digit in range((bits + DIGIT_BITS - 1) // DIGIT_BITS):
                _sort_by_digit(self.items, self.spare, self.size, 32 + digit * DIGIT_BITS)
                self.items, self.spare = self.spare, self.items

    @cfunc
    @nogil
    @exceptval(-1)
    def _format(self, first: isize, stop: isize, block: Buffer) -> fallible:
        for rank in range(first, stop):
            prefetch(self._entry(rank + LOOK_AHEAD).text)
            entry = self._entry(rank)
            line = block.reserve(block.size + entry.length + LONGEST_COUNT + 2) + block.size
            copy_short(line, entry.text, entry.length)
            line[entry.length] = SPACE
            length = entry.length + 1 + _write_number(entry.value, line + entry.length + 1)
            line[length] = LF
            block.size += length + 1


@cfunc
@nogil
@exceptval(check=False)
def _sort_by_digit(
    items: pointer[u64], target: pointer[u64], size: isize, shift: cython.int
) -> cython.void:
    starts = declare(cython.uint[2048])
    last_digit: u64 = (1 << DIGIT_BITS) - 1
    memset(starts, 0, cython.sizeof(starts))
    for i in range(size):
        starts[items[i] >> shift & last_digit] += 1
    total: u32 = 0
    for digit in range(1 << DIGIT_BITS):
        starts[digit], total = total, total + starts[digit]
    for i in range(size):
        start = starts + (items[i] >> shift & last_digit)
        target[start[0]] = items[i]
        start[0] += 1


@cfunc
@nogil
@exceptval(check=False)
def _write_number(number: u64, target: pointer[u8]) -> isize:
    length: isize = 1
    rest: u64 = number
    while rest >= 10:
        rest //= 10
        length += 1
    for i in range(length - 1, -1, -1):
        target[i] = ord("0") + number % 10
        number //= 10
    return length
