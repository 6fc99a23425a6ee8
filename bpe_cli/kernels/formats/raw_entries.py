"""Reading and writing the entries of raw codes. Each is a line of an id, a kind and a text:

    3 control </s>      260 term <2de>      262 char !
    4 byte <0x00>       261 char ▁          356 merge ▁ t

Every entry is checked as it is added, so the other kernels can trust that names are distinct, that
a merge joins earlier characters or merges, and that the leading mark only ever starts a unit.
"""

import cython
from cython import NULL, address, cast, cfunc, exceptval, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BYTE,
    CONTROL,
    CR,
    LEADING_MARK,
    LF,
    NO_UNIT,
    NORMAL,
    SPACE,
    TAB,
    TERM,
    Text,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length, check_utf8, code_point
from cython.cimports.bpe_cli.kernels.units.strings import Strings
from cython.cimports.bpe_cli.kernels.units.table import UnitTable
from cython.cimports.libc.string import memchr, memcmp

from bpe_cli.errors import TextError, quoted
from bpe_cli.kernels.units.strings import decimal_ids
from bpe_cli.kernels.units.table import BASIC_CHARACTERS

FIRST_ENTRIES = [b"control <pad>", b"control <unk>", b"control <s>", b"control </s>"]
FIRST_ENTRIES += [b"byte <0x%02X>" % byte for byte in range(256)]
FIRST_COUNT = cython.declare(isize, len(FIRST_ENTRIES))


def parse_entries(block: Buffer, start: isize, table: UnitTable) -> None:
    """Add the entries from `start` on. Any line end will do, but the last line needs one."""
    text = block.data
    check_utf8(text, start, block.size)
    while start < block.size:
        stop = start
        while stop < block.size and text[stop] != LF and text[stop] != CR:
            stop += 1
        line = Text(data=text + start, length=stop - start)
        while line.length and line.data[line.length - 1] in (SPACE, TAB):
            line.length -= 1
        while line.length and line.data[0] == SPACE:
            line = _after(line, 1)
        if line.length:
            problem = _add_entry(table, line)
            if stop == block.size:
                problem = "it has no line end, so the file may have been cut short"
            if problem is not None:
                raise TextError(f"found {quoted(_bytes(line))}, but {problem}", start)
        start = stop + 1


def format_entries(table: UnitTable) -> bytes:
    lines = Buffer()
    ids: Strings = decimal_ids(table)
    for unit in range(1, table.count):
        row = table.units[unit]
        kind: bytes = b"merge " if row.left else b"char "
        if row.kind != NORMAL:
            kind = b"term " if row.kind == TERM else b"byte " if row.kind == BYTE else b"control "
        lines.append(ids.text.data + ids.slices[unit].start, ids.slices[unit].length + 1)
        lines.append(cast(pointer[u8], kind), len(kind))
        if row.left:
            _append(lines, table.name(row.left), SPACE)
        _append(lines, table.name(row.right or unit), LF)
    return lines.read()


def has_fixed_entries(table: UnitTable) -> bool:
    return all(map(table.index, BASIC_CHARACTERS))


def term_problem(term: str) -> str | None:
    if chr(LEADING_MARK) in term:
        return "a term cannot hold ▁, which stands for a space"
    if len(term) == 1 and term in BASIC_CHARACTERS:
        return "a printable ASCII character has its own id, so it cannot be a term"
    return None


@cfunc
def _add_entry(table: UnitTable, line: Text) -> str | None:
    """Return what is wrong with the line, if anything."""
    rest = line
    number: isize = table.count - 1
    if not _is_number(_take_field(address(rest)), number):
        return f"expected the entry with id {number}; is a line missing or repeated?"
    if number < FIRST_COUNT and _bytes(rest) != FIRST_ENTRIES[number]:
        return f"expected {FIRST_ENTRIES[number].decode()!r} there"
    kind = _take_field(address(rest))
    first = _take_field(address(rest))
    is_merge = _equals(kind, b"merge")
    second = _take_field(address(rest)) if is_merge else _after(first, first.length)
    if rest.length or first.length == 0 or memchr(line.data, TAB, line.length) != NULL:
        return "expected an id, a kind, and one unit, or two for a merge"

    unit: u32
    if number < FIRST_COUNT:
        unit = table.intern(first.data, first.length, BYTE if _equals(kind, b"byte") else CONTROL)
    elif is_merge:
        if table.merge_count == 0 and not has_fixed_entries(table):
            return "▁ and all of printable ASCII must have ids before the first merge"
        left, right = _part(table, first), _part(table, second)
        if left == NO_UNIT or right == NO_UNIT or code_point(second.data) == LEADING_MARK:
            return "a merge joins two earlier characters or merges, and ▁ comes only first"
        unit = table.intern_joined(first, second)
        table.add_merge(left, right, unit, False)
    elif _equals(kind, b"char"):
        if first.length != character_length(first.data[0]):
            return "expected one character"
        unit = table.intern(first.data, first.length, NORMAL)
    elif _equals(kind, b"term"):
        if problem := term_problem(_bytes(first).decode()):
            return problem
        unit = table.intern(first.data, first.length, TERM)
    else:
        return "expected the kind term, char or merge; is it from a newer release?"

    name = table.name(unit)
    may_be_reserved = number >= FIRST_COUNT and name.data[0] == ord("<")
    if unit <= number or (may_be_reserved and table.find_reserved(name.data, name.length)):
        return "an earlier entry is the same unit"
    table.units[unit].id = number
    return None


@cfunc
@exceptval(check=False)
def _part(table: UnitTable, name: Text) -> u32:
    """Return the character or merge of this name, or else NO_UNIT."""
    unit = table.find(name.data, name.length)
    return unit if table.units[unit].kind == NORMAL else NO_UNIT


@cfunc
def _append(target: Buffer, text: Text, ending: u8) -> fallible:
    target.append(text.data, text.length)
    target.append(address(ending), 1)


@cfunc
@exceptval(check=False)
def _take_field(rest: pointer[Text]) -> Text:
    """Take the text up to the next space, and that space, off the front of `rest`."""
    field = Text(data=rest.data, length=0)
    while field.length < rest.length and field.data[field.length] != SPACE:
        field.length += 1
    rest[0] = _after(rest[0], min(field.length + 1, rest.length))
    return field


@cfunc
@exceptval(check=False)
def _is_number(digits: Text, number: isize) -> cython.bint:
    for i in range(digits.length - 1, -1, -1):
        if digits.data[i] != ord("0") + number % 10 or (number == 0 and digits.length > 1):
            return False
        number //= 10
    return number == 0


@cfunc
@exceptval(check=False)
def _after(text: Text, skipped: isize) -> Text:
    return Text(data=text.data + skipped, length=text.length - skipped)


@cfunc
def _equals(text: Text, word: bytes) -> cython.bint:
    length: isize = text.length
    return length == len(word) and memcmp(text.data, cast(pointer[u8], word), length) == 0


@cfunc
def _bytes(text: Text) -> bytes:
    return cast(bytes, text.data[: text.length])
