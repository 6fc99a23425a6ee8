"""Each pair's count and positions, kept exact as merges are made.

Merging `A B` at a boundary changes two other cells, at fixed distances: the one the width of A to
the left, where `x A` becomes `x AB`, and the one the width of B to the right. So a merge is one
pass for each side, which moves occurrences from old pairs to new ones. (In `A B A B` the middle
cell simply moves twice.)

A pair gets all its occurrences from one such pass, and only loses them afterwards. Hence:

- its list of positions is written once, in ascending order. An entry is stale if the cell has
  changed since.
- a pair that starts below `min_frequency` will stay there, and so will any pair made from it. It
  becomes pair 0, the same as the edge of a word, and costs nothing more.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython import cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import STRETCH_BITS, Pair
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, prefetch, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.learn.corpus import Corpus
from cython.cimports.bpe_cli.kernels.learn.symbols import Symbols
from cython.cimports.libc.stdint import UINT32_MAX, UINT64_MAX

from bpe_cli.errors import BpeError

# What the current pass takes from one pair.
Move: Any = cython.struct(
    weight_or_cursor=u64,  # first the weight taken, then where the next position is to be written
    size=u32,
    pair=u32,  # first the old one, then the new
)

LOOK_AHEAD = declare(cython.const[isize], 160)


@final
@cclass
class PairIndex:
    pairs: pointer[Pair]
    parts: pointer[u32]

    def __init__(self, corpus: Corpus, name_of: Callable[[int], bytes], min_frequency: u64) -> None:
        """The corpus must list its positions before the first merge.

        Until it does, a pair can be ruled out by setting its count to 0.
        """
        self.corpus = corpus
        self.min_frequency = min_frequency
        self.symbols = Symbols()
        self.positions = corpus.positions
        self.occurrences = Buffer()
        self.moves = Buffer()
        self.move_numbers = Buffer()
        self.count = corpus.pairs.size // cython.sizeof(Pair)
        _reserve_pairs(self, 0)
        self.first_symbols = KeyTable()
        for number in range(1, self.count):
            self.pairs[number].left = _symbol(self, self.pairs[number].left, name_of)
            self.pairs[number].right = _symbol(self, self.pairs[number].right, name_of)

    def merge(self, number: u32, merged: u32) -> u64:
        """Make each occurrence of a pair that symbol, and return their weight.

        The new pairs are added at the end of `pairs`.
        """
        pair = self.pairs[number]
        left_width, right_width = self.symbols.width(pair.left), self.symbols.width(pair.right)
        count = _take_occurrences(self, number, left_width if pair.left == pair.right else -1)
        # Its list is not needed any more, so the new pairs use that memory first.
        self.free_start, self.free_end = pair.first, pair.first + pair.size
        _move_neighbours(self, count, -left_width, merged, self.parts[number])
        weight = _move_neighbours(self, count, right_width, merged, self.parts[number])
        self.pairs[number].count = 0
        return weight

    def prefetch_positions(self, number: u32) -> cython.void:
        positions = cast(pointer[u32], self.positions.data) + self.pairs[number].first
        for i in range(0, min(self.pairs[number].size, 128), 16):
            prefetch(positions + i)

    def first_origin(self, number: u32) -> u64:
        """Where in the text the pair now first occurs."""
        cells = cast(pointer[u32], self.corpus.cells.data)
        origins = cast(pointer[u64], self.corpus.origins.data)
        positions = cast(pointer[u32], self.positions.data) + self.pairs[number].first
        first: u64 = UINT64_MAX
        for i in range(self.pairs[number].size):
            if cells[positions[i]] == number:
                first = min(first, origins[positions[i]])
        return first


@cfunc
def _symbol(index: PairIndex, spelled: u32, name_of: Callable[[int], bytes]) -> u32:
    """The learner's number for a symbol as the Alphabet or a MergeTable knows it."""
    known = index.first_symbols.count
    number = index.first_symbols.add(spelled)
    return index.symbols.add(name_of(spelled)) if number > known else number - 1


@cfunc
@nogil
def _reserve_pairs(index: PairIndex, more: isize) -> fallible:
    if index.count + more > UINT32_MAX:
        raise BpeError("the text has more than the limit of 4 billion distinct pairs")
    size: isize = (index.count + more) * cython.sizeof(Pair)
    index.pairs = cast(pointer[Pair], index.corpus.pairs.reserve(size))
    index.parts = cast(pointer[u32], index.corpus.parts.reserve(4 * (index.count + more)))


@cfunc
@nogil
def _take_occurrences(index: PairIndex, number: u32, overlap: isize) -> isize:
    """List the pair's living boundaries in `occurrences`, and return their number.

    In `A A A` two occurrences lie `overlap` cells apart, and only the first is merged.
    """
    size: isize = index.pairs[number].size
    cells = cast(pointer[u32], index.corpus.cells.data)
    positions = cast(pointer[u32], index.positions.data) + index.pairs[number].first
    occurrences = cast(pointer[u32], index.occurrences.reserve(4 * size))
    for i in range(min(size, LOOK_AHEAD)):
        prefetch(cells + positions[i])
    count: isize = 0
    for i in range(size):
        prefetch(cells + positions[min(i + LOOK_AHEAD, size - 1)])
        occurrences[count] = positions[i]
        count += cells[positions[i]] == number

    if overlap > 0:
        living, count = count, 0
        for i in range(living):
            if count == 0 or occurrences[i] - occurrences[count - 1] != overlap:
                occurrences[count] = occurrences[i]
                count += 1
    return count


@cfunc
@nogil
def _move_neighbours(
    index: PairIndex, count: isize, distance: isize, merged: u32, part: u32
) -> u64:
    """Give the cell at `distance` from each occurrence its new pair, and return their weight."""
    most_moves: isize = min(count, index.count) + 2
    moves = cast(pointer[Move], index.moves.reserve(most_moves * cython.sizeof(Move)))
    index.move_numbers.reserve(4 * count)
    move_count = _tally_moves(index, count, distance)
    _reserve_pairs(index, move_count)
    index.positions.reserve(index.positions.size + 4 * count)
    weight: u64 = 0
    for i in range(1, move_count + 1):
        weight += moves[i].weight_or_cursor
        index.parts[index.count] = part
        _create_pair(index, moves + i, merged, distance < 0)
    _rewrite_cells(index, count, distance)
    return weight


@cfunc
@nogil
@exceptval(check=False)
def _tally_moves(index: PairIndex, count: isize, distance: isize) -> isize:
    """Add up what each old pair loses in a Move, from number 1, and return how many there are."""
    cells = cast(pointer[u32], index.corpus.cells.data) + distance
    weights = cast(pointer[u64], index.corpus.weights.data)
    occurrences = cast(pointer[u32], index.occurrences.data)
    numbers = cast(pointer[u32], index.move_numbers.data)
    moves, pairs = cast(pointer[Move], index.moves.data), index.pairs
    for i in range(count):
        prefetch(cells + occurrences[min(i + LOOK_AHEAD, count - 1)])
        numbers[i] = cells[occurrences[i]]
    for i in range(min(count, LOOK_AHEAD)):
        prefetch(pairs + numbers[i])
    free: u32 = 1
    for i in range(count):
        prefetch(pairs + numbers[min(i + LOOK_AHEAD, count - 1)])
        old = numbers[i]
        moves[free] = Move(weight_or_cursor=0, size=0, pair=old)
        is_first: u32 = pairs[old].move == 0
        number: u32 = pairs[old].move | free & -is_first
        numbers[i] = pairs[old].move = number
        free += is_first
        moves[number].weight_or_cursor += weights[occurrences[i] >> STRETCH_BITS]
        moves[number].size += 1
    return free - 1


@cfunc
@nogil
@exceptval(check=False)
def _rewrite_cells(index: PairIndex, count: isize, distance: isize) -> cython.void:
    """Put the new pairs in the cells, and the cells in the new pairs' lists."""
    cells = cast(pointer[u32], index.corpus.cells.data) + distance
    occurrences = cast(pointer[u32], index.occurrences.data)
    numbers = cast(pointer[u32], index.move_numbers.data)
    positions = cast(pointer[u32], index.positions.data)
    moves = cast(pointer[Move], index.moves.data)
    for i in range(count):
        prefetch(cells + occurrences[min(i + LOOK_AHEAD, count - 1)])
        position = occurrences[i]
        move = moves + numbers[i]
        cursor, new = move.weight_or_cursor, move.pair
        cells[position] = new
        positions[cursor] = position + distance
        move.weight_or_cursor = cursor + (new != 0)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _create_pair(
    index: PairIndex, move: pointer[Move], merged: u32, on_the_left: cython.bint
) -> cython.void:
    """Take the move's weight from the old pair, and make a new pair of it if it is enough."""
    old = index.pairs + move.pair
    weight: u64 = move.weight_or_cursor
    old.count -= weight
    old.move = 0
    if move.pair == 0 or weight < index.min_frequency:
        move.weight_or_cursor = move.pair = 0
        return
    if index.free_start + move.size <= index.free_end:
        move.weight_or_cursor = index.free_start
        index.free_start += move.size
    else:
        move.weight_or_cursor = index.positions.size // 4
        index.positions.size += 4 * cast(isize, move.size)
    move.pair = index.count
    index.count += 1
    index.pairs[move.pair] = Pair(
        count=weight,
        left=old.left if on_the_left else merged,
        right=merged if on_the_left else old.right,
        first=move.weight_or_cursor,
        size=move.size,
        move=0,
    )
