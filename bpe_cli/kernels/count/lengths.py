"""The lengths of records, as 64-bit numbers: their distribution, and their decimal text."""

from __future__ import annotations

import cython
from cython import cast, cclass, declare, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import LF, TAB
from cython.cimports.bpe_cli.kernels.base.machine import isize, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer

SHORT_LENGTHS = declare(cython.const[u64], 1 << 12)


@final
@cclass
class Histogram:
    """How many records have each length. Its memory follows the distinct lengths."""

    short: Buffer  # a count for each length, up to the greatest below SHORT_LENGTHS so far
    long: dict[int, int]

    def __init__(self) -> None:
        self.short = Buffer()
        self.long = {}

    def add(self, lengths: Buffer) -> None:
        for i in range(lengths.size // 8):
            length: u64 = cast(pointer[u64], lengths.data)[i]
            if length < SHORT_LENGTHS:
                self.short.size = max(self.short.size, cast(isize, 8 * (length + 1)))
                cast(pointer[u64], self.short.reserve(self.short.size))[length] += 1
            else:
                self.long[length] = self.long.get(length, 0) + 1

    def counts(self) -> dict[int, int]:
        """Each length that occurred, and its count."""
        short = cast(pointer[u64], self.short.data)
        found = {}
        for length in range(self.short.size // 8):
            if short[length]:
                found[length] = short[length]
        return found | self.long


def print_lengths(lengths: Buffer, columns: isize, target: Buffer) -> None:
    """Replace `target` with lines of this many tab-separated numbers."""
    count: isize = lengths.size // 8
    position = target.reserve(21 * count)
    digits = declare(cython.uchar[20])
    column: isize = 0
    with nogil:
        for i in range(count):
            length: u64 = cast(pointer[u64], lengths.data)[i]
            used: isize = 0
            while length or not used:
                digits[used] = ord("0") + length % 10
                length //= 10
                used += 1
            for digit in range(used):
                position[digit] = digits[used - 1 - digit]
            column = 0 if column + 1 == columns else column + 1
            position[used] = TAB if column else LF
            position += used + 1
    target.size = position - target.data
