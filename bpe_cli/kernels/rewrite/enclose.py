"""Putting a start token and an end token around each line of units."""

from cython import nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import CR, LF, SPACE
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, isize, u8
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.scan.lines import find_byte


def enclose_lines(lines: Buffer, first: Buffer, last: Buffer, target: Buffer) -> None:
    r"""Replace `target` with the lines, each between two tokens. Either token can be empty.

    Spaces and CRs at a line's edges stay outside, so dropping the tokens gives the line back:
    " a b\r\n" becomes " <s> a b </s>\r\n".
    """
    text = lines.data
    line: isize = 0
    target.size = 0
    with nogil:
        while line < lines.size:
            stop = find_byte(text, LF, line, lines.size)
            start, end = line, stop
            while end > start and text[end - 1] in (SPACE, CR):
                end -= 1
            while start < end and text[start] in (SPACE, CR):
                start += 1
            stop = min(stop + 1, lines.size)
            most: isize = stop - line + first.size + last.size + 2
            position: pointer[u8] = target.reserve(target.size + most) + target.size

            copy_short(position, text + line, start - line)
            position += start - line
            copy_short(position, first.data, first.size)
            position[first.size] = SPACE
            position += first.size + (first.size > 0 and start < end)
            copy_short(position, text + start, end - start)
            position += end - start
            position[0] = SPACE
            position += last.size > 0 and (start < end or first.size > 0)
            copy_short(position, last.data, last.size)
            copy_short(position + last.size, text + end, stop - end)
            target.size = position + last.size + stop - end - target.data
            line = stop
