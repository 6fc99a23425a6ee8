"""How a word becomes its first symbols, for the learner and the encoders alike.

A first symbol is its code point, so that unseen characters need no table:
"low" is `l`, `o`, `w | MARKED`, or in the paper's scheme `l`, `o`, `w`, `LONE_MARK`.
"""

from collections.abc import Mapping

from cython import cast, cclass, final, pointer
from cython.cimports.bpe_cli.kernels.layouts import GONE, LONE_MARK, MARKED
from cython.cimports.bpe_cli.kernels.machine import isize, u8, u32
from cython.cimports.bpe_cli.kernels.memory import Buffer
from cython.cimports.bpe_cli.kernels.utf8 import character_length, code_point, decode_utf8
from cython.cimports.libc.string import memcmp


@final
@cclass
class Alphabet:
    def __init__(
        self, bytewise: bool, glued_mark: bool, lone_mark: bool, respelling: Mapping[int, str]
    ) -> None:
        """`respelling` gives the character that stands for a byte or a code point."""
        self.bytewise = bytewise
        self.glued_mark = glued_mark
        self.lone_mark = lone_mark
        self.respelling = Buffer()
        self.respelling.size = max(respelling, default=-1) + 1
        table = cast(pointer[u32], self.respelling.reserve(4 * self.respelling.size))
        for original in range(self.respelling.size):
            table[original] = original
        for key, character in respelling.items():
            table[key] = ord(character)

    def spell(
        self, text: pointer[u8], start: isize, end: isize, symbols: pointer[u32], ends: pointer[u32]
    ) -> isize:
        """Write the word's symbols and the offset after each, and return how many there are.

        That is at most one more than the word has bytes.
        """
        count: isize = end - start
        if self.bytewise:
            for i in range(count):
                symbols[i] = text[start + i]
                ends[i] = start + i + 1
        else:
            count = decode_utf8(text, start, end, symbols, ends)

        respelled: u32 = self.respelling.size
        if respelled:
            table = cast(pointer[u32], self.respelling.data)
            for i in range(count):
                if symbols[i] < respelled:
                    symbols[i] = table[symbols[i]]

        if self.glued_mark:
            symbols[count - 1] |= MARKED
        elif self.lone_mark:
            symbols[count] = LONE_MARK
            ends[count] = end
            count += 1
        return count

    def symbol_named(self, name: pointer[u8], length: isize) -> u32:
        """The first symbol that codes write like this, or GONE if there is none."""
        first = character_length(name[0])
        if length == first:
            return code_point(name)
        if self.glued_mark and length == first + 4 and memcmp(name + first, b"</w>", 4) == 0:
            return code_point(name) | MARKED
        if self.lone_mark and length == 4 and memcmp(name, b"</w>", 4) == 0:
            return LONE_MARK
        return GONE

    def name_of(self, symbol: u32) -> bytes:
        """How codes write a first symbol."""
        if self.lone_mark and symbol == LONE_MARK:
            return b"</w>"
        return chr(symbol & (MARKED - 1)).encode() + (b"</w>" if symbol & MARKED else b"")
