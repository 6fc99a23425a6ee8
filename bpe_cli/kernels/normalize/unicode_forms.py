"""The stage for NFC and NFKC, by Unicode Standard Annex 15, with the tables of `unicode_data`.

A segment is a character that nothing before it can affect, with all that follow up to the next
such one. Only a segment that fails the quick check is decomposed, sorted and composed again.
"""

import cython
from cython import cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length
from cython.cimports.bpe_cli.kernels.normalize.prefixes import PrefixFilter
from cython.cimports.bpe_cli.kernels.normalize.stage import Stage
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memcmp

from bpe_cli.kernels.normalize import unicode_data

# The properties of a character. Most have none.
COMBINING_CLASS = declare(cython.const[u32], 0xFF)
CHANGES = declare(cython.const[u32], 0x100)  # it never occurs in normal text
COMBINES = declare(cython.const[u32], 0x200)  # it is the second part of some composition
JOINS_SEGMENT = declare(cython.const[u32], 0x400)
DECOMPOSITION_SHIFT = declare(cython.const[u32], 11)  # the other bits are an index in `parts`
CHARACTERS = declare(cython.const[u32], 0x30000)  # none from here on has a property
LONGEST_DECOMPOSITION = declare(cython.const[isize], 18)

# Hangul syllables are composed by arithmetic, from a leading consonant, a vowel and a trailing one.
SYLLABLE = declare(cython.const[u32], 0xAC00)
LEADING = declare(cython.const[u32], 0x1100)
VOWEL = declare(cython.const[u32], 0x1161)
TRAILING = declare(cython.const[u32], 0x11A7)  # this first one stands for none
LEADINGS = declare(cython.const[u32], 19)
VOWELS = declare(cython.const[u32], 21)
TRAILINGS = declare(cython.const[u32], 28)

# While a segment is normalised, each character is `class << 56 | index << 21 | code point`.
CODE_POINT = declare(cython.const[u64], 0x1FFFFF)


@final
@cclass
class FormTable:
    """Threads share one."""

    memory: Buffer
    properties: pointer[u32]
    parts: Buffer  # for each decomposition: the character, all of its parts, and 0
    pairs: KeyTable  # numbers the compositions, as `first << 32 | second`
    compositions: Buffer  # for each of those: the result, the first part, the second, and 0
    prefixes: PrefixFilter

    def __init__(self, name: str) -> None:
        self.memory = Buffer()
        self.properties = cast(pointer[u32], self.memory.reserve(4 * CHARACTERS))
        self.pairs = KeyTable()
        self.prefixes = PrefixFilter()
        canonical = unicode_data.CANONICAL
        compatible = {"nfc": b"", "nfkc": unicode_data.COMPATIBLE}[name]
        self.parts = _numbers(canonical + compatible)
        self.compositions = _numbers(unicode_data.COMPOSITIONS)

        classes = _numbers(unicode_data.COMBINING_CLASSES)
        entry = cast(pointer[u32], classes.data)
        for i in range(0, classes.size // 4, 3):
            self._add(entry[i], entry[i + 1] | JOINS_SEGMENT)
        for character in range(VOWEL, VOWEL + VOWELS):
            self._add(character, COMBINES | JOINS_SEGMENT)
        for character in range(TRAILING + 1, TRAILING + TRAILINGS):
            self._add(character, COMBINES | JOINS_SEGMENT)
        entry = cast(pointer[u32], self.compositions.data)
        for i in range(0, self.compositions.size // 4, 4):
            self.pairs.add(cast(u64, entry[i + 1]) << 32 | entry[i + 2])
            self._add(entry[i + 2], COMBINES | JOINS_SEGMENT)
        self._add_decompositions()

    @cfunc
    def _add_decompositions(self) -> cython.void:
        """A compatible decomposition comes after the canonical one, and replaces it."""
        parts = cast(pointer[u32], self.parts.data)
        cells = declare(cython.ulonglong[18])
        index: isize = 0
        while index < self.parts.size // 4:
            character = parts[index]
            own = self.properties[character] & (COMBINING_CLASS | COMBINES)
            self.properties[character] = own | (index + 1) << DECOMPOSITION_SHIFT
            count = self.decompose(character, cast(pointer[u64], cells), 0)
            stays: cython.bint = self.compose(cast(pointer[u64], cells), count) == 1
            stays = stays and cells[0] & CODE_POINT == character
            joins = self.properties[parts[index + 1]] & JOINS_SEGMENT
            if joins or not stays:
                self._add(character, joins | (0 if stays else CHANGES))
            index += count + 2

    @cfunc
    def _add(self, character: u32, properties: u32) -> cython.void:
        """Make the character a candidate."""
        self.properties[character] |= properties
        encoded = declare(cython.uchar[4])
        self.prefixes.add(encoded, _encode(character, encoded))

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def of(self, character: u32) -> u32:
        return self.properties[character] if character < CHARACTERS else 0

    @cfunc
    @nogil
    @exceptval(check=False)
    def decompose(self, character: u32, cells: pointer[u64], count: isize) -> isize:
        """Add the character's parts to `count` cells, and return the new count."""
        alone = declare(cython.uint[2])
        alone[0], alone[1] = character, 0
        index = self.of(character) >> DECOMPOSITION_SHIFT
        part = cast(pointer[u32], self.parts.data) + index if index else cast(pointer[u32], alone)
        while True:
            combining_class: u64 = self.of(part[0]) & COMBINING_CLASS
            cells[count] = combining_class << 56 | cast(u64, count) << 21 | part[0]
            count += 1
            part += 1
            if not part[0]:
                return count

    @cfunc
    @nogil
    @exceptval(check=False)
    def composite(self, first: u32, second: u32) -> u32:
        """The character that the two compose to, or 0."""
        if first - LEADING < LEADINGS and second - VOWEL < VOWELS:
            return SYLLABLE + ((first - LEADING) * VOWELS + second - VOWEL) * TRAILINGS
        if first - SYLLABLE < LEADINGS * VOWELS * TRAILINGS:
            is_open: cython.bint = (first - SYLLABLE) % TRAILINGS == 0
            return first + second - TRAILING if is_open and 0 < second - TRAILING < TRAILINGS else 0
        number = self.pairs.find(cast(u64, first) << 32 | second)
        return cast(pointer[u32], self.compositions.data)[4 * (number - 1)] if number else 0

    @cfunc
    @nogil
    @exceptval(check=False)
    def compose(self, cells: pointer[u64], count: isize) -> isize:
        """Compose sorted cells in place, and return how many are left."""
        starter: isize = -1  # the last cell of class 0
        kept: isize = 0
        for i in range(count):
            character, combining_class = cells[i] & CODE_POINT, cells[i] >> 56
            if starter >= 0 and self.of(character) & COMBINES:
                is_blocked: cython.bint = (
                    kept - 1 > starter and cells[kept - 1] >> 56 >= combining_class
                )
                first = cells[starter] & CODE_POINT
                if not is_blocked and (composite := self.composite(first, character)):
                    cells[starter] = composite
                    continue
            if combining_class == 0:
                starter = kept
            cells[kept] = cells[i]
            kept += 1
        return kept


@final
@cclass
class FormStage(Stage):
    table: FormTable
    cells: Buffer

    def __init__(self, table: FormTable, documents: bool) -> None:
        super().__init__(table.prefixes, documents)
        self.table = table
        self.cells = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def edit(self) -> fallible:
        position = self.next_candidate(0)
        while position < self.size:
            is_normal: cython.bint = self._passes_quick_check(position)
            position = self.next_candidate(position + 1 if is_normal else self._normalize(position))

    @cfunc
    @nogil
    @exceptval(check=False)
    def _passes_quick_check(self, position: isize) -> cython.bint:
        """Whether the text stays normal with this character, given that it is normal before it."""
        character = self.character_at(position)
        own = self.table.of(character)
        if own & CHANGES or not own & JOINS_SEGMENT:
            return not own & CHANGES
        previous = self.character_at(self.character_before(position))
        before = self.table.of(previous)
        if own >> DECOMPOSITION_SHIFT:
            return False
        if own & COMBINES:  # such as the vowel signs of Indic scripts, mostly after a plain letter
            is_plain: cython.bint = (
                not before & COMBINING_CLASS and not before >> DECOMPOSITION_SHIFT
            )
            return is_plain and not self.table.composite(previous, character)
        return before & COMBINING_CLASS <= own & COMBINING_CLASS

    @cfunc
    @nogil
    @exceptval(-1)
    def _normalize(self, inside: isize) -> isize:
        """Normalise the segment that has a character at `inside`, and return its end."""
        start = inside
        while self.table.of(self.character_at(start)) & JOINS_SEGMENT:
            before = self.character_before(start)
            if self.character_at(before) >= CHARACTERS:  # which may be a mark or invalid bytes
                break
            start = before

        end = start
        count: isize = 0
        cells = cast(pointer[u64], self.cells.data)
        character = self.character_at(start)
        while end == start or self.table.of(character) & JOINS_SEGMENT:
            cells = cast(pointer[u64], self.cells.reserve(8 * (count + LONGEST_DECOMPOSITION)))
            count = self.table.decompose(character, cells, count)
            end += character_length(self.text[end])
            character = self.character_at(end)
        _sort_marks(cells, count)
        count = self.table.compose(cells, count)

        normal = self.cells.data  # a character's bytes take less room than its cell
        length: isize = 0
        for i in range(count):
            length += _encode(cells[i] & CODE_POINT, normal + length)
        if length != end - start or memcmp(normal, self.text + start, length):
            # A line end, which no mark composes with, keeps its place among the origins.
            kept: isize = self.text[start] == normal[0] and normal[0] < 0x20
            self.replace(start + kept, end, normal + kept, length - kept)
        return end


@cfunc
@nogil
@exceptval(check=False)
def _sort_marks(cells: pointer[u64], count: isize) -> cython.void:
    """Put each run of combining marks in the order of their classes, and then of their indices."""
    start: isize = 0
    for end in range(count + 1):
        if end == count or cells[end] >> 56 == 0:
            if end - start > 1:
                qsort(cells + start, end - start, 8, _compare)
            start = end + 1


@cfunc
@nogil
@exceptval(check=False)
def _compare(left: cython.p_const_void, right: cython.p_const_void) -> cython.int:
    return -1 if cast(pointer[u64], left)[0] < cast(pointer[u64], right)[0] else 1


@cfunc
@nogil
@exceptval(check=False)
def _encode(character: u32, target: pointer[u8]) -> isize:
    """Write UTF-8, and return its length."""
    length: isize = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000)
    for i in range(length - 1, 0, -1):
        target[i] = 0x80 | character & 0x3F
        character >>= 6
    target[0] = character | (0xFF00 >> length & 0xFF if length > 1 else 0)
    return length


@cfunc
def _numbers(entries: bytes) -> Buffer:
    """Parse a table of `unicode_data` into 32-bit numbers, with 0 after each entry."""
    numbers = Buffer()
    target = cast(pointer[u32], numbers.reserve(4 * len(entries)))
    count: isize = 0
    byte: u8
    for byte in entries:
        if byte == ord(",") or byte == ord(":"):
            count += 1
        elif byte <= ord(" "):
            count += 2 if target[count] else 0
        else:
            target[count] = target[count] << 4 | (byte & 15) + (9 if byte >= ord("a") else 0)
    numbers.size = 4 * count
    return numbers
