"""The merges of a UnitTable, as the encoders need them. It is read-only, so threads share one.

Symbols are identified by their names, so codes need not be well formed.

Pairs are in a perfect hash, so that a lookup is one slot and no branch. A key times an odd number
loses nothing, and is read as two parts, where `top` is as wide as a slot's index:

    hashed = [ top |      rest      ]      bucket = the first bits of rest
    slot   = [      rest      | rank ]     index  = top XOR pilots[bucket]

The index and `rest` together give the key back, so a slot with the same `rest` is a certain hit.
XOR with `rest` then leaves the rank. Otherwise it leaves more than any rank, as does an empty slot,
which is all ones. Building is a search for a pilot that sends a bucket's keys to empty slots.
"""

from typing import Any

import cython
from cython import address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import (
    FIRST_COMPOUND,
    GONE,
    LANE_BITS,
    NO_RANK,
    TIED,
    Neighbours,
    PairHash,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    fallible,
    highest_bit,
    isize,
    load64,
    prefetch,
    scramble,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_start
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet, named_character
from cython.cimports.bpe_cli.kernels.encode.boundary_filter import BoundaryFilter
from cython.cimports.bpe_cli.kernels.units.table import UnitTable
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.libc.string import memset

CACHED_SLOT_BITS = declare(cython.const[isize], 17)  # More slots repay fetching them early.
LOOK_AHEAD = declare(cython.const[isize], 32)

# What the merges need to know of a unit: its symbol, and its first and last characters.
Ends: Any = cython.struct(symbol=u32, first=u32, last=u32)


@final
@cclass
class MergeTable:
    pairs: PairHash
    tied_pairs: KeyTable

    def __init__(self, units: UnitTable, alphabet: Alphabet, one_at_a_time: bool = False) -> None:
        """subword-nmt merges every occurrence of the best pair. Others merge `one_at_a_time`."""
        count: isize = units.merge_count
        self.units = units
        self.alphabet = alphabet
        self.one_at_a_time = one_at_a_time
        self.boundaries = BoundaryFilter(count, alphabet.first_mark)
        self.tied_results = Buffer()
        self.memory = Buffer()
        self.keys = cast(pointer[u64], self.memory.reserve(12 * count))
        self.results = cast(pointer[u32], self.keys + count)
        _read_merges(self)

        self.slots = Buffer()
        self.scratch = Buffer()
        self.pairs.merge_count = count
        attempt: isize = 0
        with nogil:
            while not _hash_pairs(self, attempt):
                attempt += 1
        self.scratch = Buffer()

    def name_of(self, symbol: u32) -> bytes:
        if symbol < FIRST_COMPOUND:
            return self.alphabet.name_of(symbol)
        name = self.units.name(symbol - FIRST_COMPOUND)
        return cast(bytes, name.data[: name.length])

    def tied_result(self, left: u32, right: u32) -> u32:
        """Return what this pair becomes, if its rank's result is TIED."""
        results = cast(pointer[u32], self.tied_results.data)
        return results[self.tied_pairs.find(_key(left, right))]

    def rank_of(self, left: u32, right: u32) -> u32:
        rank = _rank(address(self.pairs), _key(left, right))
        return rank if rank < self.pairs.merge_count else NO_RANK

    def rank_cells(self, symbols: pointer[u32], count: isize, ranks: pointer[u32]) -> cython.void:
        """The rank of each symbol's pair with the next, or the number of merges if it has none."""
        pairs = self.pairs
        for i in range(count - 1):
            if pairs.bits > CACHED_SLOT_BITS:
                ahead = symbols + min(i + LOOK_AHEAD, count - 2)
                _prefetch_slot(address(pairs), load64(cast(pointer[u8], ahead)))
            ranks[i] = _rank(address(pairs), load64(cast(pointer[u8], symbols + i)))

    def rank_neighbours(
        self, neighbours: pointer[Neighbours], count: isize, keys: pointer[u32]
    ) -> cython.void:
        pairs = self.pairs
        for i in range(count):
            _prefetch_slot(address(pairs), cast(pointer[u64], neighbours + i)[0])
        for i in range(count):
            rank = _rank(address(pairs), cast(pointer[u64], neighbours + i)[0])
            keys[neighbours[i].place] = neighbours[i].key + (rank << LANE_BITS)


@cfunc
@nogil
@exceptval(check=False)
def _key(left: u32, right: u32) -> u64:
    return cast(u64, right) << 32 | left


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _rank(pairs: pointer[PairHash], key: u64) -> u32:
    """The number of merges, if the pair is none of them."""
    hashed: u64 = key * pairs.multiplier
    slot = _slot(pairs, hashed, pairs.pilots[_bucket(pairs, hashed)])
    rank: u64 = slot[0] ^ hashed << pairs.bits
    return cast(u32, min(rank, pairs.merge_count))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _prefetch_slot(pairs: pointer[PairHash], key: u64) -> cython.void:
    hashed: u64 = key * pairs.multiplier
    prefetch(_slot(pairs, hashed, pairs.pilots[_bucket(pairs, hashed)]))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _bucket(pairs: pointer[PairHash], hashed: u64) -> u64:
    bucket_bits = pairs.bits - 2
    return cast(u64, hashed << pairs.bits >> (64 - bucket_bits))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _slot(pairs: pointer[PairHash], hashed: u64, pilot: u64) -> pointer[u64]:
    slots: pointer[u64] = pairs.slots
    index: u64 = hashed >> (64 - pairs.bits) ^ pilot
    return slots + index


@cfunc
def _read_merges(table: MergeTable) -> fallible:
    scratch = Buffer()
    ends = cast(pointer[Ends], scratch.reserve(table.units.count * cython.sizeof(Ends)))
    for unit in range(1, table.units.count):
        name = table.units.name(unit)
        symbol = table.alphabet.symbol_named(name.data, name.length)
        ends[unit] = Ends(
            symbol=FIRST_COMPOUND + unit if symbol == GONE else symbol,
            first=named_character(name.data),
            last=named_character(name.data + character_start(name.data, name.length - 1)),
        )

    newest: u32 = 0
    time: u32 = 0
    for i in range(table.units.merge_count):
        merge = table.units.merges[i]
        left, right, result = ends[merge.left], ends[merge.right], ends[merge.result].symbol
        table.keys[i], table.results[i] = _key(left.symbol, right.symbol), result
        is_new: cython.bint = merge.result > newest and merge.rank == i
        newest = max(newest, merge.result)
        if merge.rank == i:
            time = newest
        else:
            _tie(table, merge.rank, i)
        table.boundaries.add(left.last, right.first, time)
        if is_new and max(left.symbol, right.symbol) < FIRST_COMPOUND <= result:
            table.boundaries.add_first_pair(left.symbol, right.symbol, time)


@cfunc
def _tie(table: MergeTable, first: isize, later: isize) -> fallible:
    if table.tied_pairs is None:
        table.tied_pairs = KeyTable()
    for turn in range(2):
        i: isize = later if turn else first
        if table.results[i] != TIED:
            number: isize = table.tied_pairs.add(table.keys[i])
            results = cast(pointer[u32], table.tied_results.reserve(4 * (number + 1)))
            results[number], table.results[i] = table.results[i], TIED


@cfunc
@nogil
@exceptval(-1)
def _hash_pairs(table: MergeTable, attempt: isize) -> cython.int:
    """Try to place every pair. Each attempt has another multiplier, and each eighth more room."""
    pairs = address(table.pairs)
    count: isize = pairs.merge_count
    pairs.bits = highest_bit(count * 3 // 2 + 256) + 1 + attempt // 8
    pairs.multiplier = scramble(attempt + 1) | 1
    slot_count = cast(isize, 1) << pairs.bits
    bucket_count = slot_count // 4
    pairs.slots = cast(pointer[u64], table.slots.reserve(8 * slot_count + bucket_count))
    pairs.pilots = cast(pointer[u8], pairs.slots + slot_count)
    memset(pairs.slots, 0xFF, 8 * slot_count)  # empty: the rank is too large to be a hit

    # Each bucket is a list of its ranks plus one, without duplicate merges: the first counts.
    firsts = cast(pointer[u32], table.scratch.reserve(4 * (2 * bucket_count + count)))
    memset(firsts, 0, 4 * (2 * bucket_count + count))
    sizes, nexts = firsts + bucket_count, firsts + 2 * bucket_count
    largest: u32 = 0
    for rank in range(count):
        hashed: u64 = table.keys[rank] * pairs.multiplier
        bucket = _bucket(pairs, hashed)
        link = firsts + bucket
        while link[0] and table.keys[link[0] - 1] != table.keys[rank]:
            if (table.keys[link[0] - 1] * pairs.multiplier ^ hashed) >> (64 - pairs.bits) == 0:
                return False  # no pilot could part these two
            link = nexts + link[0] - 1
        if link[0] == 0:
            link[0] = rank + 1
            sizes[bucket] += 1
            largest = max(largest, sizes[bucket])

    size: isize
    for size in range(largest, 0, -1):  # large buckets are the hardest, so they choose first
        for index in range(bucket_count):
            if sizes[index] == size and not _place_bucket(table, index, firsts[index], nexts):
                return False
    return True


@cfunc
@nogil
@exceptval(check=False)
def _place_bucket(table: MergeTable, bucket: isize, first: u32, nexts: pointer[u32]) -> cython.bint:
    """Find a pilot that sends each pair of the bucket to an empty slot."""
    pairs = address(table.pairs)
    pilot: u64
    for pilot in range(256):
        link = first
        while link:
            hashed: u64 = table.keys[link - 1] * pairs.multiplier
            slot = _slot(pairs, hashed, pilot)
            if slot[0] != UINT64_MAX:
                break
            slot[0] = hashed << pairs.bits | table.units.merges[link - 1].rank
            link = nexts[link - 1]
        if link == 0:
            pairs.pilots[bucket] = pilot
            return True
        placed = first
        while placed != link:
            _slot(pairs, table.keys[placed - 1] * pairs.multiplier, pilot)[0] = UINT64_MAX
            placed = nexts[placed - 1]
    return False
