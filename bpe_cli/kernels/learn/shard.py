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
    ADDED_TOKEN,
    GAP,
    NORMAL,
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
from cython.cimports.bpe_cli.kernels.encode.lockstep import Lockstep
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable
from cython.cimports.bpe_cli.kernels.encode.tree_merger import close_gaps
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
    lockstep: Lockstep | None
    whole_pieces: cython.bint
    with_origins: cython.bint
    shelf_numbers: KeyTable
    shelves: Buffer
    spelled: Buffer
    name: Buffer
    words: Batch

    def __init__(
        self, alphabet: Alphabet, known: MergeTable | None, whole_pieces: bool, origins: bool
    ) -> None:
        """Start from the `known` merges, if any. `origins` places each cell in the text."""
        self.shard = Shard()
        self.alphabet = alphabet
        self.lockstep = None if known is None else Lockstep(known)
        self.whole_pieces = whole_pieces
        self.with_origins = origins
        self.shelf_numbers = KeyTable()
        self.shelves = Buffer()
        self.spelled = Buffer()
        self.name = Buffer()

    def pack(self, counts: WordList, start: isize, stop: isize) -> Shard:
        with nogil:
            unused = declare(Shelf)
            self._extend(address(unused), 0, 0)  # so that the first word has an edge on its left
            while start < stop:
                start = counts.list_entries(start, stop, address(self.words))
                self._pack_batch()
            for stretch in range(self.shard.weights.size // 8):
                _number_pairs(self.shard, stretch)
        return self.shard

    @cfunc
    @nogil
    @exceptval(-1)
    def _pack_batch(self) -> fallible:
        """The words are spelled side by side, so that the known merges apply to all at once."""
        words = self.words.entries
        room: isize = room_to_spell(8)
        for i in range(self.words.count):
            room += words[i].length + 2  # for a mark and a gap
        symbols = cast(pointer[u32], self.spelled.reserve(8 * room))
        symbols[0] = GAP
        count: isize = 1
        for i in range(self.words.count):
            word = words[i]
            starts_word: cython.bint = word.text[0] != SPACE  # see PieceWriter
            length: isize = 0
            if word.text[0] != ADDED_TOKEN and not (self.whole_pieces and self._is_unit(word)):
                length = self.alphabet.spell(
                    word.text, 0, word.length, starts_word, symbols + count, symbols + room + count
                )
            if self.lockstep is None:
                self._pack_word(word, symbols + count, length)
            else:
                symbols[count + length] = GAP
                count += length + 1
        if self.lockstep is not None:
            close_gaps(symbols, self.lockstep.merge(symbols, symbols + room, count))
            for i in range(self.words.count):
                symbols += 1
                length = 0
                while symbols[length] != GAP:
                    length += 1
                self._pack_word(words[i], symbols, length)
                symbols += length

    @cfunc
    @nogil
    @exceptval(-1)
    def _is_unit(self, word: pointer[Entry]) -> cython.bint:
        if self.lockstep is None:
            return False
        name = self.name.reserve(3 * cast(isize, word.length))
        length: isize = self.alphabet.write_name(word.text, word.length, name) - name
        unit = self.lockstep.table.units.find(name, length)
        return unit != 0 and self.lockstep.table.units.units[unit].kind == NORMAL

    @cfunc
    @cython.inline
    @nogil
    @exceptval(-1)
    def _pack_word(self, word: pointer[Entry], symbols: pointer[u32], count: isize) -> fallible:
        if count <= 1 or word.value == 0:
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
