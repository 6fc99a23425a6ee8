"""What decoding needs to know of a model: the text of each unit, and the unit of each id."""

from collections.abc import Iterable

import cython
from cython import cast, cclass, declare, final, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BYTE,
    CONTROL,
    END_OF_DOCUMENT,
    NO_ID,
    NO_UNIT,
    SPACE,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.rewrite.layouts import (
    HAS_PREFIX,
    LEAVES_START,
    SHORT,
    SILENT,
    SPACE_FOLLOWS,
    WATCHED,
    Spelling,
)
from cython.cimports.bpe_cli.kernels.units.strings import Strings
from cython.cimports.bpe_cli.kernels.units.table import UnitTable
from cython.cimports.libc.string import memcpy

NOT_UTF8 = declare(cython.const[u8], 0xC0)  # stands in for 0xFF, which would end a document


@final
@cclass
class Lexicon:
    """Each unit's text, and the unit of each id and written name. Threads share one."""

    spellings: pointer[Spelling]
    id_units: pointer[u32]
    names: WordTable | None
    replaced: cython.uchar[256]

    def __init__(
        self,
        table: UnitTable,
        alphabet: Alphabet,
        texts: Strings,
        strips_prefix: bool,
        strips_until_text: bool,
        visible: u32,
        breaks: bytes,
    ) -> None:
        """Controls are silent, but for the `visible` one. The bytes of `breaks` become spaces."""
        self.table, self.alphabet, self.texts = table, alphabet, texts
        self.strips_prefix = strips_prefix
        for byte in range(256):
            self.replaced[byte] = SPACE if byte in breaks else byte
        self.replaced[END_OF_DOCUMENT] = NOT_UTF8
        self.far_ids, self.direct_ids, self.memory = KeyTable(), 2 * table.count, Buffer()
        memory = self.memory.reserve(table.count * (cython.sizeof(Spelling) + 3 * 4))
        self.spellings = cast(pointer[Spelling], memory)
        self.id_units = cast(pointer[u32], self.spellings + table.count)
        for unit in range(1, table.count):
            row, text = table.units[unit], texts.text.data + texts.slices[unit].start
            flags: u8 = SILENT * (row.kind == CONTROL and unit != visible)
            flags |= SPACE_FOLLOWS * (alphabet.ends_words and (row.ends_word or row.kind >= BYTE))
            self.replace_breaks(text, text + texts.slices[unit].length)
            flags |= HAS_PREFIX * (strips_prefix and row.kind != CONTROL and text[0] == SPACE)
            is_bare: cython.bint = texts.slices[unit].length == 1 and flags & HAS_PREFIX != 0
            is_empty: cython.bint = texts.slices[unit].length == 0
            flags |= LEAVES_START * (is_empty or (is_bare and strips_until_text))
            spelling = self.spellings + unit
            memcpy(spelling.text, text, SHORT)
            spelling.length, spelling.flags = min(texts.slices[unit].length, SHORT + 1), flags
            if row.id != NO_ID:  # added tokens come last, and so prevail
                place: u64 = row.id
                if place >= self.direct_ids:
                    place = self.direct_ids + self.far_ids.add(place)
                self.id_units[place] = unit

    def watch(self, units: Iterable[int]) -> None:
        """Have decoders note whether they meet these units."""
        for unit in units:
            self.spellings[unit].flags |= WATCHED

    def keep_space(self, unit: u32) -> None:
        """Have this unit keep its space even at the start of a record."""
        self.spellings[unit].flags &= ~(HAS_PREFIX | LEAVES_START)

    def know_names(self, written: Strings) -> None:
        """Call this before decoding units. Of two with one name, that which text gives prevails."""
        names = WordTable(written.count, written.text.size)
        for unit in range(1, written.count):
            name = written.slices[unit]
            if name.length:
                entry = names.add(written.text.data + name.start, name.length)
                if entry.value == NO_UNIT or self.table.units[unit].kind < BYTE:
                    entry.value = unit
        self.names = names

    def replace_breaks(self, text: pointer[u8], end: pointer[u8]) -> cython.void:
        for i in range(end - text):
            text[i] = self.replaced[text[i]]
