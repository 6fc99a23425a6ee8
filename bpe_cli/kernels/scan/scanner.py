"""Finding words: the one place that says what separates them.

64 bytes at a time become a bit mask of separators, and the words lie between its set bits.

Models that encode whitespace have chunks for words. Only record ends lie between chunks, and a
chunk ends only where the model never joins two bytes, so its units depend on its own bytes alone.
"""

import cython
from cython import cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ADDED_TOKEN,
    ADDED_TOKEN_BYTES,
    BATCH_BYTES,
    CR,
    END_OF_DOCUMENT,
    LF,
    SPACE,
    TAB,
    Batch,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    count_bits,
    flags_to_bits,
    isize,
    lowest_bit,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.libc.string import memcpy, memset

ONE = declare(cython.const[u64], 1)

# A cut depends on so many bytes before it, and so many after the byte that it precedes.
LOOK_BEHIND = declare(cython.const[isize], 4)  # an added token
LOOK_AHEAD = declare(cython.const[isize], 1)


@cclass
class Scanner:
    """Holds no state, so threads share one."""

    def __init__(self, tabs_in_words: bool = False, documents: bool = False) -> None:
        """In `documents`, line ends and tabs are text."""
        self.record_end = END_OF_DOCUMENT if documents else LF
        # Four bytes as data, not as constants: compilers then make vector compares, not branches.
        self.separators = SPACE | LF << 8 | CR << 16 | (SPACE if tabs_in_words else TAB) << 24
        if documents:
            self.separators = SPACE * 0x01010100 | END_OF_DOCUMENT

    def separates(self, byte: u8) -> cython.bint:
        return _separates(byte, self.separators)

    def is_within_word(self, text: object) -> bool:
        byte: u8
        for byte in str(text).encode():
            if self.separates(byte):
                return False
        return True

    def scan(self, text: pointer[u8], start: isize, size: isize, batch: pointer[Batch]) -> isize:
        """Fill the batch with the next words from `start`, and return where to go on."""
        separators = self.separators
        stop: isize = min(start + BATCH_BYTES, size)
        while stop < size and not _separates(text[stop], separators):
            stop += 1

        # First as if a word ended at every separator, and the next began right after it.
        count: isize = 0
        carried: u64 = 1  # whether the byte before these 64 separates
        doubled: u64 = 0
        for base in range(start, stop, 64):
            blank = _separator_mask(text + base, separators)
            if stop - base < 64:
                blank &= (ONE << (stop - base)) - 1
            doubled |= blank & (blank << 1 | carried)
            carried = blank >> 63
            count += _list_bits(blank, base, batch.ends + count)
        batch.ends[count] = stop
        batch.starts[0] = start
        for i in range(count):
            batch.starts[i + 1] = batch.ends[i] + 1
        count += batch.starts[count] < stop
        batch.text = text
        batch.count = _drop_empty_words(batch, count) if doubled else count
        # Go on after the separator, so that the next batch does not start with an empty word.
        return min(stop + 1, size)


@cclass
class ChunkScanner(Scanner):
    """Cuts before a space that follows anything but a space, and around each added token."""

    space: u8
    needs_care = declare(cython.uchar[256])  # by the byte before a cut: see `add_with_care`
    glued = declare(cython.uchar[256])

    def __init__(self, documents: bool, glued: bytes = b"") -> None:
        """There is no cut between a byte of `glued` and a space."""
        super().__init__(documents=documents)
        self.space = self.record_end if len(set(glued)) == 256 else SPACE
        self.needs_care[self.record_end] = True
        self.needs_care[CR] = not documents
        for byte in glued:
            self.glued[byte] = self.needs_care[byte] = True

    @cfunc
    @nogil
    @exceptval(-1)
    def scan(self, text: pointer[u8], start: isize, size: isize, batch: pointer[Batch]) -> isize:
        batch.text = text
        batch.count = 0
        while start < size and text[start] == self.record_end:
            start += 1
        # `starts[count]` is where the unfinished chunk starts. The next batch goes on from there.
        batch.starts[0] = start
        searched: isize = start + 1
        while batch.count == 0 and searched <= size:
            # Half a batch, since a cut can bring another.
            stop: isize = min(searched + BATCH_BYTES // 2, size)
            cuts = batch.hashes  # as scratch space
            count = self._list_cuts(text, searched, stop, size, cuts)
            self._add_chunks(cuts, count, batch)
            searched = stop + (stop == size)
        if searched <= size:
            return cast(isize, batch.starts[batch.count])
        batch.ends[batch.count] = size
        batch.count += batch.starts[batch.count] < size
        return size

    @cfunc
    @nogil
    @exceptval(check=False)
    def _list_cuts(
        self, text: pointer[u8], start: isize, stop: isize, size: isize, cuts: pointer[u32]
    ) -> isize:
        padded = declare(cython.uchar[80])
        count: isize = 0
        for base in range(start, stop, 64):
            window = text + base
            if unlikely(base < LOOK_BEHIND or base + 64 + LOOK_AHEAD > size):
                first, last = max(base - LOOK_BEHIND, 0), min(base + 64 + LOOK_AHEAD, size)
                window = padded + LOOK_BEHIND
                memset(padded, self.record_end, cython.sizeof(padded))
                memcpy(window + first - base, text + first, last - first)
            mask = self.cut_mask(window)
            if stop - base < 64:
                mask &= (ONE << (stop - base)) - 1
            count += _list_bits(mask, base, cuts + count)
        return count

    @cfunc
    @nogil
    @exceptval(check=False)
    def cut_mask(self, text: pointer[u8]) -> u64:
        """Which of the next 64 bytes have a cut before them."""
        flags = declare(cython.uchar[64])
        record_end, space = self.record_end, self.space
        for i in range(64):  # a vector loop
            starts_word: u8 = _is(text[i], space) & ~_is(text[i - 1], space)
            flags[i] = starts_word | _must_cut(text + i, record_end)
        return flags_to_bits(flags)

    @cfunc
    @nogil
    @exceptval(check=False)
    def _add_chunks(self, cuts: pointer[u32], count: isize, batch: pointer[Batch]) -> cython.void:
        text, record_end, added = batch.text, self.record_end, batch.count
        for i in range(count):
            cut: isize = cuts[i]
            if unlikely(self.needs_care[text[cut - 1]]):
                added = self.add_with_care(cut, batch, added)
            else:
                batch.ends[added] = cut
                added += 1
                batch.starts[added] = cut + (text[cut] == record_end)
        batch.count = added

    @cfunc
    @nogil
    @exceptval(check=False)
    def add_with_care(self, cut: isize, batch: pointer[Batch], count: isize) -> isize:
        """End a chunk, unless it is glued to the next or empty. Return the new count."""
        text: pointer[u8] = batch.text
        token: isize = cut - ADDED_TOKEN_BYTES
        follows_token: cython.bint = token >= 0 and text[token] == ADDED_TOKEN
        if text[cut] == SPACE and self.glued[text[cut - 1]] and not follows_token:
            return count
        ends_record: cython.bint = text[cut] == self.record_end
        batch.ends[count] = cut - (ends_record and text[cut] == LF and text[cut - 1] == CR)
        count += cast(isize, batch.starts[count] < batch.ends[count])
        batch.starts[count] = cut + ends_record
        return count


@final
@cclass
class PatternScanner(ChunkScanner):
    r"""Cuts where every pattern of a `Splitter` does, whatever comes before or after:

    after an ASCII letter     foo|(bar|,    unless a letter or an apostrophe may follow
    before a space            1,| 2,|  3    unless whitespace may precede it
    before an indent's end    ;\n   | foo   if ASCII from ":" up follows, and so no digit
    beside a line end         .\n\n|The     or for GPT-2, which treats it as a space, .|\n|\nThe

    More cuts would be right too, but these are quick to find and leave chunks that recur.
    """

    knows_lines: cython.bint

    def __init__(self, documents: bool, knows_lines: bool, joins_last_whitespace: bool) -> None:
        """The last two are as in `Splitter`."""
        super().__init__(documents)
        self.knows_lines = knows_lines
        self.needs_care[SPACE] = self.needs_care[TAB] = joins_last_whitespace

    @cfunc
    @nogil
    @exceptval(check=False)
    def cut_mask(self, text: pointer[u8]) -> u64:
        flags = declare(cython.uchar[64])
        record_end = self.record_end
        space_like: u8 = SPACE if self.knows_lines else LF
        for i in range(64):  # a vector loop, like the next
            byte = text[i]
            space: u8 = _is(byte, SPACE) | _is(byte, space_like)
            cuts: u8 = _is_letter(text[i - 1]) & ~(_is_letter(byte) | _is(byte, ord("'")))
            cuts &= _is_within(byte, 0, 0x7F)
            cuts |= space & ~_may_end_whitespace(text + i - 1)
            indents: u8 = (space | _is(byte, TAB)) & (_is_blank(text[i - 1]) | _is(text[i - 1], LF))
            cuts |= indents & _is_within(text[i + 1], ord(":"), 0x7F)
            flags[i] = cuts | _must_cut(text + i, record_end)
        if self.knows_lines and record_end != LF:
            for i in range(64):
                goes_on: u8 = _may_start_whitespace(text[i]) | _is(text[i], ord("/"))
                flags[i] |= _is(text[i - 1], LF) & ~goes_on
        return flags_to_bits(flags)

    @cfunc
    @nogil
    @exceptval(check=False)
    def add_with_care(self, cut: isize, batch: pointer[Batch], count: isize) -> isize:
        r"""For \s++$, only a record's last chunk may end in a line end and more whitespace."""
        text, start = batch.text, batch.starts[count]
        if self.needs_care[SPACE] and _is_blank(text[cut]):
            indent: isize = cut
            while indent > start and _is_blank(text[indent - 1]):
                indent -= 1
            if start < indent < cut and text[indent - 1] in b"\r\n":
                count = ChunkScanner.add_with_care(self, indent, batch, count)
            elif start < indent and not 0x20 < text[indent - 1] < 0x80:
                return count
        return ChunkScanner.add_with_care(self, cut, batch, count)


# These answer with eight bits, as a vector comparison does.
@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _is(byte: u8, other: u8) -> u8:
    return -cast(u8, byte == other)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _is_within(byte: u8, first: u8, last: u8) -> u8:
    # SSE2 compares only signed bytes, so the range is moved up to end at 127.
    return -cast(u8, cast(cython.schar, byte + 127 - last) > cast(cython.schar, 126 - last + first))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _is_letter(byte: u8) -> u8:
    return _is_within(byte | 0x20, ord("a"), ord("z"))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _is_blank(byte: u8) -> u8:
    return _is(byte, SPACE) | _is(byte, TAB)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _must_cut(text: pointer[u8], record_end: u8) -> u8:
    token_edge: u8 = _is(text[0], ADDED_TOKEN) | _is(text[-ADDED_TOKEN_BYTES], ADDED_TOKEN)
    return token_edge | _is(text[0], record_end)


# Whitespace beyond ASCII is among C2 85, C2 A0, E1 9A 80, E2 80 80 to AF, E2 81 9F and E3 80 80.
@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _may_start_whitespace(byte: u8) -> u8:
    return _is_within(byte, 0, SPACE) | _is(byte, 0xC2) | _is_within(byte, 0xE1, 0xE3)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _may_end_whitespace(last: pointer[u8]) -> u8:
    wide: u8 = _is(last[-1], 0xC2) | _is(last[-1], 0x9A) | _is_within(last[-1], 0x80, 0x81)
    wide &= _is_within(last[0], 0x80, 0x8A) | _is_within(last[0], 0x9F, 0xAF)
    return wide | _is_within(last[0], 0, SPACE)


@cfunc
@nogil
@exceptval(check=False)
def _drop_empty_words(batch: pointer[Batch], count: isize) -> isize:
    kept: isize = 0
    for i in range(count):
        start, end = batch.starts[i], batch.ends[i]
        batch.starts[kept], batch.ends[kept] = start, end
        kept += start < end
    return kept


@cfunc
@nogil
@exceptval(check=False)
def _separates(byte: u8, separators: u32) -> u8:
    found: u8 = 0
    for shift in range(0, 32, 8):
        found |= byte == cast(u8, separators >> shift)
    return found


@cfunc
@nogil
@exceptval(check=False)
def _separator_mask(text: pointer[u8], separators: u32) -> u64:
    flags = declare(cython.uchar[64])
    for i in range(64):
        flags[i] = -_separates(text[i], separators)
    return flags_to_bits(flags)


@cfunc
@nogil
@exceptval(check=False)
def _list_bits(mask: u64, base: u32, positions: pointer[u32]) -> isize:
    """Write the position of each set bit, four at a time to spare mispredicted branches."""
    count = count_bits(mask)
    while mask:
        for i in range(4):
            positions[i] = base + lowest_bit(mask | ONE << 63)
            mask &= mask - 1
        positions += 4
    return count
