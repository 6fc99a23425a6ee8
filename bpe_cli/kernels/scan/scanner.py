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
    add_to_eight,
    fallible,
    flags_to_bits,
    isize,
    load16,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.libc.string import memcpy, memset

ONE = declare(cython.const[u64], 1)
# For each byte, eight places for the positions of its set bits, and how many it has.
BIT_POSITIONS = declare(cython.uint[2048])
BIT_COUNTS = declare(cython.uchar[256])

# A cut depends on so many bytes before it, and so many after the byte that it precedes.
LOOK_BEHIND = declare(cython.const[isize], 4)  # an added token
LOOK_AHEAD = declare(cython.const[isize], 1)
STEP = declare(cython.const[isize], 2048)  # bytes flagged at once; their flags stay in the cache

# Why a cut needs care.
CHECKED = declare(cython.const[u8], 1)  # the chunk may be empty, or end in the CR of a line end
GLUED = declare(cython.const[u8], 2)  # only a record's end or an added token cuts here
INDENTED = declare(cython.const[u8], 3)  # a line end may come before these spaces or tabs

WIDE_WHITESPACE = [
    *"\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000",
    *map(chr, range(0x2000, 0x200B)),
]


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
    """Cuts before a space that follows anything but a space, and around each added token.

    A vector loop flags the likely cuts. The two bytes before each then say if it needs more care.
    """

    space: u8
    care = declare(cython.uchar[0x10000])  # by those two bytes, as a little-endian number

    def __init__(self, documents: bool, glued: bytes = b"") -> None:
        """There is no cut between a byte of `glued` and a space."""
        super().__init__(documents=documents)
        self.space = self.record_end if len(set(glued)) == 256 else SPACE
        self.take_care_after(b"\xff" if documents else b"\r\n", CHECKED)
        self.take_care_after(glued, GLUED)

    @cfunc
    def take_care_after(self, last_bytes: bytes, care: u8) -> fallible:
        last: u8
        for last in last_bytes:
            memset(self.care + 256 * last, care, 256)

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
        while searched < size:
            if batch.count and searched + STEP - start > BATCH_BYTES:
                return cast(isize, batch.starts[batch.count])
            searched = self._step(searched, size, batch)
        batch.ends[batch.count] = size
        batch.count += batch.starts[batch.count] < size
        return size

    @cfunc
    @nogil
    @exceptval(check=False)
    def _step(self, start: isize, size: isize, batch: pointer[Batch]) -> isize:
        """Add the chunks that end in the next stretch of text, and return where that stops."""
        flags = declare(cython.uchar[2048])  # STEP
        cuts = declare(cython.uint[2056])  # and eight to spare
        length: isize = min(size - LOOK_AHEAD - start, STEP) & -64
        if length and start >= LOOK_BEHIND:
            self.flag_cuts(batch.text + start, length, flags)
        else:
            # Beyond the edges of the text, the loop is to see record ends.
            length = min(size - start, 64)
            first, last = max(start - LOOK_BEHIND, 0), min(start + 64 + LOOK_AHEAD, size)
            padded = declare(cython.uchar[80])
            memset(padded, self.record_end, cython.sizeof(padded))
            memcpy(padded + LOOK_BEHIND + first - start, batch.text + first, last - first)
            self.flag_cuts(padded + LOOK_BEHIND, 64, flags)
            memset(flags + length, 0, 64)
        count: isize = 0
        for i in range(0, length, 64):
            count += _list_bits(flags_to_bits(flags + i), start + i, cuts + count)
        self._add_chunks(cuts, count, batch)
        return start + length

    @cfunc
    @nogil
    @exceptval(check=False)
    def flag_cuts(self, text: pointer[u8], length: isize, flags: pointer[u8]) -> cython.void:
        """Flag the bytes that have a cut before them."""
        record_end, space = self.record_end, self.space
        for i in range(length):  # a vector loop
            starts_word: u8 = _is(text[i], space) & ~_is(text[i - 1], space)
            flags[i] = starts_word | _must_cut(text + i, record_end)

    @cfunc
    @nogil
    @exceptval(check=False)
    def _add_chunks(self, cuts: pointer[u32], count: isize, batch: pointer[Batch]) -> cython.void:
        text, record_end, added = batch.text, self.record_end, batch.count
        after_one_byte: isize = count > 0 and cuts[0] == 1
        if after_one_byte:
            added = self.add_with_care(1, self.care[256 * text[0]], batch, added)
        for i in range(after_one_byte, count):
            cut: isize = cuts[i]
            care: u8 = self.care[load16(text + cut - 2)]
            if unlikely(care):
                added = self.add_with_care(cut, care, batch, added)
            else:
                batch.starts[added + 1] = cut + (text[cut] == record_end)
                batch.ends[added] = cut
                added += 1
        batch.count = added

    @cfunc
    @nogil
    @exceptval(check=False)
    def add_with_care(self, cut: isize, care: u8, batch: pointer[Batch], count: isize) -> isize:
        """End a chunk, unless it is glued to the next or empty. Return the new count."""
        text: pointer[u8] = batch.text
        ends_record: cython.bint = text[cut] == self.record_end
        if care == GLUED and not ends_record and text[cut] != ADDED_TOKEN:
            token: isize = cut - ADDED_TOKEN_BYTES
            if token < 0 or text[token] != ADDED_TOKEN:
                return count
        batch.ends[count] = cut - (ends_record and text[cut] == LF and text[cut - 1] == CR)
        count += cast(isize, batch.starts[count] < batch.ends[count])
        batch.starts[count] = cut + ends_record
        return count


@final
@cclass
class PatternScanner(ChunkScanner):
    r"""Cuts where every pattern of a `Splitter` does, whatever the rest of the text is:

        foo|(bar|,     after an ASCII or Cyrillic letter, before ASCII but no letter or apostrophe
        1,| 2,|  3     before a space or tab that follows no whitespace
        ;\n   | foo    before the last of an indent, if ASCII from ":" up follows, and so no digit
        .\n\n|The      after a line end, but not before whitespace or a slash
        .|\n|\nThe     instead of that for GPT-2, where a line end is like a tab

    More cuts would be right too, but these are quick to find and leave chunks that recur.
    """

    knows_lines: cython.bint

    def __init__(self, documents: bool, knows_lines: bool, joins_last_whitespace: bool) -> None:
        """The last two are as in `Splitter`."""
        super().__init__(documents, b"\v\f")
        self.knows_lines = knows_lines
        self.take_care_after(b" \t" if joins_last_whitespace else b"", INDENTED)
        for character in WIDE_WHITESPACE:
            self.care[int.from_bytes(character.encode()[-2:], "little")] = GLUED

    @cfunc
    @nogil
    @exceptval(check=False)
    def flag_cuts(self, text: pointer[u8], length: isize, flags: pointer[u8]) -> cython.void:
        record_end = self.record_end
        tab_like: u8 = TAB if self.knows_lines else LF
        for i in range(length):  # a vector loop, like the next
            byte = text[i]
            after_letter: u8 = _is_letter(text[i - 1]) | _is(text[i - 2] | 1, 0xD1)
            goes_on: u8 = _is_letter(byte) | _is(byte, ord("'")) | _is_within(byte, 0x80, 0xFF)
            blank: u8 = _is_blank(byte) | _is(byte, tab_like)
            blank &= ~_is_within(text[i - 1], 0, SPACE) | _is_within(text[i + 1], ord(":"), 0x7F)
            flags[i] = after_letter & ~goes_on | blank | _must_cut(text + i, record_end)
        if self.knows_lines and record_end != LF:
            for i in range(length):
                goes_on = _may_start_whitespace(text[i]) | _is(text[i], ord("/"))
                flags[i] |= _is(text[i - 1], LF) & ~goes_on

    @cfunc
    @nogil
    @exceptval(check=False)
    def add_with_care(self, cut: isize, care: u8, batch: pointer[Batch], count: isize) -> isize:
        r"""For \s++$, only a record's last chunk may end in a line end and more whitespace."""
        text, start = batch.text, batch.starts[count]
        if care == INDENTED and _is_blank(text[cut]):
            indent: isize = cut
            while indent > start and _is_blank(text[indent - 1]):
                indent -= 1
            if start < indent:
                if text[indent - 1] not in b"\r\n":
                    return count
                count = ChunkScanner.add_with_care(self, indent, CHECKED, batch, count)
        return ChunkScanner.add_with_care(self, cut, care, batch, count)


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


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _may_start_whitespace(byte: u8) -> u8:
    return _is_within(byte, 0, SPACE) | _is(byte, 0xC2) | _is_within(byte, 0xE1, 0xE3)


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
@cython.inline
@nogil
@exceptval(check=False)
def _list_bits(mask: u64, base: u32, positions: pointer[u32]) -> isize:
    """Write the position of each set bit, and up to eight numbers more, without a branch."""
    count: isize = 0
    for _ in range(8):
        byte: isize = mask & 0xFF
        add_to_eight(positions + count, BIT_POSITIONS + 8 * byte, base)
        count += BIT_COUNTS[byte]
        mask >>= 8
        base += 8
    return count


@cfunc
@exceptval(check=False)
def _tabulate_bits() -> cython.void:
    byte: isize
    bit: isize
    for byte in range(256):
        for bit in range(8):
            BIT_POSITIONS[8 * byte + BIT_COUNTS[byte]] = bit
            BIT_COUNTS[byte] += byte >> bit & 1


_tabulate_bits()
