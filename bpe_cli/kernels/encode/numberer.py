"""The cutters that find units in the table, and leave each one's number as its span's `symbol`."""

import cython
from cython import address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BATCH_BYTES,
    DROPPED,
    DROPPED_BYTE,
    ENDS_PIECE,
    ENDS_WORD,
    FIRST_COMPOUND,
    IS_BYTE,
    NO_ID,
    NO_UNIT,
    NORMAL,
    PROTECTED,
    SPELL_IN_BYTES,
    UNKNOWN,
    UNUSED,
    WRITE_UNKNOWN,
    Batch,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32, unlikely
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans
from cython.cimports.bpe_cli.kernels.units.index import UnitIndex, unit_of_symbol
from cython.cimports.bpe_cli.kernels.units.table import UnitTable

from bpe_cli.errors import TextError, quoted


@final
@cclass
class Numberer(Cutter):
    """What has no id becomes its bytes, or else is flagged UNKNOWN and gets the unknown unit."""

    index: UnitIndex
    unknown: u32
    fuses_unknowns: cython.bint
    is_fusing: cython.bint
    lacker: str | None
    name: Buffer

    def __init__(
        self, index: UnitIndex, unknown: u32, fuses_unknowns: bool, lacker: str | None
    ) -> None:
        """`lacker` names a dictionary that has no unknown token, and makes unknowns an error."""
        self.index = index
        self.unknown = unknown
        self.fuses_unknowns = fuses_unknowns
        self.lacker = lacker
        self.name = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        # A leading mark has no width, and a space that stands for a mark has three bytes.
        lacks_mark: cython.bint = self.index.alphabet.spaces_as_marks
        units = spans.spare(spans.text_bytes * (1 + 2 * lacks_mark) + spans.count)
        target: pointer[Span] = units
        first_units = cast(pointer[u32], self.index.first_units.data)
        characters, actions = self.index.characters, self.index.actions.data
        rows = self.index.table.units
        ends_words, lone_mark = self.index.alphabet.ends_words, self.index.alphabet.lone_mark
        for i in range(spans.count):
            span: pointer[Span] = spans.items + i
            unit: u32 = unit_of_symbol(span.symbol, first_units, characters)
            by_name: cython.bint = span.flags & PROTECTED != 0
            if ends_words:
                by_name |= lone_mark | (unit == NO_UNIT)
                by_name |= rows[unit].ends_word != span.flags & ENDS_WORD
            if unlikely(by_name):
                unit = self.index.unit_named(spans.text, span, self.name)
            if unlikely(actions[unit] & (SPELL_IN_BYTES | WRITE_UNKNOWN) != 0):
                target += self._fall_back(spans.text, span[0], unit, target, units)
            else:
                target[0] = Span(start=span.start, end=span.end, symbol=unit, flags=span.flags)
                target += 1
        spans.replace(units, target - units)

    @cfunc
    @nogil
    @exceptval(-1)
    def _fall_back(
        self, text: pointer[u8], span: Span, unit: u32, target: pointer[Span], first: pointer[Span]
    ) -> isize:
        """Write what takes the place of a unit without an id, and return how many units that is."""
        if span.symbol == DROPPED_BYTE:
            target[0] = span
            target.symbol = NO_UNIT
            target.flags |= DROPPED
            return 1
        length: isize = span.end - span.start
        if self.index.actions.data[unit] & SPELL_IN_BYTES and length:
            name = self.name.reserve(3 * length)
            count: isize = self.index.alphabet.write_name(text + span.start, length, name) - name
            for i in range(count):
                start: isize = span.start + min(i, length - 1)
                unit = self.index.byte_units[name[i]]
                target[i] = Span(start=start, end=start + 1, symbol=unit, flags=IS_BYTE)
                if self.index.table.units[unit].id == NO_ID:
                    self._make_unknown(text, target + i)
            target[count - 1].flags |= span.flags
            return count
        # Only characters that the model lacks are fused, and not units that a dictionary lacks.
        fuses: cython.bint = self.fuses_unknowns and (
            unit == NO_UNIT or self.index.table.units[unit].kind == UNUSED
        )
        before: u32 = target[-1].flags if target > first and self.is_fusing else 0
        self.is_fusing = fuses
        if fuses and before & (UNKNOWN | ENDS_PIECE) == UNKNOWN:
            target[-1].end = span.end
            target[-1].flags |= span.flags
            return 0
        target[0] = span
        self._make_unknown(text, target)
        return 1

    @cfunc
    @nogil
    @exceptval(-1)
    def _make_unknown(self, text: pointer[u8], span: pointer[Span]) -> fallible:
        if self.lacker is not None:
            with cython.gil:
                self._refuse(text, span)
        span.symbol = self.unknown
        span.flags |= UNKNOWN

    @cfunc
    def _refuse(self, text: pointer[u8], span: pointer[Span]) -> fallible:
        raise TextError(
            f"{self.lacker} has no id for the unit {quoted(text[span.start : span.end])}, and no "
            "unknown token; is it for other codes?",
            span.start,
        )


@final
@cclass
class WholePieces(Cutter):
    """Comes before the encoder, and spares it each piece that is itself a unit."""

    table: UnitTable
    alphabet: Alphabet
    names: Buffer
    batch: Batch

    def __init__(self, table: UnitTable, alphabet: Alphabet) -> None:
        self.table = table
        self.alphabet = alphabet
        self.names = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        batch = address(self.batch)
        batch.text = self.names.reserve(3 * spans.text_bytes)
        first: isize = 0
        while first < spans.count:  # there may be more pieces than a batch holds
            pieces = spans.items + first
            batch.count = min(spans.count - first, BATCH_BYTES)
            name = batch.text
            for i in range(batch.count):
                batch.starts[i] = name - batch.text
                length: isize = pieces[i].end - pieces[i].start
                name = self.alphabet.write_name(spans.text + pieces[i].start, length, name)
                batch.ends[i] = name - batch.text
            self.table.names.find_all(batch)
            for i in range(batch.count):
                unit: u32 = batch.entries[i].value if batch.entries[i] else NO_UNIT
                row = self.table.units + unit
                is_whole: cython.bint = (row.id != NO_ID) & (row.kind == NORMAL)
                pieces[i].symbol = FIRST_COMPOUND + unit if is_whole else 0
            first += batch.count
