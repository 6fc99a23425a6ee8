"""Segmenting Python strings into ids, as lists or as flat memory."""

from __future__ import annotations

from typing import Any

import cython
from cython import NULL, address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    CR,
    END_OF_DOCUMENT,
    LF,
    OUTPUTS_AHEAD,
    SPACE,
    TAB,
    Batch,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    PyObject_GC_UnTrack,
    copy_short,
    fallible,
    isize,
    prefetch,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import after_boms
from cython.cimports.bpe_cli.kernels.rewrite.chain import Chain
from cython.cimports.bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner
from cython.cimports.cpython.list import PyList_New, PyList_SetItem
from cython.cimports.cpython.ref import Py_INCREF
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8String
from cython.cimports.libc.string import memchr

from bpe_cli.errors import BpeError, quoted
from bpe_cli.kernels.scan.lines import LONGEST_LINE


@final
@cclass
class ListMaker:
    """Making lists takes longer than segmenting, so they all share one object for each id."""

    numbers: list[int]
    addresses: Buffer  # of those, since the stable ABI has no quick way into a list

    def __init__(self, count: isize) -> None:
        self.numbers = list(range(count))
        self.addresses = Buffer()
        for number in self.numbers:
            held = cast(pointer[cython.void], number)
            self.addresses.append(cast(pointer[u8], address(held)), cython.sizeof(held))

    @cfunc
    def list_of(self, ids: pointer[u32], count: isize) -> list[int]:
        addresses = cast(pointer[pointer[cython.void]], self.addresses.data)
        shared: isize = self.addresses.size // cython.sizeof(addresses[0])
        for i in range(count):
            prefetch(addresses[ids[i] if ids[i] < shared else 0])
        listed = PyList_New(count)
        for i in range(count):
            number: object = cast(object, addresses[ids[i]]) if ids[i] < shared else ids[i]
            Py_INCREF(number)  # which the list takes over
            PyList_SetItem(listed, i, number)
        # Numbers form no cycles, and the collector would walk through them again and again.
        PyObject_GC_UnTrack(cast(pointer[cython.void], listed))
        return listed


@final
@cclass
class IdLines:
    """32-bit ids, and 64-bit offsets: line i is the ids from offset i up to offset i + 1."""

    ids = cython.declare(Buffer, visibility="readonly")
    offsets = cython.declare(Buffer, visibility="readonly")

    def __init__(self) -> None:
        self.ids = Buffer()
        self.offsets = Buffer(bytes(8))

    def extend(self, more: IdLines) -> None:
        first: isize = self.offsets.size // 8
        with nogil:
            self.offsets.append(more.offsets.data + 8, more.offsets.size - 8)
            for line in range(first, self.offsets.size // 8):
                cast(pointer[u64], self.offsets.data)[line] += self.ids.size // 4
            self.ids.append(more.ids.data, more.ids.size)

    def joined(self, step: isize, between: bytes) -> IdLines:
        """Make one line of every `step` lines, with the ids of `between` at the joints."""
        offsets, joined = cast(pointer[isize], self.offsets.data), IdLines()
        for line in range(self.offsets.size // 8 - 1):
            if line % step:
                joined.ids.append(cast(pointer[u8], between), len(between))
            start = self.ids.data + 4 * offsets[line]
            joined.ids.append(start, 4 * (offsets[line + 1] - offsets[line]))
            if line % step == step - 1:
                end: u64 = joined.ids.size // 4
                joined.offsets.append(cast(pointer[u8], address(end)), 8)
        return joined

    def as_lists(self, lists: ListMaker) -> list[list[int]]:
        ids, offsets = cast(pointer[u32], self.ids.data), cast(pointer[isize], self.offsets.data)
        return [
            lists.list_of(ids + offsets[line], offsets[line + 1] - offsets[line])
            for line in range(self.offsets.size // 8 - 1)
        ]


@final
@cclass
class RecordMaker:
    """Puts Python strings into a block, each as one record."""

    record_end: u8
    keeps_spaces: cython.bint

    def __init__(self, documents: bool, keeps_spaces: bool) -> None:
        """A text is taken as it is if the model `keeps_spaces`, and the records are `documents`."""
        self.record_end = END_OF_DOCUMENT if documents else LF
        self.keeps_spaces = keeps_spaces

    def take(self, texts: list[Any], first: isize, enough_bytes: isize) -> tuple[Buffer, int]:
        """Return the texts from `first` on, until there is enough, and how many were taken."""
        block = Buffer()
        block.reserve(enough_bytes if len(texts) - first > 1000 else 0)
        taken: isize = 0
        while first + taken < len(texts) and block.size < enough_bytes:
            self.append(block, texts[first + taken])
            taken += 1
        return block, taken

    @cfunc
    def append(self, block: Buffer, text: object) -> fallible:
        """Otherwise, a text of one line is read as that line of a file would be."""
        if not isinstance(text, str):
            raise TypeError(f"expected a str, not {type(text).__name__}")
        encoded: bytes = PyUnicode_AsUTF8String(text)
        length: isize = len(encoded)
        if length > LONGEST_LINE:
            raise BpeError(f"the text is longer than the limit of {LONGEST_LINE >> 20} MiB")
        data = cast(pointer[u8], encoded)
        is_line: cython.bint = self.record_end == LF or not self.keeps_spaces
        if is_line and length and memchr(data, LF, length - 1) != NULL:
            if self.record_end == LF:
                raise BpeError(f"{quoted(encoded)} has several lines; give each on its own")
            is_line = False
        start: isize = after_boms(data, 0, length) if is_line and data[0] == 0xEF else 0
        length -= is_line and length > 0 and data[length - 1] == LF
        block.append(data + start, length + 1 - start)  # bytes objects end in a spare NUL
        record = block.data + block.size - (length + 1 - start)
        for i in range(length - start if is_line and self.record_end != LF else 0):
            record[i] = SPACE if (record[i] == TAB) | (record[i] == CR) else record[i]
        block.data[block.size - 1] = self.record_end


@final
@cclass
class IdSegmenter(Segmenter):
    """For one thread. Its chain writes binary ids, and of the gaps it notes only the line ends."""

    line_end: pointer[u64]  # where the next offset goes
    cache: Cache | None
    single: IdLines

    def __init__(
        self,
        scanner: Scanner,
        chain: Chain,
        normalizing: Any,
        has_added_tokens: bool,
        cache: Cache | None,
    ) -> None:
        Segmenter.__init__(self, scanner, chain, normalizing, has_added_tokens)
        self.cache = cache
        self.single = IdLines()

    def encode_text(self, text: object, records: RecordMaker, lists: ListMaker) -> list[int]:
        self.line.size = 0
        records.append(self.line, text)
        self._expect_lines(1, self.single)
        ids = self.single.ids
        self.run(self.line, ids, self.cache, self.line.size < 1 << 12)
        return lists.list_of(cast(pointer[u32], ids.data), ids.size // 4)

    def encode_lines(self, lines: Buffer, count: isize, encoded: IdLines | None = None) -> IdLines:
        """Encode a block of `count` records. Reusing `encoded` spares fresh memory."""
        encoded = IdLines() if encoded is None else encoded
        self._expect_lines(count, encoded)
        self.run(lines, encoded.ids, self.cache, False)
        cast(pointer[u64], encoded.offsets.data)[count] = encoded.ids.size // 4  # if it had no end
        return encoded

    @cfunc
    def _expect_lines(self, count: isize, encoded: IdLines) -> fallible:
        self.line_end = cast(pointer[u64], encoded.offsets.reserve(8 * (count + 2))) + 1
        encoded.offsets.size = 8 * (count + 1)

    @cfunc
    @nogil
    @exceptval(check=False)
    def assemble(self, batch: pointer[Batch], copied: isize, target: Buffer) -> cython.void:
        text, written = batch.text, self.chain.written.data
        bounds = cast(pointer[u32], self.miss_bounds.data)
        line_end: pointer[u64] = self.line_end
        end_byte: u8 = self.scanner.record_end
        ids, position = target.data, target.data + target.size
        for i in range(batch.count):
            prefetch(cast(pointer[u8], batch.entries[i + OUTPUTS_AHEAD]) + 16)
            if self.short_words is not None:
                copied = self.short_words.gap_starts[i]
            start, earlier_line_end = position, line_end
            for offset in range(copied, batch.starts[i]):
                line_end[0] = (position - ids) >> 2
                line_end += text[offset] == end_byte
            copied = batch.ends[i]

            entry = batch.entries[i]
            if entry != NULL:
                output: pointer[u8] = entry.text + entry.length
                length: isize = cast(u32, entry.value)
            else:
                output, length = written + bounds[0], bounds[1] - bounds[0]
                bounds += 1
            copy_short(position, output, length)
            position += length
            if self.short_words is not None:  # A hit could not tell of the line end in its gap.
                kept = start if line_end == earlier_line_end else NULL
                position = self.short_words.splice(i, kept, position)
        self.line_end, target.size = line_end, position - ids

    @cfunc
    @nogil
    @exceptval(-1)
    def finish(self, block: Buffer, copied: isize, target: Buffer) -> fallible:
        for position in range(copied, block.size):
            self.line_end[0] = target.size // 4
            self.line_end += block.data[position] == self.scanner.record_end
