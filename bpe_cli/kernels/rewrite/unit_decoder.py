"""Decoding by the table: each id or unit is replaced by the text that it stands for.

Units are simply put side by side, since they hold their own spaces: `▁low est` is ` lowest`. The
notation may drop the space that starts a record. With separators, a space follows each unit that
ends a word, unless nothing comes after it.
"""

from operator import index
from typing import Any

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    END_OF_DOCUMENT,
    LF,
    NO_UNIT,
    SPACE,
    Batch,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    fallible,
    isize,
    prefetch,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import check_utf8
from cython.cimports.bpe_cli.kernels.rewrite.layouts import (
    HAS_PREFIX,
    LEAVES_START,
    SHORT,
    SILENT,
    SPACE_FOLLOWS,
    WATCHED,
)
from cython.cimports.bpe_cli.kernels.rewrite.lexicon import Lexicon, unit_of
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner
from cython.cimports.bpe_cli.kernels.units.strings import write_text
from cython.cimports.cpython.list import PyList_GetItem
from cython.cimports.cpython.long import PyLong_AsLongLongAndOverflow
from cython.cimports.libc.string import memchr, memcpy

from bpe_cli.errors import BpeError, TextError, quoted


@final
@cclass
class UnitDecoder:
    """For one thread. It remembers whether a record has begun, so a record can come in parts."""

    lexicon: Lexicon
    scanner: Scanner
    source: str
    reads_ids: cython.bint
    is_lenient: cython.bint
    keeps_gaps: cython.bint
    record_end: u8
    hidden: u8  # SILENT, unless controls are to be shown
    met_watched = declare(cython.bint, visibility="readonly")
    is_first: cython.bint
    owes_space: cython.bint
    text: Buffer
    name: Buffer
    units: Buffer
    batch: Batch

    def __init__(
        self,
        lexicon: Lexicon,
        scanner: Scanner,
        source: str,
        *,
        reads_ids: bool,
        is_lenient: bool,
        keeps_gaps: bool,
        documents: bool,
    ) -> None:
        """`source` names the model in messages.

        If it `is_lenient`, a token that is no unit is read as text. If it `keeps_gaps`, spaces
        around a line or a tab stay. With `documents`, each line becomes one.
        """
        self.lexicon, self.scanner, self.source = lexicon, scanner, source
        self.reads_ids, self.is_lenient, self.keeps_gaps = reads_ids, is_lenient, keeps_gaps
        self.record_end = END_OF_DOCUMENT if documents else LF
        self.text, self.name, self.units = Buffer(), Buffer(), Buffer()
        self.hidden, self.is_first = SILENT, True

    def decode(self, block: Buffer, target: Buffer) -> None:
        """Replace `target` with the text of whole lines of units or decimal ids."""
        batch = address(self.batch)
        scanned: isize = 0
        copied: isize = 0
        target.size = 0
        with nogil:
            check_utf8(block.data, 0, block.size)
            while scanned < block.size:
                scanned = self.scanner.scan(block.data, scanned, block.size, batch)
                if self.lexicon.names is not None and not self.reads_ids:
                    self.lexicon.names.find_all(batch)
                for i in range(batch.count):
                    start: isize = batch.starts[i]
                    if unlikely(start != copied + 1 or block.data[copied] != SPACE or copied == 0):
                        self._write_gap(block.data, copied, start, copied == 0, target)
                    self._write_token(i, target)
                    copied = batch.ends[i]
            self._write_gap(block.data, copied, block.size, True, target)
            if self.record_end != LF and block.size and block.data[block.size - 1] != LF:
                target.append(address(self.record_end), 1)
        _repair(target)

    def decode_ids(self, ids: Buffer, offsets: Buffer, target: Buffer) -> None:
        """Do the same for the ids and offsets of IdLines. An error's offset is its record."""
        numbers, bounds = cast(pointer[u32], ids.data), cast(pointer[isize], offsets.data)
        target.size = 0
        with nogil:
            for record in range(offsets.size // 8 - 1):
                self.is_first, self.owes_space = True, False
                for i in range(bounds[record], bounds[record + 1]):
                    unit = unit_of(self.lexicon, numbers[i])
                    if unlikely(unit == NO_UNIT):
                        raise TextError(f"{numbers[i]} is not an id of {self.source}", record)
                    self._write_unit(unit, target)
                target.append(address(self.record_end), 1)
        _repair(target)

    def join(self, tokens: list[Any], goes_on: bool, keep_special: bool) -> bytes:
        """Return the bytes for ids or units, which start a record unless it `goes_on`."""
        self.hidden = 0 if keep_special else SILENT
        if not goes_on:
            self.is_first, self.owes_space = True, False
        self.text.size = 0
        count: isize = len(tokens)
        units = cast(pointer[u32], self.units.reserve(4 * count))
        found: isize = 0
        overflows: cython.int = False  # then `known` is -1, which as a u64 is no id
        # Ids, their units and their spellings each lie apart, so each has a loop of its own.
        for i in range(count):
            prefetch(PyList_GetItem(tokens, i))
        for i in range(count):
            token = tokens[i]
            if unlikely(type(token) is not int):
                self._write_units(units, found, self.text)
                found = 0
                if isinstance(token, str):
                    self._join_name(token)
                    continue
                token = index(token)
                units = cast(pointer[u32], self.units.reserve(4 * count))  # if that call moved it
            known: cython.longlong = PyLong_AsLongLongAndOverflow(token, address(overflows))
            if known >= 0 or overflows:  # a negative one is a label that training ignores
                units[found] = unit_of(self.lexicon, known)
                if units[found] == NO_UNIT:
                    raise BpeError(f"{quoted(str(token))} is not an id of {self.source}")
                prefetch(self.lexicon.spellings + units[found])
                found += 1
        self._write_units(units, found, self.text)
        text = self.text.read()
        if self.text.size + count > 1 << 20:
            self.text, self.units = Buffer(), Buffer()
        return text

    @cfunc
    def _join_name(self, token: str) -> fallible:
        assert self.lexicon.names is not None
        self.name.load(token.encode())
        name, length = self.name.data, self.name.size
        entry = self.lexicon.names.find(name, length) if length else NULL
        if entry != NULL:
            self._write_unit(entry.value, self.text)
        elif not (length and self._write_as_text(name, length, self.text)):
            raise BpeError(f"{quoted(token)} is not a unit of {self.source}")

    @cfunc
    @cython.inline
    @nogil
    @exceptval(-1)
    def _write_token(self, i: isize, target: Buffer) -> fallible:
        token = self.batch.text + self.batch.starts[i]
        length: isize = self.batch.ends[i] - self.batch.starts[i]
        if self.reads_ids:
            unit: u32 = unit_of(self.lexicon, _parse_id(token, length))
        else:
            unit = NO_UNIT if self.batch.entries[i] == NULL else self.batch.entries[i].value
        if unit != NO_UNIT:
            self._write_unit(unit, target)
        elif self.reads_ids or not self._write_as_text(token, length, target):
            with cython.gil:
                self._refuse(token[:length], self.batch.starts[i])

    @cfunc
    def _refuse(self, token: bytes, offset: isize) -> fallible:
        what = "an id" if self.reads_ids else "a unit"
        advice = "" if self.reads_ids or not token.isdigit() else "; for ids, give --ids"
        raise TextError(f"{quoted(token)} is not {what} of {self.source}{advice}", offset)

    @cfunc
    @nogil
    @exceptval(-1)
    def _write_units(self, units: pointer[u32], count: isize, target: Buffer) -> cython.int:
        """Most are short and follow other text. Those are copied with the state in registers."""
        spellings, i = self.lexicon.spellings, cast(isize, 0)
        while i < count:
            self._write_unit(units[i], target)
            i += 1
            position = target.reserve(target.size + 16 * (count - i)) + target.size
            owes_space: u8 = self.owes_space
            stop: isize = i if self.is_first else count
            while i < stop:
                spelling = spellings + units[i]
                if unlikely((spelling.length > SHORT) | (spelling.flags & (SILENT | WATCHED) != 0)):
                    break
                position[0] = SPACE
                memcpy(position + owes_space, spelling, 16)
                position += owes_space + spelling.length
                owes_space = spelling.flags & SPACE_FOLLOWS
                i += 1
            target.size, self.owes_space = position - target.data, owes_space
        return 0

    @cfunc
    @cython.inline
    @nogil
    @exceptval(-1)
    def _write_unit(self, unit: u32, target: Buffer) -> cython.int:
        spelling = self.lexicon.spellings + unit
        flags: u8 = spelling.flags
        if unlikely(flags & (SILENT | WATCHED) != 0):
            self.met_watched |= flags & WATCHED != 0
            if flags & self.hidden:
                return 0
        text: pointer[u8] = spelling.text
        length: isize = spelling.length
        if unlikely(length > SHORT):
            whole = self.lexicon.texts.slices[unit]
            text, length = self.lexicon.texts.text.data + whole.start, whole.length
        if unlikely(target.size + length + 1 > target.capacity):
            target.reserve(target.size + length + 1)
        position = target.data + target.size
        position[0] = SPACE
        position += self.owes_space
        skipped: isize = self.is_first & (flags & HAS_PREFIX != 0)
        memcpy(position, text + skipped, 16)
        if unlikely(length > 16):
            memcpy(position, text + skipped, length - skipped)
        target.size = position + length - skipped - target.data
        self.is_first &= flags & LEAVES_START != 0
        self.owes_space = flags & SPACE_FOLLOWS
        return 0

    @cfunc
    @nogil
    @exceptval(-1)
    def _write_as_text(self, token: pointer[u8], length: isize, target: Buffer) -> cython.int:
        """Return False if the token is to be refused."""
        if not self.is_lenient:
            return False
        position = target.reserve(target.size + length) + target.size
        end = write_text(token, length, self.lexicon.alphabet, position)
        if end == NULL:
            return False
        if self.is_first and self.lexicon.strips_prefix and position[0] == SPACE:
            end = write_text(token + 3, length - 3, self.lexicon.alphabet, position)
        self.lexicon.replace_breaks(position, end)
        target.size = end - target.data
        self.is_first = False
        return True

    @cfunc
    @nogil
    @exceptval(-1)
    def _write_gap(
        self, text: pointer[u8], start: isize, end: isize, is_edge: cython.bint, target: Buffer
    ) -> cython.int:
        """Spaces between two tokens are nothing. Anything else ends a line or a column."""
        is_break: cython.bint = is_edge
        for i in range(start, end):
            is_break |= text[i] != SPACE
        if not is_break:
            return 0
        position: pointer[u8] = target.reserve(target.size + end - start) + target.size
        for i in range(start, end):
            if self.record_end != LF:
                position[0] = END_OF_DOCUMENT
                position += text[i] == LF
            else:
                position[0] = text[i]
                position += self.keeps_gaps or text[i] != SPACE
        target.size = position - target.data
        self.is_first, self.owes_space = True, False
        return 0


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _parse_id(digits: pointer[u8], length: isize) -> u64:
    """Return more than any id for what is not a number."""
    number: u64 = 0
    is_bad: cython.bint = length > 10
    for i in range(min(length, 10)):
        digit: u8 = digits[i] - ord("0")
        is_bad |= digit > 9
        number = 10 * number + digit
    return cast(u64, 1) << 40 if is_bad else number


@cfunc
def _repair(text: Buffer) -> fallible:
    """A model can write any bytes. Those that are not UTF-8 become U+FFFD."""
    start: isize = 0
    try:
        with nogil:
            while start < text.size:
                found = memchr(text.data + start, END_OF_DOCUMENT, text.size - start)
                end: isize = text.size if found == NULL else cast(pointer[u8], found) - text.data
                check_utf8(text.data, start, end)
                start = end + 1
    except TextError:
        records = text.read().split(b"\xff")
        text.load(b"\xff".join([record.decode(errors="replace").encode() for record in records]))
