"""Making blocks of documents, from JSON Lines or from an Arrow array of strings.

A document may hold line ends, so each one ends in the byte END_OF_DOCUMENT. UTF-8 never holds that
byte, and a document that does is refused here. The rest of its UTF-8 is checked word by word later.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.json_strings import unescape
from cython.cimports.bpe_cli.kernels.base.layouts import CR, END_OF_DOCUMENT, LF, SPACE, TAB
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.scan.lines import find_byte
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.libc.string import memchr

from bpe_cli.errors import TextError
from bpe_cli.kernels.base.utf8 import INVALID

# The contents of a JSON string, between its quotes, and the offset of the line that holds it.
Escaped: Any = cython.struct(text=pointer[u8], length=isize, line=isize)

QUOTE = declare(cython.const[u8], 0x22)


def count_json_records(block: Buffer) -> int:
    """The number of lines that are not blank."""
    count: isize = 0
    with nogil:
        start = _after_blanks(block, 0)
        while start < block.size:
            count += 1
            start = _after_blanks(block, find_byte(block.data, LF, start, block.size))
    return count


@cfunc
@nogil
@exceptval(check=False)
def _after_blanks(block: Buffer, position: isize) -> isize:
    while position < block.size and block.data[position] in (LF, SPACE, CR, TAB):
        position += 1
    return position


@final
@cclass
class FieldPicker:
    """Takes one string out of each line of JSON Lines. It is for one thread.

    msgspec checks a block's lines and finds the strings without copying them, which needs the GIL.
    Their escapes are then undone here, which does not.
    """

    parse_block: Callable[[memoryview], list[Any]]
    parse_line: Callable[[bytes], bytes]
    strings: Buffer

    def __init__(
        self, parse_block: Callable[[memoryview], list[Any]], parse_line: Callable[[bytes], bytes]
    ) -> None:
        """`parse_block` gives an object for each JSON value, whose `value` is the field's JSON.

        Where that fails, `parse_line` gives each line's string as JSON, or raises a TextError.
        """
        self.parse_block = parse_block
        self.parse_line = parse_line
        self.strings = Buffer()

    def take(self, block: Buffer, documents: Buffer) -> None:
        """Replace `documents` with the block's."""
        with nogil:
            are_objects = self._find_lines(block)
        # These objects own the memory that the strings are in.
        _owners = (are_objects and self._parse_at_once(block)) or self._parse_each_line(block)
        with nogil:
            self._unescape_strings(documents)

    def start_of(self, document: isize) -> int:
        """The offset in the block of the line that held a document."""
        return cast(int, cast(pointer[Escaped], self.strings.data)[document].line)

    @cfunc
    @nogil
    @exceptval(-1)
    def _find_lines(self, block: Buffer) -> cython.int:
        """List the lines that are not blank, and return whether each is between braces.

        Within a JSON value, no `{` follows a `}`. So no value then runs on into the next line.
        """
        are_objects: cython.int = True
        self.strings.size = 0
        start = _after_blanks(block, 0)
        while start < block.size:
            end: isize = find_byte(block.data, LF, start, block.size)
            while block.data[end - 1] in (SPACE, CR, TAB):
                end -= 1
            are_objects &= block.data[start] == ord("{") and block.data[end - 1] == ord("}")
            line = Escaped(text=block.data + start, length=end - start, line=start)
            self.strings.append(cast(pointer[u8], address(line)), cython.sizeof(Escaped))
            start = _after_blanks(block, end)
        return are_objects

    @cfunc
    def _parse_at_once(self, block: Buffer) -> list[Any] | None:
        strings = cast(pointer[Escaped], self.strings.data)
        count: isize = self.strings.size // cython.sizeof(Escaped)
        try:
            records = self.parse_block(block.view(0, block.size))
        except (ValueError, RecursionError):
            return None
        if len(records) != count:
            return None
        window = declare(cython.Py_buffer)
        for i in range(count):
            PyObject_GetBuffer(records[i].value, address(window), PyBUF_SIMPLE)
            strings[i].text, strings[i].length = cast(pointer[u8], window.buf) + 1, window.len - 2
            PyBuffer_Release(address(window))
            if strings[i].text[-1] != QUOTE:
                return None
        return records

    @cfunc
    def _parse_each_line(self, block: Buffer) -> list[Buffer]:
        strings = cast(pointer[Escaped], self.strings.data)
        copies = []
        for i in range(self.strings.size // cython.sizeof(Escaped)):
            start: isize = strings[i].line
            end: isize = find_byte(block.data, LF, start, block.size)
            try:
                copy: Buffer = Buffer(self.parse_line(block.data[start:end]))
            except TextError as error:
                error.offset = start
                raise
            copies.append(copy)
            strings[i].text, strings[i].length = copy.data + 1, copy.size - 2
        return copies

    @cfunc
    @nogil
    @exceptval(-1)
    def _unescape_strings(self, documents: Buffer) -> fallible:
        strings = cast(pointer[Escaped], self.strings.data)
        documents.size = 0
        for i in range(self.strings.size // cython.sizeof(Escaped)):
            if memchr(strings[i].text, END_OF_DOCUMENT, strings[i].length) != NULL:
                raise TextError(INVALID, strings[i].line)
            target: pointer[u8] = (
                documents.reserve(documents.size + strings[i].length + 1) + documents.size
            )
            target = unescape(strings[i].text, strings[i].length, target)
            target[0] = END_OF_DOCUMENT
            documents.size = target + 1 - documents.data


def take_strings(
    offsets: Buffer, strings: Buffer, first: isize, enough_bytes: isize, documents: Buffer
) -> int:
    """Fill `documents` from an Arrow array with 64-bit offsets, from row `first` on.

    It stops once it has enough, or before a string that holds END_OF_DOCUMENT, and returns the
    number of rows that it took.
    """
    bounds = cast(pointer[u64], offsets.data)
    row: isize = first
    documents.size = 0
    with nogil:
        while row < offsets.size // 8 - 1 and documents.size < enough_bytes:
            text = strings.data + bounds[row]
            length: isize = bounds[row + 1] - bounds[row]
            if memchr(text, END_OF_DOCUMENT, length) != NULL:
                break
            documents.append(text, length + 1)
            documents.data[documents.size - 1] = END_OF_DOCUMENT
            row += 1
    return row - first


def documents_as_lines(documents: Buffer, lines: Buffer) -> None:
    """Replace `lines` with the same bytes, but with an LF at the end of each document."""
    source, target = documents.data, lines.reserve(documents.size)
    size: isize = documents.size
    with nogil:
        for i in range(size):  # compilers make this a vector loop
            target[i] = LF if source[i] == END_OF_DOCUMENT else source[i]
    lines.size = size
