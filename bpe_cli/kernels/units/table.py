"""The table of units: each one's name, id, kind and two parts, and the merges between them.

    unit  name     id  kind     parts
       1  </s>      2  control
       2  ▁       260  normal
       3  t       344  normal
       4  ▁t      356  normal   2, 3

A name is spelled as merges spell it: `low</w>`, `▁low` or `Ġlow`. Units are numbered in the order
in which they were added, which need not be that of their ids. A unit's parts are those of the
first merge that makes it.

Text can only become a unit that `find` finds. The reserved kinds, such as controls, are kept under
a key that no text has, so the word `<s>` is never the control `<s>`.

Only readers of files and learners add to a table. Once it is in a Model, threads share it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, final, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ADDED,
    BYTE,
    CONTROL,
    FOREIGN,
    LF,
    NO_ID,
    NO_RANK,
    NO_UNIT,
    NORMAL,
    SPACE,
    TERM,
    UNUSED,
    Batch,
    Entry,
    Merge,
    Text,
    Unit,
)
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, fallible, isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8String
from cython.cimports.libc.string import memchr, memcmp, memcpy

from bpe_cli.errors import BpeError

RESERVED_KEY = declare(cython.const[u8], 0xFF)  # which UTF-8 never holds
QUEUED_BYTES = declare(cython.const[isize], 2048)
BASIC_CHARACTERS = "▁" + "".join(map(chr, range(0x21, 0x7F)))  # which all raw codes have


class Kind:
    """These are the kinds of unit, as base/layouts.pxd describes them."""

    normal, term, unused = NORMAL, TERM, UNUSED
    byte, control, added, foreign = BYTE, CONTROL, ADDED, FOREIGN


@final
@cclass
class UnitTable:
    units: pointer[Unit]
    merges: pointer[Merge]
    count: isize
    merge_count: isize

    def __init__(self, expected: isize = 0) -> None:
        """Growing takes longer than filling, so say how many units are `expected`."""
        self.names = WordTable(expected, 8 * expected)
        self.unit_memory = Buffer()
        self.merge_memory = Buffer()
        self.key = Buffer()
        self.unit_memory.reserve(expected * cython.sizeof(Unit))
        self.merge_memory.reserve(expected * cython.sizeof(Merge))
        _append_unit(self, Unit(name=0, id=NO_ID, left=0, right=0, kind=NORMAL, ends_word=False))

    def __len__(self) -> int:
        return self.count - 1

    def __reduce__(self) -> tuple[Any, ...]:
        names = [_bytes(self.name(unit)) for unit in range(1, self.count)]
        return _restored, (names, self.unit_memory.read(), self.merge_memory.read())

    def name(self, unit: u32) -> Text:
        entry = self.names.entry_at(self.units[unit].name)
        skipped: isize = self.units[unit].kind >= BYTE
        key: pointer[u8] = entry.text
        return Text(data=key + skipped, length=entry.length - skipped)

    def find(self, name: pointer[u8], length: isize) -> u32:
        """Return the unit that text of this name would be, or NO_UNIT."""
        entry = self.names.find(name, length) if length else NULL
        return NO_UNIT if entry == NULL else cast(u32, entry.value)

    def find_reserved(self, name: pointer[u8], length: isize) -> u32:
        key = Buffer()  # not `self.key`, since threads share a table
        return self.find(_reserved_key(key, name, length), length + 1)

    def intern(self, name: pointer[u8], length: isize, kind: u8) -> u32:
        """Find the unit, or add it without an id. The name must lie in a Buffer."""
        if kind >= BYTE:
            name = _reserved_key(self.key, name, length)
            length += 1
        entry = self.names.add(name, length)
        if entry.value == NO_UNIT:
            _add_unit(self, entry, kind)
        return cast(u32, entry.value)

    def intern_all(self, batch: pointer[Batch]) -> fallible:
        """Do the same for many NORMAL units. Each is then the `value` of its entry."""
        self.names.add_all(batch)
        for miss in range(batch.miss_count):
            if (entry := batch.entries[batch.misses[miss]]).value == NO_UNIT:
                _add_unit(self, entry, NORMAL)

    def intern_joined(self, left: Text, right: Text) -> u32:
        joined = self.key.reserve(left.length + right.length)
        copy_short(joined, left.data, left.length)
        copy_short(joined + left.length, right.data, right.length)
        return self.intern(joined, left.length + right.length, NORMAL)

    def add_merge(self, left: u32, right: u32, result: u32, is_tied: cython.bint) -> fallible:
        """A merge that `is_tied` has the rank of the one before, and the leftmost pair wins."""
        if self.merge_count + 1 >= NO_RANK:
            raise BpeError(f"the codes have more than the limit of {NO_RANK - 1:,} merges")
        rank: u32 = self.merges[self.merge_count - 1].rank if is_tied else self.merge_count
        merge = Merge(left=left, right=right, result=result, rank=rank)
        self.merge_memory.append(cast(pointer[u8], address(merge)), cython.sizeof(Merge))
        self.merges = cast(pointer[Merge], self.merge_memory.data)
        self.merge_count += 1
        if self.units[result].left == NO_UNIT:
            self.units[result].left, self.units[result].right = left, right

    def add(self, ids: Iterable[tuple[str, int]], kind: u8 = NORMAL) -> None:
        """Give these names these ids, or none for -1. New ones become units of that kind."""
        text = Buffer()
        number: cython.int
        for name, number in ids:
            text.load(PyUnicode_AsUTF8String(name))
            if text.size:
                unit = self.intern(text.data, text.size, kind)
                self.units[unit].id = number

    def add_merge_lines(self, lines: bytes) -> None:
        """Each line is exactly `left right` and LF."""
        text, queue = Buffer(lines), MergeQueue(self)
        start, end = text.data, text.data + text.size
        while start < end:
            space = cast(pointer[u8], memchr(start, SPACE, end - start))
            following = cast(pointer[u8], memchr(space, LF, end - space)) + 1
            left = Text(data=start, length=space - start)
            queue.add(left, Text(data=space + 1, length=following - space - 2))
            start = following
        queue.flush()

    def add_merge_pairs(self, merges: Iterable[tuple[str, str]]) -> None:
        """No name may be empty."""
        left, right, queue = Buffer(), Buffer(), MergeQueue(self)
        for first, second in merges:
            left.load(PyUnicode_AsUTF8String(first))
            right.load(PyUnicode_AsUTF8String(second))
            queue.add(
                Text(data=left.data, length=left.size), Text(data=right.data, length=right.size)
            )
        queue.flush()

    def has_repeated_merges(self) -> bool:
        seen = KeyTable()
        for i in range(self.merge_count):
            merge = self.merges[i]
            if self.units[merge.result].left != merge.left:  # the others are its parts
                seen.add(cast(u64, merge.right) << 32 | merge.left)
        merged: isize = 0
        for unit in range(self.count):
            merged += self.units[unit].left != NO_UNIT
        return merged + seen.count < self.merge_count

    def index(self, name: str, reserved: bool = False) -> int:
        """Return the unit's number, or 0 if there is no such unit."""
        text = Buffer(name.encode())
        if reserved:
            return self.find_reserved(text.data, text.size)
        return self.find(text.data, text.size)

    def id_of(self, name: str, reserved: bool = False) -> int | None:
        number = self.units[self.index(name, reserved)].id
        return None if number == NO_ID else number

    def id_limit(self) -> int:
        """Return one more than the largest id."""
        largest: cython.int = NO_ID
        for unit in range(self.count):
            largest = max(largest, self.units[unit].id)
        return cast(isize, largest) + 1

    def rows(self, kind: int | None = None) -> list[tuple[str, int, int]]:
        """List the name, id (or -1) and kind of every unit, or of those of one kind."""
        wanted: cython.int = -1 if kind is None else kind
        return [
            (_bytes(self.name(unit)).decode(), self.units[unit].id, self.units[unit].kind)
            for unit in range(1, self.count)
            if wanted < 0 or self.units[unit].kind == wanted
        ]

    def lacking_ids(self) -> list[str]:
        return [
            _bytes(self.name(unit)).decode()
            for unit in range(1, self.count)
            if self.units[unit].id == NO_ID
        ]

    def merge_pairs(self) -> list[tuple[str, str]]:
        names = ["", *[_bytes(self.name(unit)).decode() for unit in range(1, self.count)]]
        merges = self.merges
        return [(names[merges[i].left], names[merges[i].right]) for i in range(self.merge_count)]

    def merge_ranks(self) -> list[int]:
        return [self.merges[i].rank for i in range(self.merge_count)]

    def merge_lines(self) -> bytes:
        """Write the merges as `add_merge_lines` reads them."""
        lines = Buffer()
        for i in range(self.merge_count):
            left, right = self.name(self.merges[i].left), self.name(self.merges[i].right)
            line = lines.reserve(lines.size + left.length + right.length + 2) + lines.size
            copy_short(line, left.data, left.length)
            copy_short(line + left.length + 1, right.data, right.length)
            line[left.length], line[left.length + right.length + 1] = SPACE, LF
            lines.size += left.length + right.length + 2
        return lines.read()

    def merges_within(self, units: isize) -> int:
        """Count the merges before the first that needs more than so many units."""
        for i in range(self.merge_count):
            if max(self.merges[i].left, self.merges[i].right, self.merges[i].result) > units:
                return i
        return self.merge_count

    def copy(self, with_ids: cython.bint = True) -> UnitTable:
        table: UnitTable = self.first(self.merge_count, self.count - 1)
        for unit in range(0 if with_ids else table.count):
            table.units[unit].id = NO_ID
        return table

    def first(self, merges: isize, units: isize) -> UnitTable:
        """Copy so many merges, with the units that they need and at least so many."""
        for i in range(merges):
            merge = self.merges[i]
            units = max(units, merge.left, merge.right, merge.result)
        table = UnitTable(units)
        for unit in range(1, units + 1):
            name = self.name(unit)
            table.intern(name.data, name.length, self.units[unit].kind)
            table.units[unit].id = self.units[unit].id
        _add_merges(table, self.merges, merges)
        return table


@final
@cclass
class MergeQueue:
    """Adds merges to a table by their parts' names, many at once, so that the lookups overlap."""

    batch: pointer[Batch]

    def __init__(self, table: UnitTable) -> None:
        self.table = table
        self.names, self.memory = Buffer(), Buffer()
        self.batch = cast(pointer[Batch], self.memory.reserve(cython.sizeof(Batch)))

    def add(self, left: Text, right: Text) -> fallible:
        """The names must lie in a Buffer. Call `flush` after the last."""
        start, length = self.names.size, left.length + right.length
        names = self.names.reserve(start + 2 * length) + start
        for copy in range(2):  # once as the parts, and once as their result
            copy_short(names + copy * length, left.data, left.length)
            copy_short(names + copy * length + left.length, right.data, right.length)
        starts, ends = self.batch.starts + self.batch.count, self.batch.ends + self.batch.count
        starts[0] = start
        starts[1] = ends[0] = start + left.length
        starts[2] = ends[1] = start + length
        ends[2] = self.names.size = start + 2 * length
        self.batch.count += 3
        if self.names.size > QUEUED_BYTES:
            self.flush()

    def flush(self) -> fallible:
        self.batch.text = self.names.data
        self.table.intern_all(self.batch)
        for i in range(self.batch.count // 3):
            units = self.batch.entries + 3 * i
            self.table.add_merge(units[0].value, units[1].value, units[2].value, False)
        self.batch.count = self.names.size = 0


def _restored(names: list[bytes], unit_bytes: bytes, merge_bytes: bytes) -> UnitTable:
    table, text = UnitTable(len(names)), Buffer()
    units, merges = Buffer(unit_bytes), Buffer(merge_bytes)
    old = cast(pointer[Unit], units.data)
    for name in names:
        old += 1
        text.load(name)
        unit = table.intern(text.data, text.size, old.kind)
        table.units[unit].id = old.id
    _add_merges(table, cast(pointer[Merge], merges.data), merges.size // cython.sizeof(Merge))
    return table


@cfunc
def _add_merges(table: UnitTable, merges: pointer[Merge], count: isize) -> fallible:
    for i in range(count):
        table.add_merge(merges[i].left, merges[i].right, merges[i].result, merges[i].rank != i)


@cfunc
def _add_unit(table: UnitTable, entry: pointer[Entry], kind: u8) -> fallible:
    entry.value = table.count
    ends_word = entry.length >= 4 and memcmp(entry.text + entry.length - 4, b"</w>", 4) == 0
    name = table.names.reference_to(entry)
    _append_unit(table, Unit(name=name, id=NO_ID, left=0, right=0, kind=kind, ends_word=ends_word))


@cfunc
def _append_unit(table: UnitTable, unit: Unit) -> fallible:
    table.unit_memory.append(cast(pointer[u8], address(unit)), cython.sizeof(Unit))
    table.units = cast(pointer[Unit], table.unit_memory.data)
    table.count += 1


@cfunc
def _reserved_key(scratch: Buffer, name: pointer[u8], length: isize) -> pointer[u8]:
    key = scratch.reserve(length + 1)
    key[0] = RESERVED_KEY
    memcpy(key + 1, name, length)
    return key


@cfunc
def _bytes(text: Text) -> bytes:
    return cast(bytes, text.data[: text.length])
