"""How a word becomes its first symbols, for the learner and the encoders alike.

A first symbol is its code point, so that unseen characters need no table:
"low" is `l`, `o`, `w | MARKED`, or in the paper's scheme `l`, `o`, `w`, `LONE_MARK`.
In the raw scheme it is `LEADING_MARK`, `l`, `o`, `w`. No merge can hold a space, so a space stands
for anything that must stay apart.
"""

from collections.abc import Mapping

import cython
from cython import cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    DROPPED_BYTE,
    GONE,
    LEADING_MARK,
    LF,
    LINE_END,
    LONE_MARK,
    MARKED,
    NAMED_SPACE,
    SPACE,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length, code_point, decode_utf8
from cython.cimports.libc.string import memcmp, memcpy, memset


@final
@cclass
class Alphabet:
    byte_of: cython.short[512]
    byte_names: cython.uchar[512]

    def __init__(
        self,
        respelling: Mapping[int, str],
        *,
        bytewise: bool = False,
        glued_mark: bool = False,
        lone_mark: bool = False,
        leading_mark: bool = False,
        spaces_as_marks: bool = False,
        dropped: bytes = b"",
    ) -> None:
        """`respelling` gives the character that stands for a byte or a code point."""
        self.bytewise = bytewise
        self.glued_mark = glued_mark
        self.lone_mark = lone_mark
        self.ends_words = glued_mark or lone_mark
        self.leading_mark = leading_mark
        self.spaces_as_marks = spaces_as_marks
        self.drops_bytes = len(dropped) > 0
        self.first_mark = ord(respelling[SPACE]) if bytewise else LEADING_MARK
        self.mark = Buffer(b"</w>")
        symbols = {original: ord(character) for original, character in respelling.items()}
        if leading_mark:
            symbols |= {LEADING_MARK: SPACE, LF: SPACE}
        elif spaces_as_marks:
            symbols |= {SPACE: LEADING_MARK, LF: LINE_END}
        symbols |= dict.fromkeys(dropped, DROPPED_BYTE)
        self.respelling = Buffer()
        self.respelled = max(symbols, default=-1) + 1
        table = cast(pointer[u32], self.respelling.reserve(4 * self.respelled))
        for original in range(self.respelled):
            table[original] = original
        for key, symbol in symbols.items():
            table[key] = symbol

        memset(self.byte_of, 0xFF, cython.sizeof(self.byte_of))
        for byte in range(256 if bytewise else 0):
            name: bytes = respelling[byte].encode()
            self.byte_of[ord(respelling[byte])] = byte
            memcpy(self.byte_names + 2 * byte, cast(pointer[u8], name), 2)

    def spell(
        self,
        text: pointer[u8],
        start: isize,
        end: isize,
        starts_word: cython.bint,
        symbols: pointer[u32],
        ends: pointer[u32],
    ) -> isize:
        """Write the piece's symbols and the offset after each, and return how many there are.

        Both arrays need `room_to_spell` of the piece's bytes.
        """
        lead = self.lead(start, starts_word, symbols, ends)
        symbols += lead
        ends += lead
        count: isize = end - start
        respelled: u32 = self.respelled
        table = cast(pointer[u32], self.respelling.data)
        if self.bytewise:
            for first in range(0, count, 16):  # past the end, rather than mispredict where that is
                for i in range(16):
                    symbols[first + i] = table[text[start + first + i]]
                    ends[first + i] = start + first + i + 1
        else:
            count = decode_utf8(text, start, end, symbols, ends)
            for i in range(count if respelled else 0):
                if symbols[i] < respelled:
                    symbols[i] = table[symbols[i]]

        if self.drops_bytes:
            _move_dropped_to_end(symbols, ends, count)
        elif self.glued_mark:
            symbols[count - 1] |= MARKED
        elif self.lone_mark:
            symbols[count] = LONE_MARK
            ends[count] = end
            count += 1
        return lead + count

    def lead(
        self, start: isize, starts_word: cython.bint, symbols: pointer[u32], ends: pointer[u32]
    ) -> isize:
        """Write the mark that comes before a piece, if any, and return 1 or 0. It has no width."""
        symbols[0] = LEADING_MARK
        ends[0] = start
        return self.leading_mark & starts_word

    def write_name(self, text: pointer[u8], length: isize, target: pointer[u8]) -> pointer[u8]:
        """Spell text as it is in a unit's name, in up to 3 * `length` bytes. Return their end."""
        if self.bytewise:
            for i in range(length):
                name: pointer[u8] = self.byte_names + 2 * text[i]
                memcpy(target, name, 2)
                target += 1 + (name[1] != 0)
            return target
        for i in range(length):
            if text[i] == SPACE and self.spaces_as_marks:
                memcpy(target, b"\xe2\x96\x81", 3)
                target += 3
            else:
                target[0] = text[i]
                target += 1
        return target

    def width_of(self, name: pointer[u8], length: isize) -> isize:
        """Count the bytes of text that a name without an end-of-word mark stands for."""
        width: isize = length
        for i in range(length):
            if self.bytewise:
                width -= name[i] >= 0xC0
            elif name[i] == 0xE2 and code_point(name + i) == LEADING_MARK:
                width -= 2 + self.leading_mark
        return width

    def mark_name(self, name: Buffer, ends_word: cython.bint) -> fallible:
        """Add the end-of-word mark, or a space to a name that only looks as if it had one."""
        mark, length = self.mark.data, self.mark.size
        if ends_word:
            name.append(mark, length)
        elif name.size >= length and memcmp(name.data + name.size - length, mark, length) == 0:
            name.append(cast(pointer[u8], b" "), 1)

    def symbol_named(self, name: pointer[u8], length: isize) -> u32:
        """The first symbol that codes write like this, or GONE if there is none."""
        first = character_length(name[0])
        if length == first:
            return named_character(name)
        mark, mark_length = self.mark.data, self.mark.size
        if length >= mark_length and memcmp(name + length - mark_length, mark, mark_length) == 0:
            if self.glued_mark and length == first + mark_length:
                return code_point(name) | MARKED
            if self.lone_mark and length == mark_length:
                return LONE_MARK
        return GONE

    def is_first_symbol(self, name: bytes) -> bool:
        """Whether words can start as the symbol that codes write like this."""
        text = Buffer(name)
        return self.symbol_named(text.data, text.size) != GONE

    def name_of(self, symbol: u32) -> bytes:
        """How codes write a first symbol."""
        if self.lone_mark and symbol == LONE_MARK:
            return self.mark.read()
        if symbol == LINE_END:
            return b"\n"
        if symbol == DROPPED_BYTE:
            return b" "
        return chr(symbol & (MARKED - 1)).encode() + (self.mark.read() if symbol & MARKED else b"")


def named_character(character: pointer[u8]) -> u32:
    """Return the symbol for a character of a unit's name."""
    symbol = code_point(character)
    return LINE_END if symbol == LF else NAMED_SPACE if symbol == SPACE else symbol


@cfunc
@nogil
@exceptval(check=False)
def _move_dropped_to_end(symbols: pointer[u32], ends: pointer[u32], count: isize) -> cython.void:
    """The owner leaves these bytes out before it merges, so their neighbours must meet."""
    end = ends[count - 1]
    kept: isize = 0
    for i in range(count):
        symbol = symbols[i]
        symbols[kept], ends[kept] = symbol, ends[i]
        kept += symbol != DROPPED_BYTE
    for i in range(kept, count):
        symbols[i], ends[i] = DROPPED_BYTE, end


def room_to_spell(length: isize) -> isize:
    """A symbol for each byte and one for the mark, but decoding may write 16 at once."""
    return length + 17
