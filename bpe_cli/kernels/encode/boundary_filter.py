"""What two adjacent characters tell, before any merging, about the boundary between them.

A merge bridges the last character of its left side and the first of its right: `th e` bridges `he`.

- Where there is no bridge, the word can be cut, and the two sides merged apart from each other.
- A pair whose merge comes before every bridge on both its sides is sure to be merged, because
  nothing can take one of its characters first. In ASCII text, a third of all merges are like that.

`filter` has a bit for each bridged pair of characters, and a few more by chance. ASCII text uses
`letter_pairs` instead. For two letters it has the time of their earliest bridge in the high 16
bits, and of their own merge in the low 16. The time of a merge is the highest unit that any
merge up to it makes. So it never falls with the rank, and for most merges it is also the result.
"""

import cython
from cython import cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import FIRST_COMPOUND, GAP, MARKED
from cython.cimports.bpe_cli.kernels.base.machine import (
    MIX,
    highest_bit,
    isize,
    load64,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.libc.string import memset

NEVER = declare(cython.const[u32], 0xFFFF)
CHUNK = declare(cython.const[isize], 256)
FIRST_MARK = declare(cython.const[u32], 127)  # as a letter, in the place of DEL
NOT_ASCII = declare(cython.const[u32], 255)  # one letter for all the other characters


@final
@cclass
class BoundaryFilter:
    def __init__(self, merge_count: isize, first_mark: u32) -> None:
        self.first_mark = first_mark
        self.filter_bits = highest_bit(merge_count | 1) + 5
        self.filter = Buffer()
        self.filter.reserve(1 << (self.filter_bits - 3))
        self.letter_pairs = Buffer()
        memset(self.letter_pairs.reserve(4 << 16), 0xFF, 4 << 16)

    def add(self, last: u32, first: u32, time: u32) -> cython.void:
        """A merge in which these code points meet."""
        bit = _filter_bit(last, first, self.filter_bits)
        self.filter.data[bit >> 3] |= 1 << (bit & 7)
        for mark in range(2):
            pair = _letter_pair(self, last, first | mark * MARKED)
            pair[0] = min(pair[0], min(time, NEVER - 1) << 16 | pair[0] & NEVER)

    def add_first_pair(self, left: u32, right: u32, time: u32) -> cython.void:
        """A merge of two first symbols into FIRST_COMPOUND + `time`."""
        if _letter(left, self.first_mark) < 128 and _letter(right, self.first_mark) != NOT_ASCII:
            pair = _letter_pair(self, left, right)
            pair[0] = pair[0] & ~NEVER | min(time, NEVER)

    def merge_and_cut(
        self, symbols: pointer[u32], ends: pointer[u32], count: isize, cuts: pointer[u32]
    ) -> isize:
        """If the cells are mostly ASCII, merge the sure pairs and `cut`. If not, return 0.

        Merging moves later `symbols` and `ends` up. `cuts` needs 2 * `count` + 16 places.
        """
        letters = cast(pointer[u8], cuts + count + 2)
        if 8 * _spell_as_letters(symbols, count, self.first_mark, letters) < count:
            return _merge_sure_pairs(self, letters, symbols, ends, count, cuts)
        return 0

    def cut(self, symbols: pointer[u32], count: isize, cuts: pointer[u32]) -> isize:
        """List the cells that have a cut after them, and return how many there are.

        The first cell and the last must be GAPs, and both are listed.
        """
        bits, filter_bits = self.filter.data, self.filter_bits
        cuts[0] = 0
        found: isize = 1
        for cell in range(1, count - 2):
            bit = _filter_bit(symbols[cell], symbols[cell + 1], filter_bits)
            cuts[found] = cell
            found += ~bits[bit >> 3] >> (bit & 7) & 1
        cuts[found], cuts[found + 1] = count - 2, count - 1
        return found + 2


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _filter_bit(left: u32, right: u32, bits: cython.int) -> u64:
    # The mark is ignored, because "e</w>" in the codes may also be five characters of a word.
    return (cast(u64, right & (MARKED - 1)) << 32 | left) * MIX >> (64 - bits)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _letter(symbol: u32, first_mark: u32) -> u32:
    """A first symbol as a byte: ASCII, plus 128 with the end-of-word mark."""
    character: u32 = symbol & (MARKED - 1)
    letter: u32 = (
        character | symbol // cast(u32, MARKED // 128) if character < FIRST_MARK else NOT_ASCII
    )
    return FIRST_MARK if symbol == first_mark else letter


@cfunc
@exceptval(check=False)
def _letter_pair(boundaries: BoundaryFilter, left: u32, right: u32) -> pointer[u32]:
    index = _letter(right, boundaries.first_mark) << 8 | _letter(left, boundaries.first_mark)
    return cast(pointer[u32], boundaries.letter_pairs.data) + index


@cfunc
@nogil
@exceptval(check=False)
def _spell_as_letters(
    symbols: pointer[u32], count: isize, first_mark: u32, letters: pointer[u8]
) -> isize:
    """Return how many are not ASCII."""
    others: u32 = 0
    for cell in range(count):  # compilers make this a vector loop
        letter = _letter(symbols[cell], first_mark)
        letters[cell] = cast(u8, letter)
        others += letter == NOT_ASCII
    letters[-2] = letters[-1] = letters[count] = letters[count + 1] = GAP
    return others


@cfunc
@nogil
@exceptval(check=False)
def _merge_sure_pairs(
    boundaries: BoundaryFilter,
    letters: pointer[u8],
    symbols: pointer[u32],
    ends: pointer[u32],
    count: isize,
    cuts: pointer[u32],
) -> isize:
    """And list the cuts. The second cell of a pair gets the result, and the first is dropped."""
    letter_pairs = cast(pointer[u32], boundaries.letter_pairs.data)
    pairs = declare(cython.uint[260])  # number i + 2 is the pair that starts at cell i of the chunk
    merged = declare(cython.uint[256])
    stays = declare(cython.uint[256])
    kept: isize = 0
    cut_count: isize = 0
    first: isize = 0
    while first < count:
        size: isize = min(CHUNK, count - first)
        for i in range(size + 3):
            pairs[i] = letter_pairs[load64(letters + first + i - 2) & 0xFFFF]
        for i in range(size):  # a vector loop too
            result: u32 = FIRST_COMPOUND + (pairs[i + 1] & NEVER)
            symbol = symbols[first + i]
            merged[i] = result if _is_sure(pairs + i + 1) else symbol
            stays[i] = not _is_sure(pairs + i + 2)
        for i in range(size):
            symbols[kept], ends[kept] = merged[i], ends[first + i]
            cuts[cut_count] = kept
            cut_count += pairs[i + 2] >= NEVER << 16
            kept += stays[i]
        first += size
    return cut_count


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _is_sure(pair: pointer[u32]) -> cython.bint:
    time: cython.int = pair[0] & NEVER
    return (time < cast(cython.int, pair[-1] >> 16)) & (time < cast(cython.int, pair[1] >> 16))
