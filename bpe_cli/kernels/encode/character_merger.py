"""Merging the bytes of each character in one step, for byte-level models.

Outside ASCII, most merges only put characters back together. What a character becomes on its own
is worked out once. It becomes the same in a text, unless a merge joins some of its bytes to a
neighbour before its own merges are over:

    " д" is 20 D0 B4. If `20 D0` has a lower rank than `D0 B4`, the space takes the first byte.

So for each two bytes, a `Boundary` has the lowest ranks at which that can happen between them.
Where no merge at all joins the two, the piece is cut, as BoundaryFilter would cut it.
"""

from typing import Any

import cython
from cython import NULL, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BYTE_SYMBOLS,
    FIRST_COMPOUND,
    GONE,
    NO_RANK,
    TIED,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, load16, u8, u32, unlikely
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length, character_start, code_point
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable
from cython.cimports.libc.string import memset

NO_BYTE = declare(cython.const[u8], 0xFF)  # for a gap, or a cell that nothing merges with
NO_BRIDGE = declare(cython.const[u32], 0xFFFFFFFF)
THREE_BYTE_CODES = declare(cython.const[isize], 1 << 16)  # the two-byte ones come after them
CODES = declare(cython.const[isize], (1 << 16) + (1 << 11))

# The lowest ranks that join an incomplete character, on the left or the right, to the other side.
Boundary: Any = cython.struct(takes_left=u32, takes_right=u32)
# A merge leaves its result in its last cell. `finished` is above its ranks, or 0 if not yet known.
Character: Any = cython.struct(cells=cython.uint[3], finished=u32)
# The edges of a unit. `first_use` is the lowest rank at which it is a part.
Edges: Any = cython.struct(first=u8, last=u8, is_head=u8, is_tail=u8, first_use=u32)


@final
@cclass
class CharacterMerger:
    """For one thread. Its tables are filled only when a text needs them."""

    def __init__(self, table: MergeTable) -> None:
        self.table = table
        self.boundaries, self.characters, self.edges = Buffer(), Buffer(), Buffer()

    def merge_and_cut(
        self, symbols: pointer[u32], ends: pointer[u32], count: isize, cuts: pointer[u32]
    ) -> isize:
        """Merge what is sure to be merged, and list the cuts, as `BoundaryFilter` does."""
        if self.boundaries.size == 0:
            _read_merges(self)
        boundaries = cast(pointer[Boundary], self.boundaries.data)
        characters = cast(pointer[Character], self.characters.data)
        text = cast(pointer[u8], cuts + count + 2)
        byte_of: pointer[cython.short] = self.table.alphabet.byte_of
        for cell in range(count):
            text[cell] = _byte_of(byte_of, symbols[cell])
        text[count] = text[count + 1] = NO_BYTE

        before: pointer[Boundary] = NULL  # the first cell is a gap, which does not ask
        kept: isize = 0
        found: isize = 0
        i: isize = 0
        while i < count:
            lead, source = text[i], symbols + i
            if lead & 0xF0 == 0xE0 and load16(text + i + 1) & 0xC0C0 == 0x8080:
                code: isize = (lead & 0x0F) << 12 | (text[i + 1] & 0x3F) << 6 | text[i + 2] & 0x3F
                after = boundaries + load16(text + i + 2)
                source = _cells_for(self, characters + code, source, 3, before, after)
                kept = _keep(source, ends + i, 3, symbols, ends, kept)
                i += 3
            elif lead & 0xE0 == 0xC0 and text[i + 1] & 0xC0 == 0x80:
                code = THREE_BYTE_CODES + ((lead & 0x1F) << 6 | text[i + 1] & 0x3F)
                after = boundaries + load16(text + i + 1)
                source = _cells_for(self, characters + code, source, 2, before, after)
                kept = _keep(source, ends + i, 2, symbols, ends, kept)
                i += 2
            else:
                after = boundaries + load16(text + i)
                kept = _keep(source, ends + i, 1, symbols, ends, kept)
                i += 1
            cuts[found] = kept - 1
            found += after.takes_left == NO_BRIDGE
            before = after
        return found


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _byte_of(byte_of: pointer[cython.short], symbol: u32) -> u8:
    return cast(u8, byte_of[min(symbol, BYTE_SYMBOLS - 1)])


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _cells_for(
    merger: CharacterMerger,
    character: pointer[Character],
    cells: pointer[u32],
    length: isize,
    before: pointer[Boundary],
    after: pointer[Boundary],
) -> pointer[u32]:
    """Return the character's merged cells if they are sure here, or else `cells`."""
    if unlikely(character.finished == 0):
        _merge_alone(merger, cells, length, character)
    merged: pointer[u32] = character.cells
    return merged if character.finished <= min(before.takes_right, after.takes_left) else cells


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _keep(
    cells: pointer[u32],
    cell_ends: pointer[u32],
    length: isize,
    symbols: pointer[u32],
    ends: pointer[u32],
    kept: isize,
) -> isize:
    for i in range(length):
        symbol = cells[i]
        symbols[kept], ends[kept] = symbol, cell_ends[i]
        kept += (symbol != GONE) | (i == length - 1)
    return kept


@cfunc
@nogil
@exceptval(check=False)
def _merge_alone(
    merger: CharacterMerger, symbols: pointer[u32], length: isize, character: pointer[Character]
) -> cython.void:
    cells: pointer[u32] = character.cells
    for i in range(length):
        cells[i] = symbols[i]
    first = merger.table.rank_of(cells[0], cells[1])
    second: u32 = merger.table.rank_of(cells[1], cells[2]) if length == 3 else NO_RANK
    highest: u32 = 0
    if min(first, second) != NO_RANK:
        left: isize = second < first
        highest = _merge(merger.table, cells + left, cells + left + 1)
        if length == 3:
            highest = max(highest, _merge(merger.table, cells + 1 - left, cells + 2))
    character.finished = highest + 1
    # In ill-formed codes, the whole character can be a part before it is made.
    if cells[0] == GONE and cells[length - 2] == GONE:
        edges = cast(pointer[Edges], merger.edges.data) + (cells[length - 1] - FIRST_COMPOUND)
        if edges.first_use <= highest:
            character.finished = NO_BRIDGE


@cfunc
@nogil
@exceptval(check=False)
def _merge(table: MergeTable, left: pointer[u32], right: pointer[u32]) -> u32:
    """Merge two cells if the model does. Return the rank, or else 0."""
    rank = table.rank_of(left[0], right[0])
    if rank == NO_RANK:
        return 0
    result = table.results[rank]
    right[0] = table.tied_result(left[0], right[0]) if result == TIED else result
    left[0] = GONE
    return rank


@cfunc
@nogil
def _read_merges(merger: CharacterMerger) -> fallible:
    count: isize = merger.table.units.count
    edges = cast(pointer[Edges], merger.edges.reserve(count * cython.sizeof(Edges)))
    for unit in range(1, count):
        name = merger.table.units.name(unit)
        _find_edges(merger.table.alphabet.byte_of, name.data, name.length, edges + unit)

    merger.characters.reserve(CODES * cython.sizeof(Character))
    size: isize = cython.sizeof(Boundary) << 16
    boundaries = cast(pointer[Boundary], memset(merger.boundaries.reserve(size), 0xFF, size))
    merger.boundaries.size = size
    for i in range(merger.table.pairs.merge_count):
        merge = merger.table.units.merges[i]
        left, right = edges + merge.left, edges + merge.right
        left.first_use = min(left.first_use, merge.rank)
        right.first_use = min(right.first_use, merge.rank)
        if left.last != NO_BYTE and right.first != NO_BYTE:
            boundary = boundaries + (right.first << 8 | left.last)
            boundary.takes_left = min(boundary.takes_left, merge.rank if left.is_tail else NO_RANK)
            boundary.takes_right = min(
                boundary.takes_right, merge.rank if right.is_head else NO_RANK
            )


@cfunc
@nogil
@exceptval(check=False)
def _find_edges(
    byte_of: pointer[cython.short], name: pointer[u8], length: isize, edges: pointer[Edges]
) -> cython.void:
    """A head is a character's first bytes but not all, and a tail is its last."""
    edges.first = _byte_of(byte_of, code_point(name))
    edges.last = _byte_of(byte_of, code_point(name + character_start(name, length - 1)))
    width: isize = (length + 1) // 2  # a byte outside ASCII takes two in a name
    edges.is_head = width < character_length(edges.first)
    edges.is_tail = width < 3 and edges.first & 0xC0 == 0x80
    edges.first_use = NO_RANK
