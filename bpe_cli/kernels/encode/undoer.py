"""The cutter that undoes merges, for units that may not be written as they are.

That is a unit which the vocabulary or the dictionary lacks, or a word's last unit if it ends in the
separator, since decoding would then join it to the next word. A unit is split into its two parts,
and those are judged in turn.
"""

import cython
from cython import NULL, address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ENDS_PIECE,
    ENDS_WORD,
    FIRST_COMPOUND,
    NO_UNIT,
    PROTECTED,
    SPACE,
    UNDO,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable
from cython.cimports.bpe_cli.kernels.base.utf8 import character_start
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans
from cython.cimports.bpe_cli.kernels.units.index import UnitIndex
from cython.cimports.bpe_cli.kernels.units.table import UnitTable
from cython.cimports.libc.string import memcmp

from bpe_cli.errors import TextError, quoted


@final
@cclass
class Undoer(Cutter):
    table: UnitTable
    alphabet: Alphabet
    index: UnitIndex | None
    vocabulary: WordTable
    separator: Buffer
    name: Buffer
    pending: Buffer

    def __init__(
        self,
        table: UnitTable,
        alphabet: Alphabet,
        index: UnitIndex | None,
        separator: bytes,
        vocabulary: WordTable | None,
    ) -> None:
        """Units with separators are judged as they are written, and all others by the `index`."""
        self.table = table
        self.alphabet = alphabet
        self.index = index
        self.vocabulary = WordTable() if vocabulary is None else vocabulary
        self.separator = Buffer(separator)
        self.name = Buffer()
        self.pending = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        if not self.alphabet.ends_words or self.vocabulary.count or self._any_ambiguous(spans):
            units = spans.spare(spans.text_bytes + spans.count)  # a leading mark has no width
            count: isize = 0
            for i in range(spans.count):
                count += self._undo(spans.text, spans.items[i], units + count)
            spans.replace(units, count)

    @cfunc
    @cython.inline
    @nogil
    @exceptval(-1)
    def _undo(self, text: pointer[u8], part: Span, units: pointer[Span]) -> isize:
        """Write the acceptable parts of a unit, and return how many there are."""
        depth: isize = 0  # of a stack of the right halves that are still to be judged
        count: isize = 0
        while True:
            left = Span(start=part.start, end=part.end, symbol=SPACE, flags=0)
            if self._split(text, address(part), address(left)):
                size: isize = (depth + 1) * cython.sizeof(Span)
                cast(pointer[Span], self.pending.reserve(size))[depth] = part
                depth += 1
                part = left
                continue
            units[count] = part
            count += 1
            if depth == 0:
                return count
            depth -= 1
            part = cast(pointer[Span], self.pending.data)[depth]

    @cfunc
    @cython.inline
    @nogil
    @exceptval(-1)
    def _split(self, text: pointer[u8], span: pointer[Span], left: pointer[Span]) -> cython.int:
        """Take the left part off a span that may not stay, or else return False."""
        if self.alphabet.ends_words:
            width = self._split_point(text, span)
            if width == 0:
                return False
            span.symbol = SPACE  # so that the numberer looks the parts up by name
        else:
            unit: u32 = span.symbol - FIRST_COMPOUND if span.symbol >= FIRST_COMPOUND else NO_UNIT
            if self.index is None or not self.index.actions.data[unit] & UNDO:
                return False
            row = self.table.units + unit
            if row.left == NO_UNIT:
                return False
            name = self.table.name(row.left)
            width = self.alphabet.width_of(name.data, name.length)
            left.symbol, span.symbol = FIRST_COMPOUND + row.left, FIRST_COMPOUND + row.right
        left.end = span.start = span.start + width
        return True

    @cfunc
    @nogil
    @exceptval(-1)
    def _split_point(self, text: pointer[u8], unit: pointer[Span]) -> isize:
        """Return how many bytes to split off the front of a unit, or 0 to keep it."""
        ambiguous = self._is_ambiguous(text, unit)
        left_length: isize = 0
        if not unit.flags & PROTECTED and (ambiguous or not self._is_known(text, unit)):
            left_length = self._first_merge(text, unit)
            if ambiguous and left_length == 0:  # no merge made it: a character n-gram, say
                left_length = character_start(text, unit.end - 1) - unit.start
        if ambiguous and left_length == 0:
            with cython.gil:
                self._refuse(text, unit)
        return left_length

    @cfunc
    @exceptval(-1)
    def _refuse(self, text: pointer[u8], unit: pointer[Span]) -> fallible:
        raise TextError(
            f"a word ends in {quoted(text[unit.start : unit.end])}, so it could not be decoded "
            f"with the separator {quoted(self.separator.read())}; choose another --separator",
            unit.start,
        )

    @cfunc
    @nogil
    @exceptval(-1)
    def _first_merge(self, text: pointer[u8], unit: pointer[Span]) -> isize:
        length: isize = unit.end - unit.start
        if unit.flags & ENDS_PIECE:
            marked = _with_suffix(text, unit, self.alphabet.mark, self.name)
            left_length = self._left_length(marked, length + self.alphabet.mark.size)
            if 0 < left_length < length:
                return left_length
            if not self.alphabet.lone_mark:
                return 0
            # The mark was merged last or not at all, so the merge to undo is one without it.
        return self._left_length(text + unit.start, length)

    @cfunc
    @nogil
    @exceptval(check=False)
    def _left_length(self, name: pointer[u8], length: isize) -> isize:
        left = self.table.units[self.table.find(name, length)].left
        return cast(isize, self.table.name(left).length)

    @cfunc
    @nogil
    @exceptval(-1)
    def _is_known(self, text: pointer[u8], unit: pointer[Span]) -> cython.bint:
        length: isize = unit.end - unit.start
        if self.vocabulary.count == 0:
            return True
        if unit.flags & ENDS_WORD:
            return self.vocabulary.find(text + unit.start, length) != NULL
        written = _with_suffix(text, unit, self.separator, self.name)
        return self.vocabulary.find(written, length + self.separator.size) != NULL

    @cfunc
    @nogil
    @exceptval(check=False)
    def _any_ambiguous(self, spans: Spans) -> cython.bint:
        for i in range(spans.count):
            if self._is_ambiguous(spans.text, spans.items + i):
                return True
        return False

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _is_ambiguous(self, text: pointer[u8], unit: pointer[Span]) -> cython.bint:
        size = self.separator.size
        return (
            size > 0
            and text[unit.end - 1] == self.separator.data[size - 1]
            and unit.flags & ENDS_WORD != 0
            and unit.end - unit.start >= size
            and memcmp(text + unit.end - size, self.separator.data, size) == 0
        )


@cfunc
@nogil
def _with_suffix(
    text: pointer[u8], unit: pointer[Span], suffix: Buffer, scratch: Buffer
) -> pointer[u8]:
    length: isize = unit.end - unit.start
    name = scratch.reserve(length + suffix.size)
    copy_short(name, text + unit.start, length)
    copy_short(name + length, suffix.data, suffix.size)
    return name
