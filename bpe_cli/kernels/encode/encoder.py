"""The cutters that apply merges: pieces in, units out.

Both spell every piece into one array of cells, merge there, and read the units off the cells that
are left. They differ only in how they merge.
"""

import cython
from cython import cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ENDS_WORD,
    GAP,
    GONE,
    LONE_MARK,
    PROTECTED,
    SPACE,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.alphabet import room_to_spell
from cython.cimports.bpe_cli.kernels.encode.dropout import DropoutRng
from cython.cimports.bpe_cli.kernels.encode.lockstep import DropoutLockstep, Lockstep
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans


@cclass
class Encoder(Cutter):
    table: MergeTable
    lockstep: Lockstep
    memory: Buffer
    symbols: pointer[u32]
    ends: pointer[u32]  # for each cell, the byte offset after it
    piece_ends: pointer[u32]  # for each piece, the cell after it, which is a gap

    def __init__(self, table: MergeTable) -> None:
        self.table = table
        self.lockstep = Lockstep(table)
        self.memory = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        if spans.count:
            self._spell(spans)
            count: isize = self.piece_ends[spans.count - 1] + 1
            self._read_units(spans, self.lockstep.merge(self.symbols, self.ends, count))

    @cfunc
    @nogil
    @exceptval(-1)
    def _spell(self, spans: Spans) -> fallible:
        room: isize = room_to_spell(spans.text_bytes) + 2 * spans.count + 8  # for marks and gaps
        self.symbols = cast(pointer[u32], self.memory.reserve(4 * (2 * room + spans.count)))
        self.ends = self.symbols + room
        self.piece_ends = self.ends + room
        self.symbols[0] = GAP
        cell: isize = 1
        starts_word: cython.bint = True
        for i in range(spans.count):
            piece = spans.items + i
            symbols, ends = self.symbols + cell, self.ends + cell
            ends[-1] = piece.start
            if piece.flags & PROTECTED:  # one cell, which nothing merges with
                cell += self.table.alphabet.lead(piece.start, starts_word, symbols, ends)
                self.symbols[cell] = SPACE
                self.ends[cell] = piece.end
                cell += 1
            elif piece.symbol:  # the piece is a unit as it is
                symbols[0], ends[0] = piece.symbol, piece.end
                cell += 1
            else:
                cell += self.table.alphabet.spell(
                    spans.text, piece.start, piece.end, starts_word, symbols, ends
                )
            self.piece_ends[i] = cell
            self.symbols[cell] = GAP
            cell += 1
            starts_word = piece.flags & ENDS_WORD

    @cfunc
    @nogil
    @exceptval(-1)
    def _read_units(self, spans: Spans, cell_count: isize) -> fallible:
        symbols, ends = self.symbols, self.ends
        for cell in range(cell_count - 1 if self.table.alphabet.lone_mark else 0):
            if (symbols[cell] == LONE_MARK) & (symbols[cell + 1] == GAP):  # alone, it is no unit
                symbols[cell] = GONE

        # Write every cell and keep the living, rather than mispredict a branch.
        living = self.lockstep.ranks  # which are not needed any more
        count: isize = 0
        for cell in range(1, cell_count):
            living[count] = cell
            count += symbols[cell] != GONE

        units = spans.spare(count)
        unit: pointer[Span] = units
        piece: pointer[Span] = spans.items
        for i in range(count - 1):
            first, stop = living[i], living[i + 1]
            is_last: u32 = symbols[stop] == GAP
            flags: u32 = piece.flags & -is_last
            unit[0] = Span(
                start=ends[first - 1], end=ends[stop - 1], symbol=symbols[first], flags=flags
            )
            unit += symbols[first] != GAP
            piece += is_last
        spans.replace(units, unit - units)


@final
@cclass
class DropoutEncoder(Encoder):
    """Skips merges at random, as its DropoutRng says."""

    rng: DropoutRng
    dropping: DropoutLockstep

    def __init__(self, table: MergeTable, rng: DropoutRng) -> None:
        Encoder.__init__(self, table)
        self.rng = rng
        self.lockstep = self.dropping = DropoutLockstep(table)

    @cfunc
    @nogil
    @exceptval(-1)
    def _spell(self, spans: Spans) -> fallible:
        Encoder._spell(self, spans)
        self.dropping.tree_merger.skip_below = self.rng.skip_below
        states = self.dropping.expect_pieces(self.piece_ends, spans.count)
        self.rng.seed_pieces(spans, self.piece_ends, states)
