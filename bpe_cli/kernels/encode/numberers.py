"""The cutters that number units. They leave each span's `symbol` as an index for a NameWriter."""

import cython
from cython import NULL, address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BATCH_BYTES,
    FIRST_BYTE_ID,
    FIRST_COMPOUND,
    PROTECTED,
    Batch,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable
from cython.cimports.bpe_cli.kernels.encode.inventory import Inventory
from cython.cimports.bpe_cli.kernels.rewrite.writers import Writer
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans


@final
@cclass
class RawNumberer(Cutter):
    """Gives units their ids in raw codes. It cuts a character without one into its bytes, and
    undoes the merges that a vocabulary lacks."""

    inventory: Inventory
    symbol_ids: Buffer  # of the characters, and then of the compounds
    characters: u32
    is_unwanted: Buffer  # by id; empty without a vocabulary
    pending: Buffer

    def __init__(self, inventory: Inventory, vocabulary: WordTable | None) -> None:
        self.inventory = inventory
        self.pending = Buffer()
        self.symbol_ids = Buffer(inventory.character_ids.read())
        self.characters = self.symbol_ids.size // 4  # which is also the index of a 0
        self.symbol_ids.append(cast(pointer[u8], b"\0\0\0\0"), 4)
        self.symbol_ids.append(inventory.merge_ids.data, inventory.merge_ids.size)

        self.is_unwanted = Buffer()
        if vocabulary is not None:
            self.is_unwanted.load(bytes(inventory.count))
            entry = inventory.ids.next_entry(NULL)
            while entry != NULL:
                is_lacking = vocabulary.find(entry.text, entry.length) == NULL
                is_merge = inventory.units[entry.value].left != 0
                self.is_unwanted.data[entry.value] = is_lacking and is_merge
                entry = inventory.ids.next_entry(entry)

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        units = spans.spare(spans.text_bytes + spans.count)  # a leading mark has no width
        unit: pointer[Span] = units
        symbol_ids, characters = cast(pointer[u32], self.symbol_ids.data), self.characters
        is_filtered: cython.bint = self.is_unwanted.size != 0
        for i in range(spans.count):
            whole = spans.items[i]
            compound: u32 = whole.symbol - FIRST_COMPOUND + characters + 1
            index = compound if whole.symbol >= FIRST_COMPOUND else min(whole.symbol, characters)
            whole.symbol = symbol_ids[index]
            if whole.flags & PROTECTED:
                term = self.inventory.ids.find(spans.text + whole.start, whole.end - whole.start)
                whole.symbol = 0 if term == NULL else term.value
            if whole.symbol == 0:
                unit = _write_bytes(spans.text, whole, unit)
            elif is_filtered and self.is_unwanted.data[whole.symbol]:
                unit += self._write_parts(whole, unit)
            else:
                unit[0] = whole
                unit += 1
        spans.replace(units, unit - units)

    @cfunc
    @nogil
    @exceptval(-1)
    def _write_parts(self, whole: Span, first: pointer[Span]) -> isize:
        """Undo the unwanted merges, and return how many units that leaves."""
        units, unit = self.inventory.units, first
        pending = cast(pointer[u32], self.pending.reserve(4 * (whole.end - whole.start + 2)))
        pending[0] = whole.symbol
        depth: isize = 1
        start = whole.start
        while depth:
            depth -= 1
            part = pending[depth]
            if self.is_unwanted.data[part]:
                pending[depth], pending[depth + 1] = units[part].right, units[part].left
                depth += 2
            else:
                unit[0] = Span(start=start, end=start + units[part].width, symbol=part, flags=0)
                start = unit.end
                unit += 1
        unit[-1].flags = whole.flags
        return cast(isize, unit - first)


@cfunc
@nogil
@exceptval(check=False)
def _write_bytes(text: pointer[u8], whole: Span, unit: pointer[Span]) -> pointer[Span]:
    for byte in range(whole.start, whole.end):
        unit[0] = Span(start=byte, end=byte + 1, symbol=FIRST_BYTE_ID + text[byte], flags=0)
        unit += 1
    unit[-1].flags = whole.flags
    return unit


@final
@cclass
class TextNumberer(Cutter):
    """Looks each unit up as it would be written. Its index is its entry's value, or else 0."""

    writer: Writer
    indices: WordTable
    written: Buffer
    bound_memory: Buffer
    batch: Batch

    def __init__(self, writer: Writer, indices: WordTable) -> None:
        self.writer = writer
        self.indices = indices
        self.written = Buffer()
        self.bound_memory = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        bounds = cast(pointer[u32], self.bound_memory.reserve(4 * (spans.count + 1)))
        self.writer.write(spans, self.written, bounds + 1)
        batch = address(self.batch)
        batch.text = self.written.data
        first: isize = 0
        while first < spans.count:  # there may be more units than a batch holds
            batch.count = min(spans.count - first, BATCH_BYTES)
            for i in range(batch.count):
                batch.starts[i], batch.ends[i] = bounds[first + i], bounds[first + i + 1] - 1
            self.indices.find_all(batch)
            for i in range(batch.count):
                entry = batch.entries[i]
                spans.items[first + i].symbol = 0 if entry == NULL else entry.value
            first += batch.count


def index_table(units: list[str]) -> WordTable:
    """For a TextNumberer: each unit has its position, counting from 1."""
    table = WordTable(len(units))
    text = Buffer()
    index: isize
    for index, unit in enumerate(units, 1):
        text.load(unit.encode())
        if text.size:
            table.add(text.data, text.size).value = index
    return table
