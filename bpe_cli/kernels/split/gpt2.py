r"""GPT-2's splitting pattern, as a scanner and a cutter that need no GIL:

    's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+

A space before anything but whitespace always starts a match. The scanner cuts lines there, into
chunks such as " world," that recur like words; the cutter finds the matches within a chunk. The
`regex` package says which class a character is in, the first time that it is seen.
"""

import cython
import regex
from cython import cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import BATCH_BYTES, CR, LF, SPACE, Batch
from cython.cimports.bpe_cli.kernels.base.machine import (
    EACH_BYTE,
    fallible,
    isize,
    load64,
    load_shared_byte,
    lowest_bit,
    store_shared_byte,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length, code_point
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans, add_piece

# Classes are numbered like these groups, and 0 is a character that has not been seen.
CLASS_PATTERN = regex.compile(r"(\p{White_Space})|(\p{L})|(\p{N})|(.)", regex.DOTALL)
WHITESPACE = declare(cython.const[u8], 1)
CLASSES = declare(cython.uchar[0x200000])


@cfunc
def _classify(character: u32) -> fallible:
    # Invalid UTF-8 can decode to more than any character; it is refused after the scan.
    match = CLASS_PATTERN.match(chr(min(character, 0x10FFFF)), concurrent=False)
    assert match and match.lastindex
    store_shared_byte(CLASSES + character, match.lastindex)


@cfunc
@cython.inline
@nogil
def _class_at(text: pointer[u8]) -> isize:
    character: u32 = text[0] if text[0] < 0x80 else code_point(text)
    while (kind := load_shared_byte(CLASSES + character)) == 0:
        with cython.gil:
            _classify(character)
    return kind


@final
@cclass
class ChunkScanner(Scanner):
    """Its "words" are chunks, and only line ends lie between them."""

    @cfunc
    @nogil
    @exceptval(-1)
    def scan(self, text: pointer[u8], start: isize, size: isize, batch: pointer[Batch]) -> isize:
        stop: isize = min(start + BATCH_BYTES, size)
        count: isize = 0
        while start < stop:
            if _ends_line(text, start, size):
                start += 1
            else:
                batch.starts[count] = start
                start = _chunk_end(text, start + 1, size)
                batch.ends[count] = start
                count += 1
        batch.text = text
        batch.count = count
        return start


@cfunc
@nogil
@exceptval(check=False)
def _ends_line(text: pointer[u8], position: isize, size: isize) -> cython.bint:
    return text[position] == LF or (
        text[position] == CR and position + 1 < size and text[position + 1] == LF
    )


@cfunc
@nogil
def _chunk_end(text: pointer[u8], position: isize, size: isize) -> isize:
    while position < size:
        eight = load64(text + position)
        # The lowest bit of this is in the first byte that is a space or less.
        low: u64 = (eight - (SPACE + 1) * EACH_BYTE) & ~eight & 0x80 * EACH_BYTE
        if low == 0:
            position += 8
            continue
        position += lowest_bit(low) >> 3
        if text[position] == SPACE:
            if position + 1 < size and _class_at(text + position + 1) != WHITESPACE:
                break
        elif _ends_line(text, position, size):
            break
        position += 1
    return min(position, size)


@final
@cclass
class ChunkCutter(Cutter):
    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        pieces = spans.spare(spans.text_bytes)
        piece = pieces
        for i in range(spans.count):
            chunk = spans.items + i
            start: isize = chunk.start
            while start < chunk.end:
                end = _match_end(spans.text, start, chunk.end)
                piece = add_piece(piece, chunk, start, end, False)
                start = end
        spans.replace(pieces, piece - pieces)


@cfunc
@nogil
def _match_end(text: pointer[u8], start: isize, end: isize) -> isize:
    if text[start] == ord("'"):
        length = _contraction_length(text + start + 1, end - start - 1)
        if length:
            return start + 1 + length
    if text[start] == SPACE and start + 1 < end and _class_at(text + start + 1) != WHITESPACE:
        start += 1

    kind = _class_at(text + start)
    position = last = start
    while position < end and _class_at(text + position) == kind:
        last = position
        position += 1 if text[position] < 0x80 else character_length(text[position])
    # Whitespace before more text gives up its last character, unless that is all it has.
    return last if kind == WHITESPACE and position < end and last > start else position


@cfunc
@nogil
@exceptval(check=False)
def _contraction_length(text: pointer[u8], available: isize) -> isize:
    if available >= 1 and text[0] in b"stmd":
        return 1
    if available >= 2 and (
        (text[0] in b"rv" and text[1] == ord("e")) or (text[0] == text[1] == ord("l"))
    ):
        return 2
    return 0
