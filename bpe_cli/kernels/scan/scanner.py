"""Finding words: the one place that says what separates them.

64 bytes at a time become a bit mask of separators, and the words lie between its set bits.
"""

import cython
from cython import cast, cclass, cfunc, declare, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BATCH_BYTES,
    CR,
    END_OF_DOCUMENT,
    LF,
    SPACE,
    TAB,
    Batch,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    EACH_BYTE,
    HAS_SSE2,
    isize,
    load64,
    lowest_bit,
    sse2_top_bits,
    u8,
    u32,
    u64,
)

ONE = declare(cython.const[u64], 1)
GATHER_BYTES = declare(cython.const[u64], 0x0102040810204080)  # a bit of each byte, into the last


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
    mask: u64 = 0
    if HAS_SSE2:
        for i in range(0, 64, 16):
            mask |= cast(u64, sse2_top_bits(flags + i)) << i
    else:
        for i in range(0, 64, 8):
            mask |= (load64(flags + i) & EACH_BYTE) * GATHER_BYTES >> 56 << i
    return mask


@cfunc
@nogil
@exceptval(check=False)
def _list_bits(mask: u64, base: u32, positions: pointer[u32]) -> isize:
    """Write the position of each set bit, four at a time to spare mispredicted branches."""
    count = _count_bits(mask)
    while mask:
        for i in range(4):
            positions[i] = base + lowest_bit(mask | ONE << 63)
            mask &= mask - 1
        positions += 4
    return count


@cfunc
@nogil
@exceptval(check=False)
def _count_bits(mask: u64) -> isize:
    mask -= mask >> 1 & 0x55 * EACH_BYTE
    mask = (mask & 0x33 * EACH_BYTE) + (mask >> 2 & 0x33 * EACH_BYTE)
    return ((mask + (mask >> 4)) & 0x0F * EACH_BYTE) * EACH_BYTE >> 56
