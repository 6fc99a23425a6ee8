"""What is done to a whole block without finding its words: counting, and dropping marks."""

from cython import NULL, cast, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import END_OF_DOCUMENT, LF
from cython.cimports.bpe_cli.kernels.base.machine import isize, u8
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import after_boms
from cython.cimports.libc.string import memchr, memmove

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
