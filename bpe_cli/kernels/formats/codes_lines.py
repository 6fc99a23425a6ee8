"""Parsing the lines of codes and vocabulary files, a block at a time.

Blank lines, spaces around a line and any kind of line end are accepted. A bad line raises a
TextError that says what was found and what was expected.
"""

import re
from typing import Any

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import CR, LF, SPACE, TAB
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, fallible, isize, u8, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable
from cython.cimports.bpe_cli.kernels.base.utf8 import after_boms, check_utf8
from cython.cimports.bpe_cli.kernels.count.counts import add_count
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.libc.string import memchr, memcmp

from bpe_cli.errors import TextError, quoted

FAIRSEQ_FLAG = declare(cython.p_const_char, b" #fairseq:overwrite")
FAIRSEQ_FLAG_LENGTH = declare(cython.const[isize], 19)

CSV_LINE = rb'[^ \t]+[,;]"?\w+"?'
CSV_ADVICE = "this looks like CSV; put a space or a tab before each count"

Range: Any = cython.struct(start=isize, end=isize)


def parse_merges(block: Buffer, start: isize, with_counts: cython.bint) -> bytes:
    """The merges from `start` on, each as exactly `left right` and LF."""
    text = block.data
    check_utf8(text, start, block.size)
    merges = Buffer()
    target = merges.reserve(block.size + 1)
    line = Range(start=start, end=start)
    count: u64 = 0
    while _next_line(text, block.size, address(line)):
        if with_counts and memchr(text + line.start, CR, line.end - line.start) != NULL:
            continue  # no word holds a CR, so it could never apply
        rest = line
        left = _next_field(text, address(rest))
        right = _next_field(text, address(rest))
        counted = with_counts and _parse_count(
            text, _next_field(text, address(rest)), address(count)
        )
        if right.start == right.end or rest.start < rest.end or counted != with_counts:
            _refuse(text, line, "two symbols and a count" if with_counts else "two symbols")
        target = _copy_field(text, left, SPACE, target)
        target = _copy_field(text, right, LF, target)
    merges.size = target - merges.data
    return merges.read()


def parse_word_counts(block: Buffer, block_offset: u64, counts: WordTable) -> None:
    """Add up lines of `word count`."""
    text = block.data
    line = Range(start=0, end=0)
    word = declare(Range)
    count: u64 = 0
    with nogil:
        check_utf8(text, 0, block.size)
        while _next_line(text, block.size, address(line)):
            if not _split_count(text, line, address(word), address(count)):
                with cython.gil:
                    _refuse_count(text, line, "a word and its count")
            start = after_boms(text, word.start, word.end)
            if start < word.end:  # or else the mark is the word
                word.start = start
            _add(text, word, count, block_offset, counts)


@final
@cclass
class VocabularyParser:
    """Adds the unit of each line that reaches the threshold. Without one, lines need no count.

    A unit can start with U+FEFF, and so can the first line of a file that was appended. Files are
    written most frequent first, so the mark is a letter only on a line that keeps that order.
    """

    units = declare(WordTable, visibility="readonly")
    threshold: int | None
    is_filter: cython.bint
    last_count: u64

    def __init__(self, threshold: int | None, is_filter: bool) -> None:
        """A filter can afford both readings of such a line, since it only allows units."""
        self.units = WordTable()
        self.threshold = threshold
        self.is_filter = is_filter
        self.last_count = UINT64_MAX

    def parse(self, block: Buffer, block_offset: u64) -> None:
        text = block.data
        check_utf8(text, 0, block.size)
        line = Range(start=0, end=0)
        unit = declare(Range)
        count: u64 = 0
        while _next_line(text, block.size, address(line)):
            if not _split_count(text, line, address(unit), address(count)):
                if self.threshold is not None:
                    _refuse_count(text, line, "a unit and its count, to compare with the threshold")
                if _last_blank(text, line) > line.start:
                    _refuse_count(text, line, "a unit and its count, or a unit alone")
                unit, count = line, 0
            if self.threshold is None or count >= self.threshold:
                bare = Range(start=after_boms(text, unit.start, unit.end), end=unit.end)
                as_written = bare.start == unit.start or 0 < count <= self.last_count
                if as_written:
                    _add(text, unit, count, block_offset, self.units)
                if bare.start > unit.start and (self.is_filter or not as_written):
                    _add(text, bare, count, block_offset, self.units)
            self.last_count = count


@cfunc
@nogil
def _add(
    text: pointer[u8], word: Range, count: u64, block_offset: u64, counts: WordTable
) -> fallible:
    while word.end > word.start and text[word.end - 1] == CR:
        word.end -= 1
    if word.start < word.end:
        entry = counts.add(text + word.start, word.end - word.start)
        add_count(entry, count, block_offset + word.start)


@cfunc
def _refuse(text: pointer[u8], line: Range, expected: str) -> fallible:
    found = quoted(cast(bytes, text[line.start : line.end]))
    raise TextError(f"found {found}, expected {expected}", line.start)


@cfunc
def _refuse_count(text: pointer[u8], line: Range, expected: str) -> fallible:
    found = cast(bytes, text[line.start : line.end])
    if len(found.split()) > 2:
        expected += "; this line has more than two columns"
    elif re.fullmatch(CSV_LINE, found):
        expected += f"; {CSV_ADVICE}"
    _refuse(text, line, expected)


@cfunc
@nogil
@exceptval(check=False)
def _next_line(text: pointer[u8], size: isize, line: pointer[Range]) -> cython.bint:
    """Move on to the next line that is not blank, without the spaces around it."""
    start: isize = line.end
    while start < size and (text[start] == SPACE or _ends_line(text, start, size)):
        start += 1
    end = start
    while end < size and not _ends_line(text, end, size):
        end += 1
    while end > start and text[end - 1] == SPACE:
        end -= 1
    line.start, line.end = start, end
    return start < end


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _ends_line(text: pointer[u8], position: isize, size: isize) -> cython.bint:
    """fastBPE takes the CR of CRLF text for a letter, and writes it before `</w>` or a count."""
    if text[position] != CR:
        return text[position] == LF
    following, left = text + position + 1, size - position - 1
    if left >= 4 and memcmp(following, b"</w> ", 5) == 0:
        return False
    return not (left >= 2 and following[0] == SPACE and ord("0") <= following[1] <= ord("9"))


@cfunc
@nogil
@exceptval(check=False)
def _next_field(text: pointer[u8], rest: pointer[Range]) -> Range:
    """Take the text up to the next space off the front of `rest`."""
    field = Range(start=rest.start, end=rest.start)
    while field.end < rest.end and text[field.end] != SPACE:
        field.end += 1
    rest.start = field.end
    while rest.start < rest.end and text[rest.start] == SPACE:
        rest.start += 1
    return field


@cfunc
@nogil
@exceptval(check=False)
def _copy_field(text: pointer[u8], field: Range, ending: u8, target: pointer[u8]) -> pointer[u8]:
    length: isize = field.end - field.start
    copy_short(target, text + field.start, length)
    target[length] = ending
    return target + length + 1


@cfunc
@nogil
@exceptval(check=False)
def _last_blank(text: pointer[u8], line: Range) -> isize:
    """The offset of the line's last space or tab, or its start if it has none."""
    position: isize = line.end - 1
    while position > line.start and text[position] not in (SPACE, TAB):
        position -= 1
    return position


@cfunc
@nogil
@exceptval(check=False)
def _split_count(
    text: pointer[u8], line: Range, word: pointer[Range], count: pointer[u64]
) -> cython.bint:
    """Whether the line is a word, a space or tab, and a count.

    A word can hold a tab, as subword-nmt's can, unless tabs are what parts the columns.
    """
    flag_start = line.end - FAIRSEQ_FLAG_LENGTH
    if (
        flag_start > line.start
        and memcmp(text + flag_start, FAIRSEQ_FLAG, FAIRSEQ_FLAG_LENGTH) == 0
    ):
        line.end = flag_start
    blank = _last_blank(text, line)
    rest = Range(start=line.start, end=blank)
    word[0] = _next_field(text, address(rest))
    return (
        word.start < word.end
        and rest.start == rest.end
        and (text[blank] == SPACE or memchr(text + word.start, TAB, word.end - word.start) == NULL)
        and _parse_count(text, Range(start=blank + 1, end=line.end), count)
    )


@cfunc
@nogil
@exceptval(check=False)
def _parse_count(text: pointer[u8], digits: Range, count: pointer[u64]) -> cython.bint:
    """Whether this is a decimal number that fits in 64 bits."""
    count[0] = 0
    for i in range(digits.start, digits.end):
        digit: u64 = text[i] - ord("0")
        if digit > 9 or count[0] > (UINT64_MAX - digit) // 10:
            return False
        count[0] = 10 * count[0] + digit
    return cast(cython.bint, digits.start < digits.end)
