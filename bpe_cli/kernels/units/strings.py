"""A string for each unit of a table: how it is written, its id, or the text that it stands for.

    name      written   text
    lo        lo@@      "lo"
    low</w>   low       "low"
    ▁low      ▁low      " low"
    Ġlow      Ġlow      " low"
    <0x41>    <0x41>    "A"

Where a mark ends words, a unit such as `a</w>@@` would have the name of the word `a`. Its name has
a space at the end instead. And `a@@</w>`, which `apply` never leaves whole, keeps its mark.
"""

from collections.abc import Iterable

import cython
from cython import cast, cclass, cfunc, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ADDED,
    BYTE,
    BYTE_SYMBOLS,
    CONTROL,
    CR,
    FOREIGN,
    LF,
    NO_ID,
    NORMAL,
    SPACE,
    Slice,
    Text,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    copy_short,
    fallible,
    isize,
    load64,
    u8,
    u32,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length, code_point
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.units.table import UnitTable
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8String
from cython.cimports.libc.stdint import UINT32_MAX
from cython.cimports.libc.string import memcmp, memcpy

from bpe_cli.errors import BpeError


@final
@cclass
class Strings:
    """A space follows each string, which a writer can copy with it. NO_UNIT has an empty one."""

    slices: pointer[Slice]

    def __init__(self, count: isize) -> None:
        self.text = Buffer()
        self.memory = Buffer()
        self.slices = cast(pointer[Slice], self.memory.reserve(count * cython.sizeof(Slice)))
        self.text.reserve(8 * count)
        self.count = 1

    def room(self, length: isize) -> pointer[u8]:
        """Return where to write the next string, which is at most so long."""
        if self.text.size + length >= UINT32_MAX:
            raise BpeError("the units take more than the limit of 4 GiB")
        return self.text.reserve(self.text.size + length + 1) + self.text.size

    def finish(self, end: pointer[u8]) -> fallible:
        start: isize = self.text.size
        self.slices[self.count] = Slice(start=start, length=end - self.text.data - start)
        self.count += 1
        end[0] = SPACE
        self.text.size = end + 1 - self.text.data

    def replace(self, unit: u32, string: bytes) -> None:
        self.slices[unit] = Slice(start=self.text.size, length=len(string))
        self.text.append(cast(pointer[u8], string), len(string))
        self.text.append(cast(pointer[u8], b" "), 1)

    def listed(self) -> list[bytes]:
        """List the strings of the units from 1 on."""
        text, slices = self.text.data, self.slices
        return [
            text[slices[unit].start : slices[unit].start + slices[unit].length]
            for unit in range(1, self.count)
        ]


def written_names(table: UnitTable, alphabet: Alphabet, separator: bytes) -> Strings:
    """Spell each unit as `apply` writes it. None holds a space or a line end."""
    strings, suffix = Strings(table.count), Buffer(separator)
    for unit in range(1, table.count):
        name, kind = table.name(unit), table.units[unit].kind
        target = strings.room(6 * name.length + suffix.size)
        if alphabet.ends_words and kind < BYTE:
            length = _without_mark(table, unit)
            if table.units[unit].ends_word and _ends_in(name.data, length, suffix):
                length = name.length
            copy_short(target, name.data, length)
            copy_short(target + length, suffix.data, suffix.size)
            target += length + (0 if table.units[unit].ends_word else suffix.size)
        elif alphabet.bytewise and kind in (CONTROL, ADDED):  # their names are plain text
            target = alphabet.write_name(name.data, name.length, target)
        else:
            for i in range(name.length):
                if name.data[i] in (SPACE, LF, CR):
                    target = write_byte_name(name.data[i], target)
                else:
                    target[0] = name.data[i]
                    target += 1
        strings.finish(target)
    return strings


def unit_texts(table: UnitTable, alphabet: Alphabet) -> Strings:
    """Give the bytes of text that each unit stands for."""
    strings = Strings(table.count)
    for unit in range(1, table.count):
        name, kind = table.name(unit), table.units[unit].kind
        target = strings.room(name.length)
        end: pointer[u8] = cython.NULL
        if kind == BYTE:
            target[0] = int(name.data[3:5], 16)
            end = target + 1
        elif alphabet.ends_words:
            name.length = _without_mark(table, unit) if kind < BYTE else name.length
        elif kind != CONTROL and not (kind == ADDED and alphabet.bytewise):
            end = write_text(name.data, name.length, alphabet, target)
        if not end:
            memcpy(target, name.data, name.length)
            end = target + name.length
        strings.finish(end)
    return strings


def decimal_ids(table: UnitTable) -> Strings:
    strings = Strings(table.count)
    for unit in range(1, table.count):
        target, number = strings.room(10), table.units[unit].id
        length: isize = number != NO_ID
        rest: cython.int = number
        while rest >= 10:
            rest //= 10
            length += 1
        for i in range(length - 1, -1, -1):
            target[i] = ord("0") + number % 10
            number //= 10
        strings.finish(target + length)
    return strings


def write_text(
    name: pointer[u8], length: isize, alphabet: Alphabet, target: pointer[u8]
) -> pointer[u8]:
    """Write what a name stands for, and return its end; or NULL if it cannot be one of bytes."""
    end = name + length
    while name < end:
        if alphabet.bytewise:
            character = code_point(name)
            if character >= BYTE_SYMBOLS or alphabet.byte_of[character] < 0:
                return cython.NULL
            target[0] = alphabet.byte_of[character]
            name += character_length(name[0])
        else:
            is_mark: cython.bint = load64(name) & 0xFFFFFF == 0x8196E2
            target[0] = SPACE if is_mark else name[0]
            name += 1 + 2 * is_mark
        target += 1
    return target


def write_byte_name(byte: u8, target: pointer[u8]) -> pointer[u8]:
    digits = cast(pointer[u8], b"0123456789ABCDEF")
    memcpy(target, b"<0x??>", 6)
    target[3], target[4] = digits[byte >> 4], digits[byte & 15]
    return target + 6


def number_written(
    table: UnitTable, ids: Iterable[tuple[str, int]], alphabet: Alphabet, separator: bytes
) -> None:
    """Give ids to units by their written names.

    With a mark at the end of words, any name is a unit that text can become. Otherwise the table
    already has all of those, and a new name is only there to be decoded.
    """
    name, suffix = Buffer(), Buffer(separator)
    number: cython.int
    for written, number in ids:
        name.load(PyUnicode_AsUTF8String(written))
        length: isize = name.size
        if length == 0:
            continue
        if not alphabet.ends_words:
            unit = table.find(name.data, length) or table.intern(name.data, length, FOREIGN)
            table.units[unit].id = number
            continue
        if _ends_in(name.data, length, alphabet.mark) and _ends_in(name.data, length - 4, suffix):
            unit = table.intern(name.data, length, NORMAL)
            table.units[unit].id = number
            continue
        inner: isize = length - suffix.size
        goes_on = suffix.size == 0 or _ends_in(name.data, length, suffix)
        for ends_word in range(not goes_on, 1 + (not goes_on or suffix.size == 0)):
            name.size = length if ends_word else inner
            alphabet.mark_name(name, ends_word)
            unit = table.intern(name.data, name.size, NORMAL)
            table.units[unit].id = number


@cfunc
def _ends_in(text: pointer[u8], length: isize, ending: Buffer) -> cython.bint:
    """Whether the text has this ending, which is not empty, and something before it."""
    start: isize = length - ending.size
    return start > 0 and ending.size > 0 and memcmp(text + start, ending.data, ending.size) == 0


@cfunc
def _without_mark(table: UnitTable, unit: u32) -> isize:
    """Return the length of a name without the mark or the space at its end."""
    name: Text = table.name(unit)
    length: isize = name.length
    return length - (4 if table.units[unit].ends_word else name.data[length - 1] == SPACE)
