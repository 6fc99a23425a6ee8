"""The word table: a hash table from byte strings to an `Entry`.

Entries lie in one arena in the order they were added, which keeps frequent words close together.
A slot is 32 bits of hash and the entry's offset in 8-byte steps, probed linearly and at most half
full. Offset 0 is an empty entry that matches no word, so an empty slot needs no special case.

Only `add` and `add_all` move memory. While nobody calls them, any number of threads may look words
up as one thread calls `insert`: an entry is complete before its slot is stored.

Keys are never empty, and must lie in a Buffer, since they are read 16 bytes at a time.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import cython
from cython import NULL, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import BATCH_BYTES, ENTRY_HEADER, Batch, Entry
from cython.cimports.bpe_cli.kernels.base.machine import (
    ENTRY_PADDING,
    MIX,
    fallible,
    folded_product,
    isize,
    load64,
    load_acquire,
    prefetch,
    store_release,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.libc.string import memcpy, memset

from bpe_cli.errors import BpeError

FIRST_ENTRY = declare(cython.const[isize], 24)
MOST_OVERHEAD = declare(isize, ENTRY_HEADER + ENTRY_PADDING + 8)  # of an entry, beyond its text
LARGEST_ARENA = declare(cython.const[isize], 1 << 35)
LEAD = declare(cython.const[isize], 48)  # words from a prefetch to the step that needs it

# New in each process, so that no text can be made of words that collide. No output depends on them.
HEAD_KEY = declare(u64, int.from_bytes(os.urandom(8)))
TAIL_KEY = declare(u64, int.from_bytes(os.urandom(8)))

# The 16 bytes from KEEP + 16 - n, ANDed with text, keep its first n.
KEEP = declare(cython.uchar[32])
memset(KEEP, 0xFF, 16)

# A copy of what lookups need, which the compiler can keep in registers.
Lookup: Any = cython.struct(text=pointer[u8], slots=pointer[u64], arena=pointer[u8], shift=u32)


@cclass
class WordList:
    """The entries alone, for those who go through them and look nothing up."""

    def __init__(self) -> None:
        self.count = 0
        self.arena = Buffer(bytes(FIRST_ENTRY))

    def __len__(self) -> int:
        return self.count

    @property
    def size(self) -> int:
        """The bytes that the entries take."""
        return self.arena.size

    def entry_at(self, reference: u32) -> pointer[Entry]:
        return _entry_at(self.arena.data, reference)

    def reference_to(self, entry: pointer[Entry]) -> u32:
        """Half the size of a pointer: the entry's offset in 8-byte steps."""
        return cast(u32, (cast(pointer[u8], entry) - self.arena.data) >> 3)

    def next_entry(self, entry: pointer[Entry]) -> pointer[Entry]:
        """Walk entries that have no output. NULL comes before the first and after the last."""
        offset: isize = FIRST_ENTRY
        if entry != NULL:
            offset = cast(pointer[u8], entry) - self.arena.data + _entry_size(entry.length)
        return cast(pointer[Entry], self.arena.data + offset if offset < self.arena.size else NULL)

    def list_entries(self, start: isize, stop: isize, batch: pointer[Batch]) -> isize:
        """Fill the batch with the entries from arena offset `start`, and return where to go on.

        The whole list is the range from 0 to `arena.size`. Entries must have no output.
        """
        start = max(start, FIRST_ENTRY)
        base = self.arena.data + start
        limit: isize = min(stop - start, 2 * BATCH_BYTES)
        offset: isize = 0
        count: isize = 0
        while offset < limit:
            entry = cast(pointer[Entry], base + offset)
            batch.entries[count] = entry
            batch.starts[count] = offset + ENTRY_HEADER
            batch.ends[count] = offset + ENTRY_HEADER + entry.length
            offset += _entry_size(entry.length)
            count += 1
        batch.text = base
        batch.count = count
        return start + offset

    def partition(self, step: isize) -> Iterator[tuple[int, int]]:
        """Ranges for `list_entries` of about `step` bytes that cover a list without outputs."""
        stop: isize = FIRST_ENTRY
        while stop < self.arena.size:
            start = stop
            with nogil:
                while stop < min(start + step, self.arena.size):
                    stop += _entry_size(cast(pointer[Entry], self.arena.data + stop).length)
            yield start, stop

    def append(self, entry: pointer[Entry]) -> fallible:
        self.arena.append(cast(pointer[u8], entry), _entry_size(entry.length))
        self.count += 1

    def extend(self, more: WordList) -> None:
        with nogil:
            self.arena.append(more.arena.data + FIRST_ENTRY, more.arena.size - FIRST_ENTRY)
        self.count += more.count


@final
@cclass
class WordTable(WordList):
    def __init__(self, words: isize = 0, text_bytes: isize = 0) -> None:
        """An empty table, with room to `insert` this much."""
        WordList.__init__(self)
        self.slot_bits = 0
        self.slots = Buffer(bytes(8))
        _reserve_entries(self, words, text_bytes)
        _reserve_slots(self, max(words, 8))

    def has_room(self, words: isize, text_bytes: isize) -> cython.bint:
        return (
            2 * (self.count + words) <= cast(isize, 1) << self.slot_bits
            and self.arena.size + words * MOST_OVERHEAD + text_bytes <= self.arena.capacity
        )

    def find(self, text: pointer[u8], length: isize) -> pointer[Entry]:
        """The word's entry, or NULL."""
        entry = cast(pointer[Entry], NULL)
        _probe(self, text, length, _hash(text, length), cython.address(entry))
        return entry

    def find_all(self, batch: pointer[Batch]) -> cython.void:
        """Fill in the batch's hashes, entries (NULL for a miss) and misses."""
        count, batch.miss_count = batch.count, 0
        slots, shift = cast(pointer[u64], self.slots.data), 32 - self.slot_bits
        lookup = Lookup(text=batch.text, slots=slots, arena=self.arena.data, shift=shift)
        # Three steps, each some words ahead of the next, so that work goes on while memory answers.
        for i in range(min(2 * LEAD, count)):
            _hash_word(lookup, batch, i)
        for i in range(min(LEAD, count)):
            _guess_entry(lookup, batch, i)
        for i in range(count - 2 * LEAD):
            _hash_word(lookup, batch, i + 2 * LEAD)
            _guess_entry(lookup, batch, i + LEAD)
            _confirm_entry(self, lookup, batch, i)
        for i in range(max(count - LEAD, LEAD), count):
            _guess_entry(lookup, batch, i)
        for i in range(max(count - 2 * LEAD, 0), count):
            _confirm_entry(self, lookup, batch, i)

    def prefetch_misses(self, batch: pointer[Batch]) -> cython.void:
        """Start to fetch the slots that inserting the batch's misses will need."""
        slots = cast(pointer[u64], self.slots.data)
        for miss in range(batch.miss_count):
            prefetch(slots + (batch.hashes[batch.misses[miss]] >> (32 - self.slot_bits)))

    def insert(
        self,
        text: pointer[u8],
        length: isize,
        hashed: u32,
        output: pointer[u8],
        output_length: isize,
        value: u64,
    ) -> pointer[Entry]:
        """Find the word, or add it with `output` after its text. There must be room."""
        entry = cast(pointer[Entry], NULL)
        slot = _probe(self, text, length, hashed, cython.address(entry))
        if entry == NULL:
            offset = self.arena.size
            entry = cast(pointer[Entry], self.arena.data + offset)
            prefetch(self.arena.data + offset + 1024)
            entry.first_seen = UINT64_MAX
            entry.value = value
            entry.length = length
            memcpy(entry.text, text, length)
            if output_length:
                memcpy(entry.text + length, output, output_length)
            self.arena.size += _entry_size(length + output_length)
            self.count += 1
            store_release(slot, cast(u64, hashed) << 32 | offset >> 3)
        return entry

    def add(self, text: pointer[u8], length: isize) -> pointer[Entry]:
        """Find the word, or add it with the value 0."""
        _reserve_entries(self, 1, length)
        _reserve_slots(self, 1)
        return self.insert(text, length, _hash(text, length), NULL, 0, 0)

    def add_all(self, batch: pointer[Batch]) -> fallible:
        """`add` each word of the batch. Its misses are the words that were new."""
        if batch.count:
            _reserve_entries(self, batch.count, batch.ends[batch.count - 1] - batch.starts[0])
        self.find_all(batch)
        _reserve_slots(self, batch.miss_count)
        self.prefetch_misses(batch)
        for miss in range(batch.miss_count):
            i = batch.misses[miss]
            start = batch.starts[i]
            batch.entries[i] = self.insert(
                batch.text + start, batch.ends[i] - start, batch.hashes[i], NULL, 0, 0
            )

    def with_room_for(self, words: isize) -> WordTable:
        """The same arena with more slots. Other threads can go on with this table meanwhile."""
        table = WordTable()
        table.arena, table.count = self.arena, self.count
        table.slots, table.slot_bits = self.slots, self.slot_bits
        _reserve_slots(table, words)
        return table

    def unindexed(self, more_bytes: isize) -> WordList:
        """The same entries, with room to `extend` them without moving any."""
        _reserve_entries(self, 0, more_bytes)
        words = WordList()
        words.arena, words.count = self.arena, self.count
        return words


def text_of(entry: pointer[Entry]) -> bytes:
    text: pointer[u8] = entry.text
    return text[: entry.length]


@cfunc
@nogil
@exceptval(check=False)
def _entry_size(length: isize) -> isize:
    return (ENTRY_HEADER + length + ENTRY_PADDING + 7) & ~7


@cfunc
@nogil
@exceptval(check=False)
def _entry_at(arena: pointer[u8], slot: u64) -> pointer[Entry]:
    return cast(pointer[Entry], arena + 8 * cast(u64, cast(u32, slot)))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _hash(text: pointer[u8], length: isize) -> u32:
    mixed: u64 = TAIL_KEY
    while unlikely(length > 16):
        mixed = folded_product(load64(text) ^ HEAD_KEY, load64(text + 8) ^ mixed)
        text += 16
        length -= 16
    head: u64 = load64(text) & load64(KEEP + 16 - length)
    tail: u64 = load64(text + 8) & load64(KEEP + 24 - length)
    return folded_product(head ^ HEAD_KEY, tail ^ mixed) * MIX >> 32


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _holds(entry: pointer[Entry], text: pointer[u8], length: isize) -> cython.bint:
    if unlikely(entry.length != length):
        return False
    stored: pointer[u8] = entry.text
    different: u64 = 0
    while unlikely(length > 16):
        different |= (load64(text) ^ load64(stored)) | (load64(text + 8) ^ load64(stored + 8))
        text += 16
        stored += 16
        length -= 16
    head: u64 = (load64(text) ^ load64(stored)) & load64(KEEP + 16 - length)
    tail: u64 = (load64(text + 8) ^ load64(stored + 8)) & load64(KEEP + 24 - length)
    return different | head | tail == 0


@cfunc
@nogil
@exceptval(check=False)
def _probe(
    table: WordTable, text: pointer[u8], length: isize, hashed: u32, found: pointer[pointer[Entry]]
) -> pointer[u64]:
    """Return the word's slot, and set `found`; or return the empty slot where it belongs."""
    slots = cast(pointer[u64], table.slots.data)
    last: u64 = (cast(u64, 1) << table.slot_bits) - 1
    index: u64 = hashed >> (32 - table.slot_bits)
    while True:
        slot = load_acquire(slots + index)
        if slot == 0:
            return slots + index
        if slot >> 32 == hashed and _holds(_entry_at(table.arena.data, slot), text, length):
            found[0] = _entry_at(table.arena.data, slot)
            return slots + index
        index = (index + 1) & last


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _hash_word(lookup: Lookup, batch: pointer[Batch], i: isize) -> cython.void:
    hashed = _hash(lookup.text + batch.starts[i], batch.ends[i] - batch.starts[i])
    batch.hashes[i] = hashed
    prefetch(lookup.slots + (hashed >> lookup.shift))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _guess_entry(lookup: Lookup, batch: pointer[Batch], i: isize) -> cython.void:
    """Take the first entry with the right hash, and start to fetch it."""
    hashed = batch.hashes[i]
    index: u32 = hashed >> lookup.shift
    slot = load_acquire(lookup.slots + index)
    while unlikely(slot >> 32 != hashed) and slot != 0:
        index = (index + 1) << lookup.shift >> lookup.shift
        slot = load_acquire(lookup.slots + index)
    entry = _entry_at(lookup.arena, slot)
    batch.entries[i] = entry
    prefetch(cast(pointer[u8], entry) + 8)
    prefetch(entry.text + 36)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _confirm_entry(
    table: WordTable, lookup: Lookup, batch: pointer[Batch], i: isize
) -> cython.void:
    word = lookup.text + batch.starts[i]
    length: isize = batch.ends[i] - batch.starts[i]
    entry = batch.entries[i]
    if unlikely(not _holds(entry, word, length)):
        # The guess was the empty entry or, very rarely, another word with the same hash.
        entry = table.find(word, length) if entry.length else NULL
        batch.entries[i] = entry
        batch.misses[batch.miss_count] = i
        batch.miss_count += entry == NULL


@cfunc
@nogil
def _reserve_entries(table: WordTable, words: isize, text_bytes: isize) -> fallible:
    needed = table.arena.size + words * MOST_OVERHEAD + text_bytes
    if needed > LARGEST_ARENA:
        raise BpeError("the distinct words take more than the limit of 32 GiB")
    table.arena.reserve(needed)


@cfunc
@nogil
def _reserve_slots(table: WordTable, words: isize) -> fallible:
    bits = table.slot_bits
    while 2 * (table.count + words) > cast(isize, 1) << bits:
        bits += 2 if bits < 18 else 1  # small tables grow faster
    if bits > table.slot_bits:
        with cython.gil:
            _rehash(table, bits)


@cfunc
def _rehash(table: WordTable, bits: cython.int) -> fallible:
    grown = Buffer()
    old_slots = cast(pointer[u64], table.slots.data)
    slots = cast(pointer[u64], grown.reserve(cast(isize, 8) << bits))
    last: u64 = (cast(u64, 1) << bits) - 1
    with nogil:
        for old in range(cast(isize, 1) << table.slot_bits):
            slot = old_slots[old]
            if slot:
                index: u64 = slot >> (64 - bits)
                while slots[index]:
                    index = (index + 1) & last
                slots[index] = slot
    table.slots = grown
    table.slot_bits = bits
