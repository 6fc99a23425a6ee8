"""The stage that turns added tokens into marks, by the rules of tokenizers 1.0.

The leftmost and then longest token is taken. If it is special and those are not allowed, all of it
stays text. If it must be a single word and is not, the search goes on from its second character.
"""

from collections.abc import Sequence
from typing import Any

import cython
from cython import address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import ADDED_TOKEN, ADDED_TOKEN_BYTES, SPACE
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length
from cython.cimports.bpe_cli.kernels.normalize.literals import Literals
from cython.cimports.bpe_cli.kernels.normalize.prefixes import PrefixFilter
from cython.cimports.bpe_cli.kernels.normalize.stage import Stage

from bpe_cli.errors import BpeError, TextError
from bpe_cli.kernels.base.utf8 import INVALID

MOST_TOKENS = 1 << 18  # a mark has three bytes of six bits

Flags: Any = cython.struct(stays_text=u8, lstrip=u8, rstrip=u8, single_word=u8)


@final
@cclass
class TokenTable:
    """Threads share one."""

    literals: Literals
    prefixes: PrefixFilter
    memory: Buffer
    flags: pointer[Flags]
    word_bounds: Buffer  # sorted code points, at which word characters start and stop in turn
    comes_first: cython.bint
    strips_spaces: cython.bint

    def __init__(
        self,
        texts: Sequence[bytes],
        tokens: Sequence[Any],
        allow_special: bool,
        comes_first: bool,
        strips_spaces: bool,
    ) -> None:
        """`texts` has what to look for in place of each AddedToken, which is empty to leave it out.

        The table that `comes_first` reads the text as it was given, where a mark is invalid UTF-8.
        `strips_spaces` is off where a space stands for the owner's `▁`, which is no whitespace.
        """
        if len(tokens) > MOST_TOKENS:
            raise BpeError(f"the model has more than {MOST_TOKENS:,} added tokens")
        self.literals = Literals(texts)
        self.prefixes = PrefixFilter([*texts, bytes([ADDED_TOKEN] * comes_first)])
        self.comes_first = comes_first
        self.strips_spaces = strips_spaces
        self.memory = Buffer()
        self.flags = cast(pointer[Flags], self.memory.reserve(len(tokens) * cython.sizeof(Flags)))
        self.word_bounds = Buffer()
        for index, token in enumerate(tokens):
            if texts[index]:
                self.flags[index] = Flags(
                    stays_text=token.special and not allow_special,
                    lstrip=token.lstrip,
                    rstrip=token.rstrip,
                    single_word=token.single_word,
                )
                if token.single_word and not self.word_bounds.size:
                    self.word_bounds.load(_word_bounds())

    @cfunc
    @nogil
    @exceptval(check=False)
    def is_word_character(self, character: u32) -> cython.bint:
        bounds = cast(pointer[u32], self.word_bounds.data)
        passed: isize = 0
        most: isize = self.word_bounds.size // 4
        while passed < most:
            middle: isize = (passed + most) // 2
            if bounds[middle] <= character:
                passed = middle + 1
            else:
                most = middle
        return passed & 1


def _word_bounds() -> bytes:
    from bpe_cli.kernels.normalize.unicode_data import WORD_BOUNDS

    return b"".join([int(bound, 16).to_bytes(4, "little") for bound in WORD_BOUNDS.split()])


@final
@cclass
class TokenStage(Stage):
    table: TokenTable

    def __init__(self, table: TokenTable, documents: bool) -> None:
        super().__init__(table.prefixes, documents)
        self.table = table

    @cfunc
    @nogil
    @exceptval(-1)
    def edit(self) -> fallible:
        index: isize = 0
        start = self.next_candidate(0)
        while start < self.size:
            if self.text[start] == ADDED_TOKEN and self.table.comes_first:
                raise TextError(INVALID, start)
            end = self.table.literals.longest(self, start, address(index))
            flags = self.table.flags + index
            if end == start:
                end += 1
            elif flags.stays_text:
                self.specials_as_text += 1
            elif flags.single_word and self._touches_word(start, end):
                end = start + 1
            else:
                start = self._whitespace_start(start) if flags.lstrip else start
                end = self._whitespace_end(end) if flags.rstrip else end
                self._mark(start, end, index)
            start = self.next_candidate(end)

    @cfunc
    @nogil
    @exceptval(check=False)
    def _touches_word(self, start: isize, end: isize) -> cython.bint:
        before, after = self.character_at(self.character_before(start)), self.character_at(end)
        return self.table.is_word_character(before) or self.table.is_word_character(after)

    @cfunc
    @nogil
    @exceptval(check=False)
    def _whitespace_start(self, start: isize) -> isize:
        while start > self.copied and self._is_whitespace(before := self.character_before(start)):
            start = before
        return start

    @cfunc
    @nogil
    @exceptval(check=False)
    def _whitespace_end(self, end: isize) -> isize:
        while self._is_whitespace(end):
            end += character_length(self.text[end])
        return end

    @cfunc
    @nogil
    @exceptval(check=False)
    def _is_whitespace(self, position: isize) -> cython.bint:
        """Unicode's White_Space, except for the end of a line."""
        character = self.character_at(position)
        if character == SPACE:
            return self.table.strips_spaces
        return not self.ends_stretch(position) and (
            0x09 <= character <= 0x0D
            or 0x2000 <= character <= 0x200A
            or character in (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
        )

    @cfunc
    @nogil
    @exceptval(-1)
    def _mark(self, start: isize, end: isize, index: isize) -> fallible:
        mark = declare(cython.uchar[ADDED_TOKEN_BYTES])
        mark[0] = ADDED_TOKEN
        for i in range(3):
            mark[3 - i] = 0x80 | index >> 6 * i & 0x3F
        self.replace(start, end, mark, ADDED_TOKEN_BYTES)
