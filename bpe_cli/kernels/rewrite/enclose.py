"""Putting a start token and an end token around each line of units, and taking them away."""

from cython import cfunc, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import CR, LF, SPACE
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, isize, u8
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.scan.lines import find_byte
from cython.cimports.libc.string import memcmp, memmove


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
            start: isize = _after_margin(text, line, stop)
            end: isize = _before_margin(text, start, stop)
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


def strip_lines(lines: Buffer, first: Buffer, last: Buffer) -> None:
    """Undo `enclose_lines` in place. A line that lacks a token loses nothing for it."""
    text = lines.data
    line: isize = 0
    size: isize = 0
    with nogil:
        while line < lines.size:
            stop = find_byte(text, LF, line, lines.size)
            start: isize = _after_margin(text, line, stop)
            end: isize = _before_margin(text, start, stop)
            stop = min(stop + 1, lines.size)
            memmove(text + size, text + line, start - line)
            size += start - line

            after: isize = start + first.size
            if first.size and after <= end and memcmp(text + start, first.data, first.size) == 0:
                start = after if after == end else after + 1 if text[after] == SPACE else start
            kept: isize = end - last.size
            if last.size and start <= kept and memcmp(text + kept, last.data, last.size) == 0:
                kept = kept if kept == start else kept - 1 if text[kept - 1] == SPACE else end
            else:
                kept = end
            memmove(text + size, text + start, kept - start)
            memmove(text + size + kept - start, text + end, stop - end)
            size += kept - start + stop - end
            line = stop
    lines.size = size


@cfunc
@nogil
@exceptval(check=False)
def _after_margin(text: pointer[u8], start: isize, stop: isize) -> isize:
    """Return where a line's first unit starts. A line without any is all right margin."""
    first: isize = start
    while first < stop and text[first] in (SPACE, CR):
        first += 1
    return start if first == stop else first


@cfunc
@nogil
@exceptval(check=False)
def _before_margin(text: pointer[u8], start: isize, stop: isize) -> isize:
    while stop > start and text[stop - 1] in (SPACE, CR):
        stop -= 1
    return stop
