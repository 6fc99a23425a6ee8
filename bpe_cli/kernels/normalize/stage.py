"""What the stages share: finding the places that may change, and replacing text there.

A stage goes from one candidate of its PrefixFilter to the next, and calls `replace` from left to
right. Text is copied only from then on, so a block that needs no change costs just the search.

A stretch is the text of a record between added tokens. It ends at a token's mark, at the record's
end (LF with any CR before it, or else END_OF_DOCUMENT), or at the end of the block. The text may be
invalid UTF-8, which a stage must leave invalid.
"""

import cython
from cython import NULL, cast, cclass, cfunc, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ADDED_TOKEN,
    ADDED_TOKEN_BYTES,
    CR,
    END_OF_DOCUMENT,
    LF,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    fallible,
    isize,
    lowest_bit,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length, code_point
from cython.cimports.bpe_cli.kernels.normalize.layouts import NOT_A_CHARACTER, WINDOW_BYTES
from cython.cimports.bpe_cli.kernels.normalize.prefixes import PrefixFilter
from cython.cimports.libc.string import memcmp, memcpy

SPACE_MARK = "▁".encode()


def stretch_ends(documents: bool) -> list[bytes]:
    """The patterns that make each end of a stretch a candidate."""
    record_ends = [bytes([END_OF_DOCUMENT])] if documents else [b"\n", b"\r\n"]
    return [bytes([ADDED_TOKEN]), *record_ends]


@cclass
class Stage:
    """Each thread has its own. A subclass defines `edit`."""

    text: pointer[u8]
    size: isize
    copied: isize
    edited: cython.bint
    window_start: isize
    window_end: isize
    candidates: pointer[u64]
    words_left: u64

    def __init__(self, prefixes: PrefixFilter, documents: bool) -> None:
        self.prefixes = prefixes
        self.record_end = END_OF_DOCUMENT if documents else LF
        self.specials_as_text = 0
        self.output = Buffer()
        self.origins = Buffer()

    def rewrite(self, block: Buffer) -> Buffer:
        """The block itself if nothing changes, or else a buffer that the next call reuses."""
        self.tracing = False
        return _run(self, block)

    def trace(self, block: Buffer, origins: Buffer | None) -> Buffer:
        """As `rewrite`. After a change, `self.origins` has the source of each byte and the end.

        `origins` has the same of `block`, unless that is the text as it was given.
        """
        self.tracing = True
        self.earlier_origins = NULL if origins is None else cast(pointer[u64], origins.data)
        counted = self.specials_as_text
        try:
            return _run(self, block)
        finally:
            self.specials_as_text = counted

    def edit(self) -> fallible:
        raise NotImplementedError

    def next_candidate(self, position: isize) -> isize:
        """The first from `position` on, or else the size. Positions must never decrease."""
        while True:
            while self.words_left:
                word: isize = lowest_bit(self.words_left)
                starts = self.candidates[word]
                candidate: isize = self.window_start + 64 * word + lowest_bit(starts)
                if candidate >= position:
                    return candidate
                starts &= starts - 1
                self.candidates[word] = starts
                self.words_left &= self.words_left - (starts == 0)
            self.window_start = max(position, self.window_end)
            if self.window_start >= self.size:
                return self.size
            length: isize = min(self.size - self.window_start, WINDOW_BYTES)
            self.window_end = self.window_start + length
            window = self.text + self.window_start
            self.words_left = self.prefixes.search(window, length, self.candidates)

    def ends_stretch(self, position: isize) -> cython.bint:
        here = self.text + position
        if position >= self.size or here[0] == self.record_end:
            return True
        if here[0] == CR:
            return self.record_end == LF and position + 1 < self.size and here[1] == LF
        return here[0] == ADDED_TOKEN and _continues_for(self, position, ADDED_TOKEN_BYTES)

    def next_stretch(self, end: isize) -> isize:
        """Where the stretch starts that follows the one with this end."""
        if self.text[end] == ADDED_TOKEN:
            return end + ADDED_TOKEN_BYTES
        return end + 1 + (self.text[end] == CR)

    def character_at(self, position: isize) -> u32:
        """The code point, or NOT_A_CHARACTER for invalid bytes, a mark or the end of the block."""
        if position >= self.size:
            return NOT_A_CHARACTER
        first = self.text[position]
        if first < 0x80:
            return first
        if first & 0xF0 == 0xE0 and _continues_for(self, position, 3):  # the usual candidate
            here = self.text + position
            character: u32 = (first & 0x0F) << 12 | (here[1] & 0x3F) << 6 | here[2] & 0x3F
            return character if character >= 0x800 else NOT_A_CHARACTER
        length = character_length(first)
        if not (0xC2 <= first <= 0xF4 and _continues_for(self, position, length)):
            return NOT_A_CHARACTER
        character = code_point(self.text + position)
        return NOT_A_CHARACTER if length == 4 and character < 0x10000 else character

    def character_before(self, position: isize) -> isize:
        """Where the character starts that ends at `position`, or the size if none does."""
        if (
            position >= 3
            and self.text[position - 3] & 0xF0 == 0xE0
            and _continues_for(self, position - 3, 3)
        ):
            return position - 3
        for start in range(position - 1, max(position - 5, -1), -1):
            if self.text[start] & 0xC0 != 0x80:
                is_whole: cython.bint = start + character_length(self.text[start]) == position
                return start if is_whole else self.size
        return self.size

    def has_space_mark(self, position: isize) -> cython.bint:
        """Whether a literal `▁` starts here."""
        return position + 3 <= self.size and memcmp(self.text + position, b"\xe2\x96\x81", 3) == 0

    def replace(self, start: isize, end: isize, new: pointer[u8], length: isize) -> fallible:
        """All of the new bytes count as coming from `start`."""
        kept: isize = start - self.copied
        size: isize = self.output.size + kept + length
        if unlikely(size > self.output.capacity):
            self.output.reserve(size + self.size - end)
        if unlikely(self.tracing):
            _add_origins(self, start, length)
        target = self.output.data + self.output.size
        memcpy(target, self.text + self.copied, kept)
        for i in range(length):
            target[kept + i] = new[i]
        self.output.size = size
        self.copied = end
        self.edited = True


@cfunc
def _run(stage: Stage, block: Buffer) -> Buffer:
    stage.text, stage.size = block.data, block.size
    stage.output.size = stage.copied = 0
    stage.window_end = stage.words_left = 0
    stage.edited = False
    if block.size < WINDOW_BYTES:  # waiting to get the GIL back could take far longer than the work
        _edit_all(stage)
    else:
        with nogil:
            _edit_all(stage)
    return stage.output if stage.edited else block


@cfunc
@nogil
def _edit_all(stage: Stage) -> fallible:
    stage.edit()
    if stage.edited:
        stage.replace(stage.size, stage.size, NULL, 0)
        # A last line without its LF would be no line at all if it became empty.
        is_ended: cython.bint = (
            stage.output.size == 0 or stage.output.data[stage.output.size - 1] == LF
        )
        if stage.record_end == LF and stage.text[stage.size - 1] != LF and is_ended:
            stage.replace(stage.size, stage.size, cython.address(stage.record_end), 1)
        if stage.tracing:
            _add_origins(stage, stage.size, 1)
            stage.origins.size = 8 * (stage.output.size + 1)


@cfunc
@nogil
def _add_origins(stage: Stage, start: isize, length: isize) -> fallible:
    """For the text that is kept before `start`, and for `length` new bytes."""
    count: isize = start - stage.copied + length
    memory = stage.origins.reserve(8 * (stage.output.size + count))
    origins = cast(pointer[u64], memory) + stage.output.size
    for i in range(count):
        source: u64 = min(stage.copied + i, start)
        origins[i] = source if stage.earlier_origins == NULL else stage.earlier_origins[source]


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _continues_for(stage: Stage, start: isize, length: isize) -> cython.bint:
    """Whether the block has `length` bytes from `start`, all but the first of the form 10xxxxxx."""
    for i in range(start + 1, start + length):
        if i >= stage.size or stage.text[i] & 0xC0 != 0x80:
            return False
    return True
