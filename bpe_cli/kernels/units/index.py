"""Which unit of the table a span is, and what must be done with that unit before it is written.

Most spans have their unit in the symbol that the encoder left. The others are looked up by name:
a protected term, or a piece whose last symbol has the end-of-word mark although its word goes on.
"""

from collections.abc import Iterable

import cython
from cython import cast, cclass, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ADDED_TOKEN,
    BYTE,
    ENDS_WORD,
    GONE,
    LONE_MARK,
    MARKED,
    NO_ID,
    NO_UNIT,
    PROTECTED,
    SPELL_IN_BYTES,
    TERM,
    UNDO,
    UNUSED,
    WRITE_UNKNOWN,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.units.strings import Strings, write_byte_name
from cython.cimports.bpe_cli.kernels.units.table import UnitTable


@final
@cclass
class UnitIndex:
    """Threads share one, once its actions are set."""

    characters: u32
    byte_units: cython.uint[256]

    def __init__(
        self, table: UnitTable, alphabet: Alphabet, byte_fallback: bool, added: Iterable[int]
    ) -> None:
        """`added` has the unit of each added token."""
        self.table = table
        self.alphabet = alphabet
        self.actions = Buffer(bytes(table.count))
        self.actions.data[NO_UNIT] = SPELL_IN_BYTES if byte_fallback else WRITE_UNKNOWN
        self.added_units = Buffer(b"".join([unit.to_bytes(4, "little") for unit in added]))

        scratch = Buffer()
        symbols = cast(pointer[u32], scratch.reserve(4 * table.count))
        for unit in range(1, table.count):
            name, kind = table.name(unit), table.units[unit].kind
            symbol = GONE if kind >= BYTE else alphabet.symbol_named(name.data, name.length)
            symbols[unit] = GONE if alphabet.lone_mark and symbol == LONE_MARK else symbol
            if symbols[unit] != GONE:
                self.characters = max(self.characters, (symbol & (MARKED - 1)) + 1)
            if kind == UNUSED:
                self.actions.data[unit] = UNDO
        self.first_units = Buffer()
        first = cast(pointer[u32], self.first_units.reserve(8 * (self.characters + 1)))
        for unit in range(1, table.count):
            if symbols[unit] != GONE:
                is_marked = symbols[unit] >= MARKED
                first[(symbols[unit] & (MARKED - 1)) + (self.characters + 1) * is_marked] = unit

        for byte in range(256 if byte_fallback else 0):
            write_byte_name(byte, scratch.data)
            self.byte_units[byte] = table.find_reserved(scratch.data, 6)

    def require_ids(self, can_undo: bool, can_spell: bool) -> bool:
        """Deal with the units that have no id, and return whether any may be unknown.

        Their merges are undone if `can_undo`, and the rest become bytes if `can_spell`.
        """
        action: u8 = UNDO * can_undo | (SPELL_IN_BYTES if can_spell else WRITE_UNKNOWN)
        found: u8 = 0
        for unit in range(1, self.table.count):
            if self.table.units[unit].id == NO_ID:
                self.actions.data[unit] |= action
                found |= action
        return found & WRITE_UNKNOWN != 0

    def require_vocabulary(self, vocabulary: WordTable, written: Strings) -> None:
        """Undo the merges whose units it lacks."""
        for unit in range(1, self.table.count):
            name = written.slices[unit]
            if not (name.length and vocabulary.find(written.text.data + name.start, name.length)):
                self.actions.data[unit] |= UNDO

    def avoid(self, names: Iterable[str]) -> None:
        """Undo these units, down to bytes if need be."""
        for name in names:
            self.actions.data[self.table.index(name)] |= UNDO | SPELL_IN_BYTES

    def has_every_byte(self) -> bool:
        for byte in range(256):
            if self.table.units[self.byte_units[byte]].id == NO_ID:
                return False
        return True

    def has_merges_to_undo(self) -> bool:
        for unit in range(1, self.table.count):
            if self.actions.data[unit] & UNDO and self.table.units[unit].left != NO_UNIT:
                return True
        return False

    def unit_named(self, text: pointer[u8], span: pointer[Span], scratch: Buffer) -> isize:
        """Look a span up by its text."""
        start, length = text + span.start, span.end - span.start
        if span.flags & PROTECTED and start[0] == ADDED_TOKEN:
            number = (start[1] & 63) << 12 | (start[2] & 63) << 6 | start[3] & 63
            return cast(isize, cast(pointer[u32], self.added_units.data)[number])
        name = scratch.reserve(3 * cast(isize, length))
        scratch.size = self.alphabet.write_name(start, length, name) - name
        if self.alphabet.ends_words:
            self.alphabet.mark_name(scratch, span.flags & ENDS_WORD)
            return self.table.find(scratch.data, scratch.size)
        unit: isize = self.table.find(name, scratch.size)
        return unit if self.table.units[unit].kind == TERM else NO_UNIT
