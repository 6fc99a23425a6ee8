"""Codes in the form that the encoders need. Read-only once built, so threads share one.

Symbols are identified by their text, so codes need not be well formed. In `symbols`, an entry's
value is the symbol and `first_seen` is the rank of the first merge that makes it.

Pairs are in a perfect hash, so that a lookup is one slot and no branch. A key times an odd number
loses nothing, and is read as two parts, where `top` is as wide as a slot's index:

    hashed = [ top |      rest      ]      bucket = the first bits of rest
    slot   = [      rest      | rank ]     index  = top XOR pilots[bucket]

The index and `rest` together give the key back, so a slot with the same `rest` is a certain hit.
XOR with `rest` then leaves the rank. Otherwise it leaves more than any rank, as does an empty slot,
which is all ones. Building is a search for a pilot that sends a bucket's keys to empty slots.
"""

from collections.abc import Callable

import cython
from cython import NULL, address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    FIRST_COMPOUND,
    GONE,
    LANE_BITS,
    LF,
    NO_RANK,
    SPACE,
    Entry,
    Neighbours,
    PairHash,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    copy_short,
    fallible,
    highest_bit,
    isize,
    load64,
    scramble,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable, text_of
from cython.cimports.bpe_cli.kernels.base.utf8 import character_start, code_point
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.encode.boundary_filter import BoundaryFilter
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.libc.string import memchr, memcpy, memset

from bpe_cli.errors import BpeError


@final
@cclass
class MergeTable:
    pairs: PairHash

    def __init__(self, merges: bytes, alphabet: Alphabet, symbols: bytes = b"") -> None:
        """`merges` is lines of exactly `left right`, as `parse_merges` returns them.

        An Inventory knows their `symbols` already. Merge i then makes FIRST_COMPOUND + i.
        """
        count: isize = merges.count(b"\n")
        if count >= NO_RANK:
            raise BpeError(f"the codes have more than the limit of {NO_RANK - 1:,} merges")
        self.alphabet = alphabet
        self.symbols = WordTable(count + count // 8, len(merges))
        self.boundaries = BoundaryFilter(count, alphabet.first_mark)
        self.memory = Buffer()
        self.keys = cast(pointer[u64], self.memory.reserve(16 * count))
        self.results = cast(pointer[u32], self.keys + count)
        self.left_lengths = self.results + count
        memcpy(self.keys, cast(pointer[u8], symbols), len(symbols))
        _read_merges(self, Buffer(merges), count, len(symbols) > 0)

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

    def namer(self) -> Callable[[int], bytes]:
        """A function from any symbol to its text."""
        compounds = self.compounds()
        return lambda symbol: compounds.get(symbol) or self.alphabet.name_of(symbol)

    def rank_of(self, left: u32, right: u32) -> u32:
        rank = _rank(address(self.pairs), _key(left, right))
        return rank if rank < self.pairs.merge_count else NO_RANK

    def rank_cells(self, symbols: pointer[u32], count: isize, ranks: pointer[u32]) -> cython.void:
        """The rank of each symbol's pair with the next, or the number of merges if it has none."""
        pairs = self.pairs
        for i in range(count - 1):
            ranks[i] = _rank(address(pairs), load64(cast(pointer[u8], symbols + i)))

    def rank_neighbours(
        self, neighbours: pointer[Neighbours], count: isize, keys: pointer[u32]
    ) -> cython.void:
        pairs = self.pairs
        for i in range(count):
            rank = _rank(address(pairs), cast(pointer[u64], neighbours + i)[0])
            keys[neighbours[i].place] = neighbours[i].key + (rank << LANE_BITS)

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
def _read_merges(table: MergeTable, text: Buffer, count: isize, has_keys: cython.bint) -> fallible:
    joined = Buffer()
    left = text.data
    end = text.data + text.size
    for rank in range(count):
        right = cast(pointer[u8], memchr(left, SPACE, end - left)) + 1
        following = cast(pointer[u8], memchr(right, LF, end - right)) + 1
        left_length: isize = right - left - 1
        right_length: isize = following - right - 1
        if not has_keys:
            left_symbol: u32 = _intern(table, left, left_length).value
            table.keys[rank] = _key(left_symbol, _intern(table, right, right_length).value)
        table.left_lengths[rank] = left_length

        name = joined.reserve(left_length + right_length)
        copy_short(name, left, left_length)
        copy_short(name + left_length, right, right_length)
        time: u32 = table.symbols.count
        result = _intern(table, name, left_length + right_length)
        result.first_seen = min(result.first_seen, cast(u64, rank))
        table.results[rank] = result.value

        last = code_point(left + character_start(left, left_length - 1))
        table.boundaries.add(last, code_point(right), time)
        parts = cast(pointer[u32], table.keys + rank)
        if max(parts[0], parts[1]) < FIRST_COMPOUND and result.value == FIRST_COMPOUND + time:
            table.boundaries.add_first_pair(parts[0], parts[1], time)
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
    scratch = Buffer()
    firsts = cast(pointer[u32], scratch.reserve(4 * (2 * bucket_count + count)))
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
            slot[0] = hashed << pairs.bits | link - 1
            link = nexts[link - 1]
        if link == 0:
            pairs.pilots[bucket] = pilot
            return True
        placed = first
        while placed != link:
            _slot(pairs, table.keys[placed - 1] * pairs.multiplier, pilot)[0] = UINT64_MAX
            placed = nexts[placed - 1]
    return False
