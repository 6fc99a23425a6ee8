"""Finds where any of many patterns may start, judging by their first three bytes.

It never misses a start, and its callers check what it finds. A vector pass keeps the positions
whose first two bytes are within the bounds of some patterns. Each of those then tests one bit of
`third_bytes`, which has 64 for each first byte and the low six bits of a second. That is exact for
a character of up to three bytes.
"""

from collections.abc import Iterable

import cython
from cython import NULL, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.machine import (
    flags_to_bits,
    isize,
    lowest_bit,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.normalize.layouts import BYTE_GROUPS, WINDOW_BYTES, Bounds
from cython.cimports.libc.string import memchr, memset

ONE = declare(cython.const[u64], 1)
# Patterns share their bounds with those whose first byte is in the same group. The groups are cut
# so that the bounds of real rules leave out spaces, ASCII words, Cyrillic and Chinese.
GROUP_ENDS = declare(cython.uchar[8], [0x1F, 0x20, 0x40, 0x7E, 0x7F, 0xCF, 0xE3, 0xFF])


@final
@cclass
class PrefixFilter:
    """Threads share one, once its patterns are added."""

    bounds: pointer[Bounds]

    def __init__(self, patterns: Iterable[bytes] = ()) -> None:
        self.memory = Buffer()
        self.third_bytes = cast(pointer[u64], self.memory.reserve(8 * 256 * 64))
        for group in range(BYTE_GROUPS):
            memset(self.bounds[group].least, 0xFF, 2)
        pattern: bytes
        for pattern in patterns:
            if pattern:
                self.add(cast(pointer[u8], pattern), len(pattern))

    def add(self, pattern: pointer[u8], length: isize) -> cython.void:
        group: isize = 0
        while pattern[0] > GROUP_ENDS[group]:
            group += 1
        bounds: pointer[Bounds] = self.bounds + group
        for i in range(2):
            bounds.least[i] = min(bounds.least[i], pattern[i] if i < length else 0)
            bounds.most[i] = max(bounds.most[i], pattern[i] if i < length else 0xFF)
        row = self.third_bytes + 64 * pattern[0]
        if length == 1:
            memset(row, 0xFF, 8 * 64)
        else:
            row[pattern[1] & 63] |= ~cast(u64, 0) if length == 2 else ONE << (pattern[2] & 63)

    def search(self, text: pointer[u8], length: isize, starts: pointer[u64]) -> u64:
        """Find the possible starts in up to WINDOW_BYTES bytes, as a bit for each byte.

        The result has a bit for each word of `starts` that holds any. The others mean nothing.
        """
        outside = declare(cython.uchar[WINDOW_BYTES])
        padded: isize = (length + 63) & -64
        any_within: cython.bint = False
        for group in range(BYTE_GROUPS):
            least, most = self.bounds[group].least[0], self.bounds[group].most[0]
            # The C library has wider vectors, and quickly rules out a byte such as "<".
            if least < most or (least == most and memchr(text, least, length) != NULL):
                if not any_within:
                    memset(outside, 0xFF, padded)
                any_within = True
                _clear_within(self.bounds + group, text, padded, outside)
        if not any_within:
            return 0
        memset(outside + length, 0xFF, padded - length)

        unchecked: u64 = 0
        for word in range(padded // 64):
            starts[word] = ~flags_to_bits(outside + 64 * word)
            unchecked |= cast(u64, starts[word] != 0) << word
        words: u64 = 0
        while unchecked:
            word = lowest_bit(unchecked)
            unchecked &= unchecked - 1
            starts[word] = _with_third_byte(self.third_bytes, text + 64 * word, starts[word])
            words |= cast(u64, starts[word] != 0) << word
        return words


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _with_third_byte(third_bytes: pointer[u64], text: pointer[u8], starts: u64) -> u64:
    kept: u64 = 0
    while starts:
        here = text + cast(u32, lowest_bit(starts))
        thirds = third_bytes[cast(isize, here[0]) << 6 | here[1] & 63]
        others: u64 = starts & (starts - 1)
        kept |= (starts ^ others) & -(thirds >> (here[2] & 63) & 1)
        starts = others
    return kept


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _clear_within(
    bounds: pointer[Bounds], text: pointer[u8], length: isize, outside: pointer[u8]
) -> cython.void:
    # The least byte is moved to -128, so that one signed comparison tests both bounds.
    shift_1: u8 = 128 - bounds.least[0]
    shift_2: u8 = 128 - bounds.least[1]
    most_1 = cast(cython.schar, bounds.most[0] + shift_1)
    most_2 = cast(cython.schar, bounds.most[1] + shift_2)
    # Compilers make these vector loops. A second byte says little after a lead byte of UTF-8.
    if bounds.least[0] >= 0xC0 or bounds.most[1] - bounds.least[1] == 0xFF:
        for i in range(length):
            outside[i] &= -cast(u8, cast(cython.schar, text[i] + shift_1) > most_1)
        return
    for i in range(length):
        first: u8 = -cast(u8, cast(cython.schar, text[i] + shift_1) > most_1)
        second: u8 = -cast(u8, cast(cython.schar, text[i + 1] + shift_2) > most_2)
        outside[i] &= first | second
