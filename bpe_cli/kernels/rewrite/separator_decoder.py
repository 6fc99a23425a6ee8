"""Decoding units with separators, which needs no codes."""

from cython import NULL, cast, cclass, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import SPACE
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, isize, u8
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import check_utf8
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner
from cython.cimports.libc.string import memchr


@final
@cclass
class SeparatorDecoder:
    """Removes a separator that ends a word, and the space after it: `lo@@ w@@` is `low`."""

    scanner: Scanner
    separator: Buffer

    def __init__(self, scanner: Scanner, separator: bytes) -> None:
        self.scanner = scanner
        self.separator = Buffer(separator)

    def decode(self, block: Buffer, target: Buffer) -> None:
        separator, length = self.separator.data, self.separator.size
        copied: pointer[u8] = block.data
        end: pointer[u8] = copied + block.size
        position: pointer[u8] = target.reserve(block.size)
        with nogil:
            check_utf8(block.data, 0, block.size)
            found: pointer[u8] = cast(pointer[u8], memchr(copied, separator[0], block.size))
            while found != NULL and end - found >= length:
                matched: isize = 1
                while matched < length and found[matched] == separator[matched]:
                    matched += 1
                after: pointer[u8] = found + length
                if matched == length and (after == end or self.scanner.separates(after[0])):
                    copy_short(position, copied, found - copied)
                    position += found - copied
                    found = copied = after + (after < end and after[0] == SPACE)
                else:
                    found += 1
                found = cast(pointer[u8], memchr(found, separator[0], end - found))
            copy_short(position, copied, end - copied)
        target.size = position - target.data + (end - copied)
