"""All the words to learn from: shards joined end to end, and where each pair occurs in them.

Each list of words is a part, such as one language. Parts share no pair numbers, so a pair's count
is its count in one part. Pair 0 is no pair.

The work on cells is left to threads, a shard each. A shard's cells keep its own numbers until
`list_positions`, and its Shares lead from those to the pairs.
"""

import cython
from cython import cast, cclass, cfunc, declare, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import STRETCH, Pair, Share
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, prefetch, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.learn.shard import Shard, check_cell_count

from bpe_cli.errors import BpeError

LARGEST_TOTAL = declare(cython.const[cython.double], 1.8e19)  # just below 2**64
LOOK_AHEAD = declare(cython.const[isize], 64)
CACHE_LINE = declare(cython.const[isize], 16)  # in positions


@final
@cclass
class Corpus:
    shards: list[tuple[int, int, int, int]]  # the range of each one's cells, and of its shares
    total: cython.double

    def __init__(self) -> None:
        self.cells = Buffer()
        self.weights = Buffer()
        self.origins = Buffer()
        self.pairs = Buffer(bytes(cython.sizeof(Pair)))
        self.parts = Buffer()
        self.positions = Buffer()
        self.loners = KeyTable()
        self.shares = Buffer()
        self.shards = []
        self.part = -1

    def add(self, part: isize, shard: Shard) -> None:
        """Take over a shard. They must come in the order of their parts."""
        self.total += shard.total
        if self.total > LARGEST_TOTAL:
            raise BpeError("the counts of all characters add up to more than 64 bits can hold")
        if part != self.part:  # its numbers serve for the whole part
            self.part, self.part_pairs = part, shard.pairs
            self.part_start = self.pairs.size // cython.sizeof(Pair)
        first_cell, first_share = self.cells.size // 4, self.shares.size // cython.sizeof(Share)
        check_cell_count(first_cell + shard.cells.size // 4)
        with nogil:
            _add_pairs(self, shard)
        self.cells = _joined(self.cells, shard.cells)
        self.weights = _joined(self.weights, shard.weights)
        self.origins = _joined(self.origins, shard.origins)
        self.shares = _joined(self.shares, shard.shares)
        share_count = self.shares.size // cython.sizeof(Share)
        self.shards.append((first_cell, self.cells.size // 4, first_share, share_count))

    def symbols(self) -> set[int]:
        """Every symbol that the words start as."""
        pairs, loners = cast(pointer[Pair], self.pairs.data), self.loners.keys.data
        found = {cast(pointer[u64], loners)[i + 1] for i in range(self.loners.count)}
        for number in range(1, self.pairs.size // cython.sizeof(Pair)):
            found.update((pairs[number].left, pairs[number].right))
        return found

    def plan_positions(self, min_frequency: u64) -> range:
        """Make room for the pairs that are frequent enough, and return the shards' numbers."""
        pairs, shares = cast(pointer[Pair], self.pairs.data), cast(pointer[Share], self.shares.data)
        self.part_pairs = KeyTable()  # no more shards come, and the positions need its memory
        # The others' positions are thrown away, each shard's in a cache line of its own.
        total: isize = CACHE_LINE * (len(self.shards) + 1)
        with nogil:
            for number in range(1, self.pairs.size // cython.sizeof(Pair)):
                pairs[number].first = total
                total += pairs[number].size * (pairs[number].count >= min_frequency)
                pairs[number].size = 0
        self.positions.reserve(4 * total)
        self.positions.size = 4 * total

        shard: isize
        first: isize
        stop: isize
        for shard, (_, _, first, stop) in enumerate(self.shards):
            with nogil:
                for i in range(first, stop):
                    share, pair = shares + i, pairs + shares[i].pair
                    if pair.count >= min_frequency:
                        size = share.size_or_cursor
                        share.size_or_cursor = pair.first + pair.size
                        pair.size += size
                    else:
                        share.size_or_cursor, share.pair = CACHE_LINE * shard, 0
        return range(len(self.shards))

    def list_positions(self, shard: isize) -> None:
        """Put the pairs in a shard's cells, and the cells in the pairs' lists."""
        first: isize
        stop: isize
        first_share: isize
        first, stop, first_share, _ = self.shards[shard]
        cells = cast(pointer[u32], self.cells.data)
        positions = cast(pointer[u32], self.positions.data)
        shares = cast(pointer[Share], self.shares.data) + first_share
        with nogil:
            for cell in range(first, stop):
                prefetch(shares + cells[min(cell + 2 * LOOK_AHEAD, stop - 1)])
                prefetch(positions + shares[cells[min(cell + LOOK_AHEAD, stop - 1)]].size_or_cursor)
                share = shares + cells[cell]
                cursor, pair = share.size_or_cursor, share.pair
                positions[cursor] = cell
                share.size_or_cursor = cursor + (pair != 0)
                cells[cell] = pair

    def forget_shards(self) -> None:
        """When all have listed their positions."""
        self.shards, self.shares = [], Buffer()


@cfunc
def _joined(first: Buffer, second: Buffer) -> Buffer:
    if first.size == 0:
        return second
    with nogil:
        first.append(second.data, second.size)
    return first


@cfunc
@nogil
def _add_pairs(corpus: Corpus, shard: Shard) -> fallible:
    """Point each of the shard's shares at its pair, and add it to that."""
    for i in range(shard.loners.count):
        corpus.loners.add(cast(pointer[u64], shard.loners.keys.data)[i + 1])
    shares = cast(pointer[Share], shard.shares.data)
    numbers = declare(cython.uint[STRETCH])
    first: isize = 2  # a KeyTable starts at 1, which is for no pair here
    while first <= shard.pairs.count:
        size: isize = min(STRETCH, shard.pairs.count + 1 - first)
        keys = cast(pointer[u64], shard.pairs.keys.data) + first
        if corpus.part_pairs is shard.pairs:
            for i in range(size):
                numbers[i] = first + i
        else:
            corpus.part_pairs.add_all(keys, size, numbers)
        stop: isize = corpus.part_start + corpus.part_pairs.count - 1
        corpus.pairs.size = stop * cython.sizeof(Pair)
        pairs = cast(pointer[Pair], corpus.pairs.reserve(corpus.pairs.size))
        parts = cast(pointer[u32], corpus.parts.reserve(4 * stop))
        for i in range(size):
            share = shares + first + i
            share.pair = corpus.part_start + numbers[i] - 2
            parts[share.pair] = corpus.part
            pair = pairs + share.pair
            pair.left, pair.right = cast(u32, keys[i]), keys[i] >> 32
            pair.count += share.count
            pair.size += share.size_or_cursor
        first += size
