"""Some distinct words, laid out by one thread as an array of the boundaries between symbols.

A cell holds the number of the pair that meets at that boundary. The first number is for no pair, as
at the edge of a word. With a, b, c the numbers of `l o`, `o w` and `w e`, "low" and "lowe" are:

    - a b - a b c -

Words of the same count are packed into the same stretches of cells, so that a cell's weight is
`weights[cell >> STRETCH_BITS]`: a table small enough to stay in the cache.
"""

from typing import Any

import cython
from cython import address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import (
    SPACE,
    STRETCH,
    STRETCH_BITS,
    Batch,
    Entry,
    Share,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    fallible,
    isize,
    load64,
    prefetch,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordList
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet, room_to_spell
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable
from cython.cimports.bpe_cli.kernels.encode.tree_merger import TreeMerger, close_gaps
from cython.cimports.libc.stdint import UINT32_MAX, UINT64_MAX
from cython.cimports.libc.string import memcpy, memset

from bpe_cli.errors import BpeError

# The free cells for words of one count.
Shelf: Any = cython.struct(next=isize, end=isize, used=isize)

LARGEST_SHELF = declare(cython.const[isize], 1 << 13)
LAST = declare(cython.const[u32], 0x80000000)  # a flag on a word's last symbol, and on spare cells


@final
@cclass
class Shard:
    """`pairs` numbers the keys `right << 32 | left`, and `shares` has a Share for each number.

    `loners` has the symbols of words that take up no cells.
    """

    total: cython.double

    def __init__(self) -> None:
        self.cells = Buffer()
        self.weights = Buffer()
        self.origins = Buffer()
        self.pairs = KeyTable()
        self.pairs.add(UINT64_MAX)  # no pair
        self.shares = Buffer()
        self.loners = KeyTable()


@final
@cclass
class Packer:
    """Makes one shard: first with a symbol in each cell, and then with the pairs."""

    shard: Shard
    alphabet: Alphabet
    tree_merger: TreeMerger | None
    with_origins: cython.bint
    shelf_numbers: KeyTable
    shelves: Buffer
    spelled: Buffer
    words: Batch

    def __init__(self, alphabet: Alphabet, known: MergeTable | None, origins: bool) -> None:
        """Start from the `known` merges, if any. `origins` places each cell in the text."""
        self.shard = Shard()
        self.alphabet = alphabet
        self.tree_merger = None if known is None else TreeMerger(known)
        self.with_origins = origins
        self.shelf_numbers = KeyTable()
        self.shelves = Buffer()
        self.spelled = Buffer()

    def pack(self, counts: WordList, start: isize, stop: isize) -> Shard:
        with nogil:
            unused = declare(Shelf)
            self._extend(address(unused), 0, 0)  # so that the first word has an edge on its left
            while start < stop:
                start = counts.list_entries(start, stop, address(self.words))
                for i in range(self.words.count):
                    self._pack_word(self.words.entries[i])
            for stretch in range(self.shard.weights.size // 8):
                _number_pairs(self.shard, stretch)
        return self.shard

    @cfunc
    @nogil
    @exceptval(-1)
    def _pack_word(self, word: pointer[Entry]) -> fallible:
        room: isize = room_to_spell(word.length)
        symbols = cast(pointer[u32], self.spelled.reserve(8 * room))
        starts_word: cython.bint = word.text[0] != SPACE  # see PieceWriter
        count: isize = self.alphabet.spell(
            word.text, 0, word.length, starts_word, symbols, symbols + room
        )
        if self.tree_merger is not None:
            self.tree_merger.merge(symbols, count)
            count = close_gaps(symbols, count)

        if count == 1 or word.value == 0:
            for i in range(count):
                self.shard.loners.add(symbols[i])
        else:
            self.shard.total += cast(cython.double, word.value) * (count - 1)
            first = self._take_cells(word.value, count)
            cells = cast(pointer[u32], self.shard.cells.data) + first
            memcpy(cells, symbols, 4 * count)
            cells[count - 1] = symbols[count - 1] | LAST
            origins = cast(pointer[u64], self.shard.origins.data)
            for i in range(count if self.with_origins else 0):
                origins[first + i] = word.first_seen + i

    @cfunc
    @nogil
    @exceptval(-1)
    def _take_cells(self, weight: u64, count: isize) -> isize:
        number: isize = self.shelf_numbers.add(weight)
        shelves = cast(pointer[Shelf], self.shelves.reserve((number + 1) * cython.sizeof(Shelf)))
        shelf = shelves + number
        if shelf.next + count > shelf.end:
            # Busy shelves get more at a time, since the end of each extension is wasted.
            self._extend(shelf, weight, max(count, min(shelf.used // 4, LARGEST_SHELF)))
        first: isize = shelf.next
        shelf.next += count
        shelf.used += count
        return first

    @cfunc
    @nogil
    @exceptval(-1)
    def _extend(self, shelf: pointer[Shelf], weight: u64, count: isize) -> fallible:
        stretches: isize = (count >> STRETCH_BITS) + 1
        shelf.next = self.shard.cells.size // 4
        shelf.end = shelf.next + stretches * STRETCH
        check_cell_count(shelf.end)
        cells = self.shard.cells.reserve(4 * shelf.end)
        memset(cells + 4 * shelf.next, 0xFF, 4 * stretches * STRETCH)
        self.shard.cells.size = 4 * shelf.end
        if self.with_origins:
            self.shard.origins.reserve(8 * shelf.end)
            self.shard.origins.size = 8 * shelf.end
        for _ in range(stretches):
            self.shard.weights.append(cast(pointer[u8], address(weight)), 8)


def check_cell_count(count: isize) -> fallible:
    if count > UINT32_MAX:
        raise BpeError("the distinct words have more than the limit of 4 billion characters")


@cfunc
@nogil
def _number_pairs(shard: Shard, stretch: isize) -> fallible:
    """Replace each symbol of a stretch with the number of the pair that it starts, and count."""
    cells = cast(pointer[u32], shard.cells.data) + stretch * STRETCH
    keys = declare(cython.ulonglong[STRETCH])
    for i in range(STRETCH):
        key = load64(cast(pointer[u8], cells + i)) & ~(cast(u64, LAST) << 32)
        keys[i] = key | -cast(u64, cells[i] >= LAST)
    shard.pairs.add_all(cast(pointer[u64], keys), STRETCH, cells)

    shard.shares.size = (shard.pairs.count + cast(isize, 1)) * cython.sizeof(Share)
    shares = cast(pointer[Share], shard.shares.reserve(shard.shares.size))
    weight = cast(pointer[u64], shard.weights.data)[stretch]
    for i in range(STRETCH):
        prefetch(shares + cells[i])
    for i in range(STRETCH):
        shares[cells[i]].count += weight
        shares[cells[i]].size_or_cursor += 1
