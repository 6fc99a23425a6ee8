"""What is done to a whole block without finding its words: counting, and dropping marks."""

import cython
from cython import NULL, cast, cfunc, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import END_OF_DOCUMENT, LF
from cython.cimports.bpe_cli.kernels.base.machine import isize, u8
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import after_boms
from cython.cimports.libc.string import memchr, memcmp, memmove

END = bytes([END_OF_DOCUMENT])  # for Python

LONGEST_LINE = 256 << 20
# Units and ids take several times the bytes of their text. Offsets in a block are 32-bit.
LONGEST_SEGMENTED_LINE = 4000 << 20


def count_lines(buffer: Buffer, stop: isize, line_end: u8 = LF) -> int:
    """The number of line ends before `stop`."""
    text = buffer.data
    total: isize = 0
    with nogil:
        for base in range(0, stop, 240):
            lines: u8 = 0  # a byte-sized sum lets the compiler add 16 at a time
            for i in range(base, min(base + 240, stop)):
                lines += text[i] == line_end
            total += lines
    return total


def count_id(buffer: Buffer, digits: bytes) -> int:
    """How often this id occurs in a text of ids and whitespace."""
    text, wanted = buffer.data, cast(pointer[u8], digits)
    length: isize = len(digits)
    first: u8 = wanted[0]
    zero: u8 = ord("0")
    buffer.data[buffer.size] = LF
    total: isize = buffer.size >= length and _is_id(text, wanted, length)
    stop: isize = buffer.size - length + 1
    with nogil:
        for base in range(1, stop, 240):
            alike: u8 = 0  # in length and first digit, which the compiler compares 16 at a time
            for i in range(base, min(base + 240, stop)):
                alike += (text[i - 1] < zero) & (text[i] == first) & (text[i + length] < zero)
            for i in range(base, min(base + 240, stop) if alike else 0):
                total += text[i - 1] < zero and _is_id(text + i, wanted, length)
    return total


@cfunc
@nogil
@exceptval(check=False)
def _is_id(text: pointer[u8], digits: pointer[u8], length: isize) -> cython.bint:
    return text[0] == digits[0] and text[length] < ord("0") and memcmp(text, digits, length) == 0


def drop_boms(buffer: Buffer, on_every_line: bool) -> None:
    """Drop the byte-order marks that start the first line, or any line."""
    text = buffer.data
    every_line: u8 = on_every_line
    kept: isize = 0
    start: isize = 0
    with nogil:
        while start < buffer.size:
            start = after_boms(text, start, buffer.size)
            stop: isize = start if every_line else buffer.size
            # Up to the next line that may start with a mark. Its first byte is rare in most text.
            while stop < buffer.size and (stop == start or text[stop - 1] != LF):
                found = cast(pointer[u8], memchr(text + stop + 1, 0xEF, buffer.size - stop - 1))
                stop = buffer.size if found == NULL else found - text
            if kept != start:
                memmove(text + kept, text + start, stop - start)
            kept += stop - start
            start = stop
    buffer.size = kept
