"""Validating and decoding UTF-8 without the GIL.

Separators are ASCII, so a text is valid if its words are: callers check each distinct word once.
"""

import cython
from cython import cast, cfunc, declare, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.machine import (
    EACH_BYTE,
    fallible,
    isize,
    load64,
    u8,
    u32,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.libc.string import memcmp, memcpy, memset

from bpe_cli.errors import TextError

FROM_ONE = declare(cython.uint[16], range(1, 17))  # as data, since GCC adds constants one by one
INVALID = "invalid UTF-8; this is not text, or is in another encoding"


def check_utf8(text: pointer[u8], start: isize, end: isize) -> fallible:
    if start < end and _continues(text[start]):
        raise TextError(INVALID, start)
    runs_on = _continues(text[end])  # what follows could complete a character that is cut short
    for first in range(start, end, 16):
        if unlikely(_any_malformed(text + first) or (runs_on and end - first < 20)):
            # The fault may lie past the end, so look again with zeros there.
            alone = declare(cython.uchar[20])
            memset(alone, 0, 20)
            memcpy(alone, text + first, min(end - first, 20))
            for i in range(16):
                if _is_malformed(alone + i):
                    raise TextError(INVALID, first + i + (alone[i] < 0x80))


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _any_malformed(text: pointer[u8]) -> cython.bint:
    """Of the characters that start in the next 16 bytes."""
    if _sixteen_ascii(text) and text[16] < 0x80:
        return False
    flags = declare(cython.uchar[16])
    for i in range(16):  # compilers make this a vector loop
        flags[i] = _is_malformed(text + i)
    return load64(flags) | load64(flags + 8) != 0


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _is_malformed(text: pointer[u8]) -> u8:
    """Whether a character starts here with too few or too many bytes, or outside Unicode."""
    first, second = text[0], text[1]
    has_2, has_3, has_4 = _from(first, 0xC0), _from(first, 0xE0), _from(first, 0xF0)
    wrong: u8 = ~_continues(first) & (_continues(second) ^ has_2)
    wrong |= has_2 & (_continues(text[2]) ^ has_3) | has_3 & (_continues(text[3]) ^ has_4)
    wrong |= has_4 & _continues(text[4])
    # Overlong forms, surrogates and numbers past U+10FFFF: table 3-7 of the Unicode standard.
    wrong |= has_2 ^ _from(first, 0xC2) | _from(first, 0xF5)
    wrong |= _is(first, 0xE0 | _from(second, 0xA0) & 0x0D)
    return wrong | _is(first, 0xF0 | _from(second, 0x90) & 0x04)


# These three answer with eight bits, as a vector comparison does.
@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _continues(byte: u8) -> u8:
    return -cast(u8, cast(cython.schar, byte) < -64)  # 10xxxxxx


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _from(byte: u8, least: u8) -> u8:
    return -cast(u8, byte >= least)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _is(byte: u8, other: u8) -> u8:
    return -cast(u8, byte == other)


@cfunc
@nogil
@exceptval(check=False)
def _sixteen_ascii(text: pointer[u8]) -> cython.bint:
    return (load64(text) | load64(text + 8)) & 0x80 * EACH_BYTE == 0


def after_boms(text: pointer[u8], start: isize, end: isize) -> isize:
    """Where the text goes on after any byte-order marks at `start`."""
    while end - start >= 3 and memcmp(text + start, b"\xef\xbb\xbf", 3) == 0:
        start += 3
    return start


def character_length(first_byte: u8) -> isize:
    return 1 + (first_byte >= 0xC0) + (first_byte >= 0xE0) + (first_byte >= 0xF0)


def character_start(text: pointer[u8], inside: isize) -> isize:
    """Where the character that holds byte `inside` begins."""
    while _continues(text[inside]):
        inside -= 1
    return inside


def code_point(character: pointer[u8]) -> u32:
    """Decode one character. Invalid bytes give some number below 2**21."""
    first: u32 = character[0]
    if first < 0xC0:
        return first
    value: u32 = first << 6 | character[1] & 0x3F
    if first < 0xE0:
        return value & 0x7FF
    value = value << 6 | character[2] & 0x3F
    if first < 0xF0:
        return value & 0xFFFF
    return (value << 6 | character[3] & 0x3F) & 0x1FFFFF


def decode_utf8(
    text: pointer[u8], start: isize, end: isize, code_points: pointer[u32], ends: pointer[u32]
) -> isize:
    """Write each character and the offset after it, and return how many there are."""
    count: isize = 0
    while _sixteen_ascii(text + start):
        sixteen = declare(cython.uchar[16])  # a copy, so that the compiler knows it can use vectors
        memcpy(sixteen, text + start, 16)
        for i in range(16):
            code_points[count + i] = sixteen[i]
        for i in range(16):
            ends[count + i] = cast(u32, start) + FROM_ONE[i]
        if end - start <= 16:
            return count + end - start
        start += 16
        count += 16

    while start < end:
        # Branches, not character_length: a predicted branch does not wait for the load.
        first = text[start]
        code_points[count] = code_point(text + start)
        if first < 0xC0:
            start += 1
        elif first < 0xE0:
            start += 2
        elif first < 0xF0:
            start += 3
        else:
            start += 4
        ends[count] = start
        count += 1
    return count


def decode_text(text: Buffer) -> str:
    """As `bytes.decode`, but with the same error as everywhere else."""
    check_utf8(text.data, 0, text.size)
    return text.read().decode()
