"""Reading the `vocab` and `merges` of a tokenizer.json without a Python object for each token.

A JSON library has checked the syntax, so every string is closed and every bracket is matched.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cython
from cython import NULL, cast, cclass, cfunc, declare, exceptval, final, pointer
from cython.cimports.bpe_cli.kernels.base.json_strings import unescape
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import SPACE, Batch, Entry, Text
from cython.cimports.bpe_cli.kernels.base.machine import (
    EACH_BYTE,
    copy_short,
    isize,
    load64,
    lowest_bit,
    u8,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable, text_of
from cython.cimports.bpe_cli.kernels.base.utf8 import check_utf8
from cython.cimports.bpe_cli.kernels.units.table import MergeQueue, UnitTable
from cython.cimports.libc.stdint import INT32_MAX
from cython.cimports.libc.string import memchr

from bpe_cli.errors import BpeError, quoted

AT_ONCE = declare(cython.const[isize], 256)  # names whose lookups overlap
POPPED = declare(cython.const[u64], 1 << 32)  # is added to an id
QUOTE = declare(cython.const[u8], 0x22)
BACKSLASH = declare(cython.const[u8], 0x5C)


@final
@cclass
class Cursor:
    """Goes through JSON from left to right, and collects the strings that it reads in `names`."""

    content: Buffer
    at: pointer[u8]
    names: Buffer

    def __init__(self, json: bytes) -> None:
        self.content, self.names = Buffer(json), Buffer()
        self.at = self.content.data
        check_utf8(self.at, 0, len(json))
        self.names.reserve(len(json))

    @cfunc
    @cython.inline
    @exceptval(check=False)
    def takes(self, byte: u8) -> cython.bint:
        """Move past any whitespace, and past this byte if it comes next."""
        while 0 < self.at[0] <= SPACE:
            self.at += 1
        found: cython.bint = self.at[0] == byte
        self.at += found
        return found

    @cfunc
    @cython.inline
    def string(self) -> Text:
        if not self.takes(QUOTE):
            raise ValueError("expected a string")
        start = self.at
        name, end = self.names.data + self.names.size, _quote_or_backslash(start)
        length: isize = end - start
        copy_short(name, start, length)
        if end[0] == BACKSLASH:
            while end[0] == BACKSLASH:
                end = _quote_or_backslash(end + 2)
            length = unescape(start, end - start, name) - name
        self.at = end + 1
        self.names.size += length
        return Text(data=name, length=length)

    @cfunc
    @cython.inline
    def id(self) -> isize:
        number: isize = 0 if self.takes(ord("0")) else -1
        while ord("0") <= self.at[0] <= ord("9") and number <= INT32_MAX:
            number = 10 * max(number, 0) + self.at[0] - ord("0")
            self.at += 1
        if not 0 <= number <= INT32_MAX:
            raise ValueError("expected an id")
        return number


@cfunc
@cython.inline
@exceptval(check=False)
def _quote_or_backslash(text: pointer[u8]) -> pointer[u8]:
    while True:  # subtracting 1 from each byte borrows first at the lowest that is zero
        quotes, slashes = load64(text) ^ QUOTE * EACH_BYTE, load64(text) ^ BACKSLASH * EACH_BYTE
        zeros: u64 = (quotes - EACH_BYTE) & ~quotes | (slashes - EACH_BYTE) & ~slashes
        if zeros := zeros & 0x80 * EACH_BYTE:
            return text + (lowest_bit(zeros) >> 3)
        text += 8


def add_merges(json: bytes, units: UnitTable) -> None:
    """Each merge is a pair of names, or one string with a space between them."""
    cursor, queue = Cursor(json), MergeQueue(units)
    if not cursor.takes(ord("[")):
        raise ValueError("expected a list")
    while not cursor.takes(ord("]")):
        cursor.names.size = 0
        if cursor.takes(ord("[")):
            left = cursor.string()
            cursor.takes(ord(","))
            right = cursor.string()
            if not cursor.takes(ord("]")):
                raise ValueError("expected a pair")
        else:
            left = right = cursor.string()
            space = cast(pointer[u8], memchr(left.data, SPACE, left.length))
            left.length = 0 if space == NULL else space - left.data
            right = Text(data=left.data + left.length + 1, length=right.length - left.length - 1)
        if left.length == 0 or right.length == 0:
            raise BpeError(f"the merge {quoted(cursor.names.read())} does not join two units")
        queue.add(left, right)
        cursor.takes(ord(","))
    queue.flush()


@final
@cclass
class Vocab:
    """The id of each token, with those methods of a dict that the reader needs."""

    table: WordTable
    memory: Buffer
    batch: pointer[Batch]
    has_empty_name = declare(cython.bint, visibility="readonly")  # as Whisper's has; it is left out

    def __init__(self, json: bytes) -> None:
        """Raises ValueError unless the JSON is an object in which no name or id comes twice."""
        cursor, self.memory = Cursor(json), Buffer()
        self.table = WordTable(json.count(b","), len(json))
        batch = self.batch = cast(pointer[Batch], self.memory.reserve(cython.sizeof(Batch)))
        ids = declare(cython.uint[256])  # AT_ONCE
        goes_on = cursor.takes(ord("{"))
        while goes_on:
            batch.text, batch.count, cursor.names.size = cursor.names.data, 0, 0
            while goes_on and batch.count < AT_ONCE:
                batch.starts[batch.count] = cursor.names.size
                is_named: cython.bint = cursor.string().length > 0
                batch.ends[batch.count] = cursor.names.size
                cursor.takes(ord(":"))
                ids[batch.count] = cursor.id()
                batch.count += is_named
                self.has_empty_name |= not is_named
                goes_on = cursor.takes(ord(","))
            count = self.table.count + batch.count
            self.table.add_all(batch)
            if self.table.count < count:
                raise ValueError("a name comes twice")
            for i in range(batch.count):
                batch.entries[i].value = ids[i]
        if not cursor.takes(ord("}")) or self._repeats_an_id():
            raise ValueError("expected an object of different ids")

    @cfunc
    def _repeats_an_id(self) -> cython.bint:
        """Ids are seldom much larger than their number, so most need only a flag."""
        flags, large = Buffer(bytes(2 * self.table.count)), KeyTable()
        different: isize = 0
        entry = self.table.next_entry(NULL)
        while entry != NULL:
            if entry.value < cast(u64, flags.size):
                different += not flags.data[entry.value]
                flags.data[entry.value] = True
            else:
                large.add(entry.value)
            entry = self.table.next_entry(entry)
        return different + large.count < self.table.count

    def __len__(self) -> int:
        return self.table.count

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_dict())

    def __contains__(self, name: object) -> bool:
        return self._find(name) != NULL

    def __getitem__(self, name: str) -> int:
        if (entry := self._find(name)) == NULL:
            raise KeyError(name)
        return cast(int, entry.value)

    def get(self, name: object, default: Any = None) -> Any:
        entry = self._find(name)
        return default if entry == NULL else entry.value

    def pop(self, name: str, default: Any = None) -> Any:
        if (entry := self._find(name)) == NULL:
            return default
        entry.value += POPPED
        return entry.value - POPPED

    def as_dict(self) -> dict[str, int]:
        ids = {}
        entry = self.table.next_entry(NULL)
        while entry != NULL:
            if entry.value < POPPED:
                ids[text_of(entry).decode()] = entry.value
            entry = self.table.next_entry(entry)
        return ids

    def has_any_id(self, numbers: set[int]) -> bool:
        wanted = KeyTable()
        for number in numbers:
            wanted.add(number)
        entry = self.table.next_entry(NULL)
        while entry != NULL and not wanted.find(entry.value):
            entry = self.table.next_entry(entry)
        return entry != NULL

    def add_to(self, units: UnitTable) -> None:
        """Give the table these ids. Names that are new to it become units."""
        batch, ids = self.batch, declare(cython.uint[2048])  # more than `list_entries` lists
        start: isize = 0
        while start < self.table.arena.size:
            start = self.table.list_entries(start, self.table.arena.size, batch)
            listed, batch.count = batch.count, 0
            for i in range(listed):
                kept = batch.count
                batch.starts[kept], batch.ends[kept] = batch.starts[i], batch.ends[i]
                ids[kept] = batch.entries[i].value
                batch.count += batch.entries[i].value < POPPED
            units.intern_all(batch)
            for i in range(batch.count):
                units.units[batch.entries[i].value].id = ids[i]

    @cfunc
    def _find(self, name: object) -> pointer[Entry]:
        key = Buffer(name.encode() if isinstance(name, str) else b"")
        entry = self.table.find(key.data, key.size) if key.size else NULL
        return entry if entry != NULL and entry.value < POPPED else NULL
