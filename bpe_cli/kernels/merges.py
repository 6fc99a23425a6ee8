"""Codes in the form that the encoders need. Read-only once built, so threads share one.

Symbols are identified by their text, so codes need not be well formed. In `symbols`, an entry's
value is the symbol and `first_seen` is the rank of the first merge that makes it.

Pairs are in a cuckoo hash, so that a lookup has no branch. Multiplying a key by an odd number
loses nothing; the product's top bits choose the slot, and the slot holds its other bits and the
rank. XOR with those bits thus leaves the rank on a hit, and something too large otherwise.

`bridges` is a bit filter of the adjacent characters that some merge joins. Where a word has no
bridge, the two sides can be merged apart from each other.
"""

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.layouts import (
    FIRST_COMPOUND,
    GONE,
    LF,
    MARKED,
    NO_RANK,
    SPACE,
    Entry,
    Neighbours,
    PairHash,
)
from cython.cimports.bpe_cli.kernels.machine import (
    copy_short,
    fallible,
    highest_bit,
    isize,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.memory import Buffer
from cython.cimports.bpe_cli.kernels.table import WordTable, text_of
from cython.cimports.bpe_cli.kernels.utf8 import character_start, code_point
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.libc.string import memchr, memset

from bpe_cli.errors import BpeError

MIX = declare(cython.const[u64], 0x5851F42D4C957F2D)
MOST_EVICTIONS = declare(cython.const[isize], 200)


@final
@cclass
class MergeTable:
    pairs: PairHash

    def __init__(self, merges: bytes, alphabet: Alphabet) -> None:
        """`merges` is lines of exactly `left right`, as `parse_merges` returns them."""
        count: isize = merges.count(b"\n")
        if count >= NO_RANK:
            raise BpeError(f"the codes have more than the limit of {NO_RANK - 1:,} merges")
        self.alphabet = alphabet
        self.symbols = WordTable(count + count // 8, len(merges))
        self.bridge_bits = highest_bit(count | 1) + 5
        self.memory = Buffer()
        memory = self.memory.reserve(16 * count + (1 << (self.bridge_bits - 3)))
        self.keys = cast(pointer[u64], memory)
        self.results = cast(pointer[u32], self.keys + count)
        self.left_lengths = self.results + count
        self.bridges = cast(pointer[u8], self.left_lengths + count)
        _read_merges(self, Buffer(merges), count)

        self.slots = Buffer()
        self.pairs.merge_count = count
        attempt: isize = 0
        while not _hash_pairs(self, attempt):
            attempt += 1

    def compounds(self) -> dict[int, bytes]:
        """The text of each symbol that is not a first symbol."""
        names = {}
        entry = self.symbols.next_entry(NULL)
        while entry != NULL:
            if entry.value >= FIRST_COMPOUND:
                names[entry.value] = text_of(entry)
            entry = self.symbols.next_entry(entry)
        return names

    def rank_of(self, left: u32, right: u32) -> u32:
        return _rank(address(self.pairs), _key(left, right))

    def rank_first_symbols(
        self, symbols: pointer[u32], count: isize, ranks: pointer[u32], bridged: pointer[u8]
    ) -> cython.void:
        """For each symbol, the rank of its pair with the next, and whether there is a bridge."""
        pairs = self.pairs
        bridges, bridge_bits = self.bridges, self.bridge_bits
        for i in range(count - 1):
            key = _key(symbols[i], symbols[i + 1])
            ranks[i] = _rank(address(pairs), key)
            bit = _bridge_bit(key, bridge_bits)
            bridged[i] = bridges[bit >> 3] >> (bit & 7) & 1

    def rank_neighbours(
        self,
        symbols: pointer[u32],
        neighbours: pointer[Neighbours],
        count: isize,
        ranks: pointer[u32],
    ) -> cython.void:
        """Store the rank of each pair at its left cell."""
        pairs = self.pairs
        for i in range(count):
            left = neighbours[i].left
            ranks[left] = _rank(address(pairs), _key(symbols[left], symbols[neighbours[i].right]))

    def left_length(self, name: pointer[u8], length: isize) -> isize:
        """The bytes on the left of the first merge that spells this, or 0 if none does."""
        entry = self.symbols.find(name, length)
        if entry == NULL or entry.first_seen >= self.pairs.merge_count:
            return 0
        return cast(isize, self.left_lengths[entry.first_seen])


@cfunc
@nogil
@exceptval(check=False)
def _key(left: u32, right: u32) -> u64:
    return cast(u64, right) << 32 | left


@cfunc
@nogil
@exceptval(check=False)
def _bridge_bit(key: u64, bits: cython.int) -> u64:
    # The mark is ignored, because "e</w>" in the codes may also be five characters of a word.
    return (key & ~_key(MARKED, MARKED)) * MIX >> (64 - bits)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _rank(pairs: pointer[PairHash], key: u64) -> u32:
    rank: u64 = UINT64_MAX
    for side in range(2):
        hashed: u64 = key * pairs.multipliers[side]
        rank = min(rank, pairs.slots[side][hashed >> (64 - pairs.bits)] ^ hashed << pairs.bits)
    return rank if rank < pairs.merge_count else NO_RANK


@cfunc
def _read_merges(table: MergeTable, text: Buffer, count: isize) -> fallible:
    joined = Buffer()
    left = text.data
    end = text.data + text.size
    for rank in range(count):
        right = cast(pointer[u8], memchr(left, SPACE, end - left)) + 1
        following = cast(pointer[u8], memchr(right, LF, end - right)) + 1
        left_length: isize = right - left - 1
        right_length: isize = following - right - 1
        left_symbol: u32 = _intern(table, left, left_length).value
        table.keys[rank] = _key(left_symbol, _intern(table, right, right_length).value)
        table.left_lengths[rank] = left_length

        name = joined.reserve(left_length + right_length)
        copy_short(name, left, left_length)
        copy_short(name + left_length, right, right_length)
        result = _intern(table, name, left_length + right_length)
        result.first_seen = min(result.first_seen, cast(u64, rank))
        table.results[rank] = result.value

        last = code_point(left + character_start(left, left_length - 1))
        bit = _bridge_bit(_key(last, code_point(right)), table.bridge_bits)
        table.bridges[bit >> 3] |= 1 << (bit & 7)
        left = following


@cfunc
def _intern(table: MergeTable, name: pointer[u8], length: isize) -> pointer[Entry]:
    known = table.symbols.count
    entry = table.symbols.add(name, length)
    if table.symbols.count > known:
        symbol = table.alphabet.symbol_named(name, length)
        entry.value = FIRST_COMPOUND + known if symbol == GONE else symbol
    return entry


@cfunc
def _hash_pairs(table: MergeTable, attempt: isize) -> cython.bint:
    """Try to place every pair. Each attempt has other multipliers, and each fourth more room."""
    pairs = address(table.pairs)
    pairs.bits = highest_bit(pairs.merge_count * 5 // 4 + 1) + 1 + attempt // 4
    slot_count = cast(isize, 1) << pairs.bits
    slots = cast(pointer[u64], table.slots.reserve(16 * slot_count))
    memset(slots, 0xFF, 16 * slot_count)  # empty: the rank is too large to be a hit
    for side in range(2):
        seed: u64 = (2 * attempt + side + 1) * MIX
        pairs.multipliers[side] = (seed ^ seed >> 29) * MIX | 1
        pairs.slots[side] = slots + side * slot_count
    for rank in range(pairs.merge_count):
        # Of duplicate merges the first counts.
        if _rank(pairs, table.keys[rank]) == NO_RANK and not _place(pairs, table.keys, rank):
            return False
    return True


@cfunc
@exceptval(check=False)
def _place(pairs: pointer[PairHash], keys: pointer[u64], rank: u64) -> cython.bint:
    for eviction in range(MOST_EVICTIONS):
        hashed: u64 = keys[rank] * pairs.multipliers[eviction & 1]
        slot = pairs.slots[eviction & 1] + (hashed >> (64 - pairs.bits))
        evicted = slot[0]
        slot[0] = hashed << pairs.bits | rank
        if evicted == UINT64_MAX:
            return True
        rank = evicted & ((cast(u64, 1) << pairs.bits) - 1)
    return False
