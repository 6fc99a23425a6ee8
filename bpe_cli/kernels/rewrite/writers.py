"""How units are written. Writers hold no state, so threads share one."""

from cython import address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    CR,
    ENDS_WORD,
    IS_BYTE,
    LF,
    NO_UNIT,
    SPACE,
    UNKNOWN,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    copy_short,
    fallible,
    highest_bit,
    isize,
    load64,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.split.spans import Spans
from cython.cimports.bpe_cli.kernels.units.strings import Strings, write_byte_name
from cython.cimports.bpe_cli.kernels.units.table import UnitTable
from cython.cimports.libc.stdint import UINT32_MAX, UINT64_MAX
from cython.cimports.libc.string import memcpy

from bpe_cli.errors import BpeError


@cclass
class Writer:
    spacing: isize

    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        """Fill `target` with each unit and its `spacing`, and `ends` with the offset after each."""
        raise NotImplementedError


@final
@cclass
class SeparatorWriter(Writer):
    """A unit is its own text, and the separator unless it ends its word: `lo@@ w`."""

    separator: Buffer

    def __init__(self, separator: bytes) -> None:
        self.separator = Buffer(separator)
        self.spacing = 1

    @cfunc
    @nogil
    @exceptval(-1)
    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        text, items = units.text, units.items
        separator, separator_length = self.separator.data, self.separator.size
        written = _reserve(target, units.text_bytes + units.count * (separator_length + 1))
        size: isize = 0
        for i in range(units.count):
            unit = items[i]
            copy_short(written + size, text + unit.start, unit.end - unit.start)
            size += unit.end - unit.start
            copy_short(written + size, separator, separator_length)
            size += separator_length * (unit.flags & ENDS_WORD == 0) + 1
            written[size - 1] = SPACE
            ends[i] = size
        target.size = size


@final
@cclass
class MarkWriter(Writer):
    """A word starts with a mark, and a byte can be a unit: `▁low est <0xC3>`.

    It copies from the input, which is already in the CPU's cache, and not from the table.
    """

    def __init__(self) -> None:
        self.spacing = 1

    @cfunc
    @nogil
    @exceptval(-1)
    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        text, items = units.text, units.items
        written = _reserve(target, units.text_bytes + 7 * units.count)
        size: isize = 0
        starts_word: isize = 1
        for i in range(units.count):
            unit = items[i]
            if unit.flags & IS_BYTE:
                write_byte_name(text[unit.start], written + size)
                size += 7
            else:
                memcpy(written + size, b"\xe2\x96\x81", 4)
                size += 3 * starts_word
                copy_short(written + size, text + unit.start, unit.end - unit.start)
                size += unit.end - unit.start + 1
            written[size - 1] = SPACE
            ends[i] = size
            starts_word = unit.flags & ENDS_WORD
        target.size = size


@final
@cclass
class PieceWriter(Writer):
    """For learning raw codes: a piece that does not start its word has a space in front."""

    def __init__(self) -> None:
        self.spacing = 1

    @cfunc
    @nogil
    @exceptval(-1)
    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        written = _reserve(target, units.text_bytes + 2 * units.count)
        size: isize = 0
        for i in range(units.count):
            unit = units.items[i]
            written[size] = SPACE
            size += i > 0 and units.items[i - 1].flags & ENDS_WORD == 0
            copy_short(written + size, units.text + unit.start, unit.end - unit.start)
            size += unit.end - unit.start + 1
            written[size - 1] = SPACE
            ends[i] = size
        target.size = size


@final
@cclass
class NameWriter(Writer):
    """A numbered unit is its string: a name such as `Ġlow`, or a decimal id."""

    strings: Strings
    unknowns: Alphabet | None

    def __init__(self, strings: Strings, unknowns: Alphabet | None = None) -> None:
        """With an alphabet for them, `unknowns` keep their own text, as SentencePiece's do."""
        self.spacing = 1
        self.strings = strings
        self.unknowns = unknowns

    @cfunc
    @nogil
    @exceptval(-1)
    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        names, text, items = self.strings.slices, self.strings.text.data, units.items
        as_text: u32 = UNKNOWN * (self.unknowns is not None)
        size: isize = 6 * units.text_bytes if as_text else 0
        for i in range(units.count):
            size += names[items[i].symbol].length + 1
        written = _reserve(target, size)
        size = 0
        for i in range(units.count):
            if unlikely(items[i].flags & as_text != 0):
                size = self._write_unknown(units.text, items[i], written + size) - written
            else:
                name = names[items[i].symbol]
                copy_short(written + size, text + name.start, name.length + 1)
                size += name.length + (name.length > 0)
            ends[i] = size
        target.size = size

    @cfunc
    @nogil
    @exceptval(check=False)
    def _write_unknown(self, text: pointer[u8], unit: Span, target: pointer[u8]) -> pointer[u8]:
        for i in range(unit.start, unit.end):
            if text[i] in (LF, CR):
                target = write_byte_name(text[i], target)
            elif self.unknowns is not None:
                target = self.unknowns.write_name(text + i, 1, target)
        target[0] = SPACE
        return target + 1


@final
@cclass
class DecimalWriter(Writer):
    """It is a NameWriter for ids of up to seven digits, each of which is one load and one store."""

    numbers: Buffer  # by unit: the digits and a space in eight bytes, and zeros after them

    def __init__(self, strings: Strings) -> None:
        self.spacing = 1
        self.numbers = Buffer()
        numbers = cast(pointer[u64], self.numbers.reserve(8 * strings.count))
        for unit in range(strings.count):
            digits = strings.slices[unit]
            if digits.length:
                mask: u64 = UINT64_MAX >> 8 * (7 - digits.length)
                numbers[unit] = load64(strings.text.data + digits.start) & mask

    @cfunc
    @nogil
    @exceptval(-1)
    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        numbers, items = cast(pointer[u64], self.numbers.data), units.items
        written = _reserve(target, 8 * units.count)
        size: isize = 0
        for i in range(units.count):
            number = numbers[items[i].symbol]
            memcpy(written + size, address(number), 8)
            size += (highest_bit(number | 1) + 3) >> 3  # the highest bit is the space's
            ends[i] = size
        target.size = size


@final
@cclass
class IdWriter(Writer):
    """A numbered unit is its id, as a 32-bit number."""

    ids: Buffer

    def __init__(self, table: UnitTable) -> None:
        self.spacing = 0
        self.ids = Buffer()
        ids = cast(pointer[u32], self.ids.reserve(4 * table.count))
        for unit in range(table.count):
            ids[unit] = table.units[unit].id

    @cfunc
    @nogil
    @exceptval(-1)
    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        ids, items = cast(pointer[u32], self.ids.data), units.items
        written = cast(pointer[u32], _reserve(target, 4 * units.count))
        count: isize = 0
        for i in range(units.count):
            written[count] = ids[items[i].symbol]
            count += items[i].symbol != NO_UNIT
            ends[i] = 4 * count
        target.size = 4 * count


@final
@cclass
class ZeroWriter(Writer):
    """Each unit is a 32-bit zero, so that units without ids can be counted as ids are."""

    @cfunc
    @nogil
    @exceptval(-1)
    def write(self, units: Spans, target: Buffer, ends: pointer[u32]) -> fallible:
        written = cast(pointer[u32], _reserve(target, 4 * units.count))
        for i in range(units.count):
            written[i], ends[i] = 0, 4 * (i + 1)
        target.size = 4 * units.count


@cfunc
@nogil
def _reserve(target: Buffer, size: isize) -> pointer[u8]:
    if size > UINT32_MAX:
        raise BpeError("one segmented word would take more than the limit of 4 GiB")
    return target.reserve(size)
