r"""The splitting patterns of byte-level models, as cutters that need no GIL.

The published patterns are one family. Each tries contractions, letters, digits, symbols and
whitespace in turn, and they differ only in the parameters of `Splitter`:

    Llama 3  (?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|
              ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+

A class of characters is a bit, so a set such as [^\s\p{L}\p{N}] is a mask. The text must be valid
UTF-8, and the end of a span is the end of the text.
"""

from collections.abc import Sequence

import cython
from cython import address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import ADDED_TOKEN, PROTECTED, Batch, Span
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import check_utf8
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans, add_piece
from cython.cimports.libc.string import memset

from bpe_cli.kernels.split.unicode_classes import RUNS

# In the order of unicode_classes.py.
UNASSIGNED = declare(cython.const[u32], 1 << 0)
CONTROL = declare(cython.const[u32], 1 << 1)
UPPER = declare(cython.const[u32], 1 << 2)
LOWER = declare(cython.const[u32], 1 << 3)
CASELESS = declare(cython.const[u32], 1 << 4)
MARK = declare(cython.const[u32], 1 << 5)
NUMBER = declare(cython.const[u32], 1 << 6)
SYMBOL = declare(cython.const[u32], 1 << 7)
LINE_END = declare(cython.const[u32], 1 << 9)
SPACE = declare(cython.const[u32], 1 << 10)
SLASH = declare(cython.const[u32], 1 << 11)

LETTER = declare(cython.const[u32], 0b111 << 2)  # UPPER, LOWER or CASELESS
WHITESPACE = declare(cython.const[u32], 0b111 << 8)  # LINE_END, SPACE or any other

# The number of each code point's bit. Most are unassigned, and their pages are never touched.
CLASSES = declare(cython.uchar[0x110000])


@cfunc
@exceptval(check=False)
def _fill_classes(table: bytes) -> cython.void:
    runs = cast(pointer[u8], table)
    code: isize = 0
    length: isize = 0
    while runs[0]:
        if runs[0] <= ord("9"):
            length = 10 * length + runs[0] - ord("0")
        else:
            if runs[0] != ord("a"):
                memset(CLASSES + code, runs[0] - ord("a"), length)
            code += length
            length = 0
        runs += 1


_fill_classes(RUNS)


def unassigned_in(text: str) -> set[str]:
    """The characters that our version of Unicode leaves unassigned, or to private use."""
    return {character for character in set(text) if 1 << CLASSES[ord(character)] == UNASSIGNED}


@cclass
class MatchCutter(Cutter):
    """Makes a piece of each match, and of each gap between two."""

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        text = spans.text
        pieces = spans.spare(spans.text_bytes)
        piece: pointer[Span] = pieces
        for i in range(spans.count):
            whole = spans.items + i
            if whole.flags & PROTECTED:
                piece[0] = whole[0]
                piece += 1
                continue
            gap = start = text + whole.start
            end = text + whole.end
            while (start := self.first_candidate(start, end)) < end:
                match_end = self.match_end(start, end)
                if match_end == start:
                    _read(address(start))
                    continue
                if gap < start:
                    piece = add_piece(piece, whole, gap - text, start - text, False)
                piece = add_piece(piece, whole, start - text, match_end - text, False)
                gap = start = match_end
            if gap < end:
                piece = add_piece(piece, whole, gap - text, whole.end, False)
        spans.replace(pieces, piece - pieces)

    @cfunc
    @nogil
    @exceptval(check=False)
    def first_candidate(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        """Skip characters at which no match can start."""
        return start

    @cfunc
    @nogil
    @exceptval(check=False)
    def match_end(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        """Where the match at `start` ends. That is `start` if there is none."""
        return start


@final
@cclass
class DigitSplitter(MatchCutter):
    r"""\p{N}{1,most_digits}"""

    most_digits: isize

    def __init__(self, most_digits: isize) -> None:
        self.most_digits = most_digits

    @cfunc
    @nogil
    @exceptval(check=False)
    def first_candidate(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        return _skip(start, end, ~NUMBER)

    @cfunc
    @nogil
    @exceptval(check=False)
    def match_end(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        return _skip_digits(start, end, self.most_digits)


@final
@cclass
class HanAndKanaSplitter(MatchCutter):
    """DeepSeek's runs of U+3040 to U+30FF and U+4E00 to U+9FA5."""

    @cfunc
    @nogil
    @exceptval(check=False)
    def first_candidate(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        while start < end and start[0] < 0xE3:
            start += 1
        return start

    @cfunc
    @nogil
    @exceptval(check=False)
    def match_end(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        while start < end and start[0] & 0xF0 == 0xE0:
            code = _three_byte_code(start)
            is_kana: cython.bint = code - 0x3040 <= cast(u32, 0x30FF - 0x3040)
            is_han: cython.bint = code - 0x4E00 <= cast(u32, 0x9FA5 - 0x4E00)
            if not is_kana | is_han:
                break
            start += 3
        return start


@final
@cclass
class Splitter(MatchCutter):
    letters: u32
    before_letters: u32
    before_digits: u32
    symbols: u32
    after_symbols: u32
    line_ends: u32
    most_digits: isize
    contractions_lead: cython.bint
    contractions_trail: cython.bint
    contractions_ignore_case: cython.bint
    cuts_at_case: cython.bint
    joins_last_whitespace: cython.bint
    has_symbol_words: cython.bint

    def __init__(
        self,
        most_digits: isize,
        *,
        contractions: str = "",
        knows_lines: bool = True,
        space_before_digits: bool = False,
        marks_are_letters: bool = False,
        cuts_at_case: bool = False,
        joins_last_whitespace: bool = False,
        has_symbol_words: bool = False,
    ) -> None:
        r"""The defaults give Llama 3's pattern without its contractions.

        most_digits            in one piece; with 0, digits are left in the gaps
        contractions           "leading": 's is a piece; "trailing": it ends the word before it
        knows_lines            False for GPT-2, where line ends are like any other whitespace, only
                               a space can lead a word, and contractions are in lower case
        space_before_digits    GPT-2's " ?\p{N}+"
        marks_are_letters      Qwen 3.5's [\p{L}\p{M}]+
        cuts_at_case           o200k's words, and its slashes after symbols
        joins_last_whitespace  cl100k's \s++$
        has_symbol_words       DeepSeek's, where a symbol leads only ASCII letters, as in ".com"
        """
        self.most_digits = most_digits
        self.contractions_lead = contractions == "leading"
        self.contractions_trail = contractions == "trailing"
        self.contractions_ignore_case = knows_lines
        self.cuts_at_case = cuts_at_case
        self.joins_last_whitespace = joins_last_whitespace
        self.has_symbol_words = has_symbol_words
        self.line_ends = LINE_END if knows_lines else 0
        self.letters = LETTER | (MARK if marks_are_letters or cuts_at_case else 0)
        self.before_letters = ~(LINE_END | LETTER | NUMBER) if knows_lines else SPACE
        self.before_digits = SPACE if space_before_digits else 0
        self.symbols = SYMBOL | SLASH | CONTROL | UNASSIGNED | (0 if marks_are_letters else MARK)
        self.after_symbols = self.line_ends | (SLASH if cuts_at_case else 0)
        if has_symbol_words:
            self.symbols = SYMBOL | SLASH
            self.before_letters = ~(LINE_END | LETTER | self.symbols)

    @cfunc
    @nogil
    @exceptval(check=False)
    def match_end(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        after: pointer[u8]
        second = start
        kind = _read(address(second))
        if kind & self.letters:
            return self._word_end(start, end)
        if start[0] == ord("'") and self.contractions_lead:
            after = _skip_contraction(start, end, self.contractions_ignore_case)
            if start < after:
                return after
        if self.has_symbol_words and kind & self.symbols and start[0] < 0x80:
            after = second
            while after < end and after[0] < 0x80 and 1 << CLASSES[after[0]] & LETTER:
                after += 1
            if second < after:
                return after

        third = second
        following: u32 = _read(address(third)) if second < end else 0
        if kind & self.before_letters and following & self.letters:
            return self._word_end(second, end)
        if kind & NUMBER:
            return _skip_digits(start, end, self.most_digits)
        if kind & self.before_digits and following & NUMBER:
            return _skip_digits(second, end, self.most_digits)
        if kind & self.symbols or (kind & SPACE and following & self.symbols):
            return _skip(_skip(second, end, self.symbols), end, self.after_symbols)
        return self._whitespace_end(start, end)

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _word_end(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        after = _skip_cased(start, end) if self.cuts_at_case else _skip(start, end, self.letters)
        return _skip_contraction(after, end, True) if self.contractions_trail else after

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _whitespace_end(self, start: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        position = last = after_line_end = following = start
        while position < end and (kind := _read(address(following))) & WHITESPACE:
            last, position = position, following
            if kind & self.line_ends:
                after_line_end = position
        if start < after_line_end and not (self.joins_last_whitespace and position == end):
            return after_line_end
        # Whitespace before more text gives up its last character, unless that is all it has.
        return last if position < end and start < last else position


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _read(cursor: pointer[pointer[u8]]) -> u32:
    """Return the class of the character at the cursor, and move past it."""
    text = cursor[0]
    code: u32 = text[0]
    # Branches, not arithmetic on the length: a predicted branch does not wait for the load.
    if code < 0x80:
        cursor[0] = text + 1
    elif code < 0xE0:
        code = (code & 0x1F) << 6 | text[1] & 0x3F
        cursor[0] = text + 2
    elif code < 0xF0:
        code = _three_byte_code(text)
        cursor[0] = text + 3
    else:
        code = min((code & 7) << 18 | _three_byte_code(text + 1) | (text[1] & 0x30) << 12, 0x10FFFF)
        cursor[0] = text + 4
    return cast(u32, 1 << CLASSES[code])


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _three_byte_code(text: pointer[u8]) -> u32:
    return (text[0] & 0x0F) << 12 | (text[1] & 0x3F) << 6 | text[2] & 0x3F


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _skip(position: pointer[u8], end: pointer[u8], classes: u32) -> pointer[u8]:
    following = position
    while position < end and _read(address(following)) & classes:
        position = following
    return position


@cfunc
@nogil
@exceptval(check=False)
def _skip_digits(position: pointer[u8], end: pointer[u8], most: isize) -> pointer[u8]:
    following = position
    while most and position < end and _read(address(following)) & NUMBER:
        position = following
        most -= 1
    return position


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _skip_cased(position: pointer[u8], end: pointer[u8]) -> pointer[u8]:
    """Skip upper case and then lower case. Marks and letters without case count as either.

    A word ends in lower case if it can: "日本HTML" is "日本" and "HTML", but "日本Html" is one.
    """
    start = after_either = following = position
    while position < end:
        kind = _read(address(following))
        if kind & LOWER:
            return _skip(following, end, LOWER | CASELESS | MARK)
        if kind & (CASELESS | MARK):
            after_either = following
        elif not kind & UPPER:
            break
        position = following
    return after_either if start < after_either else position


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _skip_contraction(text: pointer[u8], end: pointer[u8], any_case: cython.bint) -> pointer[u8]:
    if end - text < 2 or text[0] != ord("'"):
        return text
    to_lower: u8 = 0x20 if any_case else 0
    first: u8 = text[1] | to_lower
    if first in b"stmd":
        return text + 2
    if end - text < 3:
        return text
    second: u8 = text[2] | to_lower
    is_long_s: cython.bint = any_case and text[1] == 0xC5 and text[2] == 0xBF  # "ſ" folds to "s"
    if is_long_s or (first in b"rv" and second == ord("e")) or first == second == ord("l"):
        return text + 3
    return text


def list_pieces(text: bytes, scanner: Scanner, cutters: Sequence[Cutter]) -> list[bytes]:
    """Run a scanner and cutters on their own, with no cache and no merges."""
    block, memory, spans = Buffer(text), Buffer(), Spans()
    batch = cast(pointer[Batch], memory.reserve(cython.sizeof(Batch)))
    pieces = []
    scanned: isize = 0
    cutter: Cutter
    while scanned < block.size:
        scanned = scanner.scan(block.data, scanned, block.size, batch)
        batch.miss_count = batch.count
        for i in range(batch.count):
            batch.misses[i] = i
        spans.take_misses(batch)
        for i in range(spans.count):
            if block.data[spans.items[i].start] == ADDED_TOKEN:
                spans.items[i].flags |= PROTECTED
            elif cutters:
                check_utf8(block.data, spans.items[i].start, spans.items[i].end)
        for cutter in cutters:
            cutter.cut(spans)
        for i in range(spans.count):
            pieces.append(block.data[spans.items[i].start : spans.items[i].end])
    return pieces
