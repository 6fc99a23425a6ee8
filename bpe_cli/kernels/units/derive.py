"""Working out the merges of a model that lists only its units, best first.

tiktoken and SentencePiece join any two neighbours that spell a unit. What happens inside a unit
does not depend on its surroundings, so it always comes about from the same two parts: those that
are left just before the end when its own name is encoded. One merge for each unit is thus enough.
With the units `ab`, `bc` and `abc`, in that order, `a b c` becomes `ab c`, so the merge is `ab c`.

A unit whose name never gets down to two parts cannot be reached by merging, and gets no merge.
"""

from typing import Any

import cython
from cython import address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BATCH_BYTES,
    NO_RANK,
    NO_UNIT,
    NORMAL,
    UNUSED,
    Batch,
)
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length
from cython.cimports.bpe_cli.kernels.units.table import UnitTable

from bpe_cli.errors import BpeError

# A part of a name. The last of a name is followed by one that only says where the name ends.
Part: Any = cython.struct(
    start=u32,
    unit=u32,
    joined=u32,  # the unit that this part and the next would spell, or NO_UNIT
)
# A name that is being encoded.
Name: Any = cython.struct(unit=u32, count=u32, parts=pointer[Part])

GROUP_BYTES = declare(cython.const[isize], 4096)  # of names whose lookups overlap
LONGEST_NAME = declare(cython.const[isize], 12_000)  # so that a group fits in a Batch


@final
@cclass
class Deriver:
    """Threads can `split` ranges of the units at once. Then one of them calls `add_merges`."""

    table: UnitTable
    count: isize
    ranks: Buffer  # by unit
    splits: Buffer  # by unit: the length of its left part's name, or 0, and its two parts

    def __init__(self, table: UnitTable, ranks: list[int] | None = None) -> None:
        """The units are in the order of their `ranks`, which are needed only if some are equal."""
        self.table = table
        self.count = table.count
        self.ranks = Buffer()
        self.splits = Buffer()
        self.splits.reserve(12 * table.count)
        by_unit = cast(pointer[u32], self.ranks.reserve(4 * table.count))
        for unit in range(1, table.count):
            by_unit[unit] = unit if ranks is None else ranks[unit - 1]
            if table.units[unit].kind != NORMAL and table.units[unit].kind != UNUSED:
                by_unit[unit] = NO_RANK
            elif table.name(unit).length > LONGEST_NAME:
                raise BpeError(f"a unit is longer than the limit of {LONGEST_NAME:,} bytes")
        by_unit[NO_UNIT] = NO_RANK

    def split(self, first: isize, stop: isize) -> None:
        """Find the two parts of these units."""
        group = Group(self)
        with nogil:
            while first < stop:
                first = group.fill(first, stop)
                group.encode()

    def add_merges(self) -> None:
        table, ranks = self.table, cast(pointer[u32], self.ranks.data)
        character = Buffer()
        last_rank: u32 = NO_RANK
        for unit in range(1, self.count):
            split = cast(pointer[u32], self.splits.data) + 3 * unit
            if split[0] == 0:
                continue
            for side in range(1, 3):
                if split[side] == NO_UNIT:  # a character can be merged without being a unit
                    name = table.name(unit)
                    start: isize = split[0] * (side - 1)
                    character.size = 0
                    character.append(name.data + start, character_length(name.data[start]))
                    split[side] = table.intern(character.data, character.size, UNUSED)
            table.add_merge(split[1], split[2], unit, ranks[unit] == last_rank)
            last_rank = ranks[unit]


@final
@cclass
class Group:
    """Encodes some names side by side, a merge of each in a round, so that cache misses overlap."""

    deriver: Deriver
    table: UnitTable
    memory: Buffer
    names: pointer[Name]
    count: isize
    parts: pointer[Part]
    answers: pointer[pointer[u32]]  # for each word of the batch, where its unit is to go
    batch: Batch

    def __init__(self, deriver: Deriver) -> None:
        self.deriver = deriver
        self.table = deriver.table
        self.memory = Buffer()
        each: isize = cython.sizeof(Name) + 8 + 2 * cython.sizeof(Part) + 1
        self.names = cast(pointer[Name], self.memory.reserve(BATCH_BYTES * each))
        self.answers = cast(pointer[pointer[u32]], self.names + BATCH_BYTES)
        self.parts = cast(pointer[Part], self.answers + BATCH_BYTES)
        self.batch.text = cast(pointer[u8], self.parts + 2 * BATCH_BYTES)

    @cfunc
    @nogil
    @exceptval(check=False)
    def fill(self, unit: isize, stop: isize) -> isize:
        """Start on the next names, as characters, and return the unit to go on from."""
        ranks, text = cast(pointer[u32], self.deriver.ranks.data), self.batch.text
        parts: pointer[Part] = self.parts
        size: isize = 0
        self.count = self.batch.count = 0
        while unit < stop and size < GROUP_BYTES:
            name = self.table.name(unit)
            if ranks[unit] != NO_RANK and name.length > character_length(name.data[0]):
                copy_short(text + size, name.data, name.length)
                end: isize = size + name.length
                count: isize = 0
                while size < end:
                    parts[count] = Part(start=size, unit=NO_UNIT, joined=NO_UNIT)
                    size += character_length(text[size])
                    count += 1
                parts[count].start = end
                for i in range(count - 1):
                    self._ask(parts + i, 2, address(parts[i].joined))
                self.names[self.count] = Name(unit=unit, count=count, parts=parts)
                self.count += 1
                parts += count + 1
            unit += 1
        return unit

    @cfunc
    @nogil
    @exceptval(-1)
    def encode(self) -> fallible:
        while self.batch.count:
            self.table.names.find_all(address(self.batch))
            for i in range(self.batch.count):
                entry = self.batch.entries[i]
                self.answers[i][0] = entry.value if entry else NO_UNIT
            self.batch.count = 0
            kept: isize = 0
            for i in range(self.count):
                self.names[kept] = self.names[i]
                kept += self._step(self.names + kept)
            self.count = kept

    @cfunc
    @nogil
    @exceptval(check=False)
    def _step(self, name: pointer[Name]) -> cython.bint:
        """Make the name's best merge, and return whether it has more to do."""
        ranks = cast(pointer[u32], self.deriver.ranks.data)
        parts: pointer[Part] = name.parts
        count: isize = name.count
        if count > 2:
            best: isize = 0
            least: u32 = NO_RANK
            for i in range(count - 1):
                rank = ranks[parts[i].joined]
                best = i if rank < least else best
                least = min(rank, least)
            if least == NO_RANK:
                return False
            parts[best].unit = parts[best].joined
            for i in range(best + 1, count):
                parts[i] = parts[i + 1]
            name.count = count = count - 1
            if count > 2:
                if best > 0:
                    self._ask(parts + best - 1, 2, address(parts[best - 1].joined))
                if best + 1 < count:
                    self._ask(parts + best, 2, address(parts[best].joined))
                return True
        split = cast(pointer[u32], self.deriver.splits.data) + 3 * cast(isize, name.unit)
        split[0] = parts[1].start - parts[0].start
        for side in range(2):
            split[side + 1] = parts[side].unit
            if parts[side].unit == NO_UNIT:
                self._ask(parts + side, 1, split + side + 1)
        return False

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _ask(self, first: pointer[Part], count: isize, answer: pointer[u32]) -> cython.void:
        """Have the next round look up what so many parts spell."""
        i = self.batch.count
        self.batch.starts[i], self.batch.ends[i] = first.start, first[count].start
        self.answers[i] = answer
        self.batch.count = i + 1
