"""Validating and decoding UTF-8 without the GIL.

Separators are ASCII, so a text is valid if its words are: callers check each distinct word once.
The validator is a state machine with one 64-bit row for each byte. A state is a bit offset into
the row, and the 6 bits there are the next state.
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
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.libc.string import memcmp, memcpy

from bpe_cli.errors import TextError

INVALID = declare(cython.const[u64], 0)
COMPLETE = declare(cython.const[u64], 6)
TRANSITIONS = declare(cython.ulonglong[256])
FROM_ONE = declare(cython.uint[16], range(1, 17))  # as data, since GCC adds constants one by one


@cfunc
def _fill_transitions() -> fallible:
    needs_1, needs_2, needs_3, after_e0, after_ed, after_f0, after_f4 = range(12, 54, 6)
    byte: isize
    for state, first, last, following in [  # Table 3-7 of the Unicode standard
        (COMPLETE, 0x00, 0x7F, COMPLETE),
        (COMPLETE, 0xC2, 0xDF, needs_1),
        (COMPLETE, 0xE0, 0xE0, after_e0),
        (COMPLETE, 0xE1, 0xEC, needs_2),
        (COMPLETE, 0xED, 0xED, after_ed),
        (COMPLETE, 0xEE, 0xEF, needs_2),
        (COMPLETE, 0xF0, 0xF0, after_f0),
        (COMPLETE, 0xF1, 0xF3, needs_3),
        (COMPLETE, 0xF4, 0xF4, after_f4),
        (needs_1, 0x80, 0xBF, COMPLETE),
        (needs_2, 0x80, 0xBF, needs_1),
        (needs_3, 0x80, 0xBF, needs_2),
        (after_e0, 0xA0, 0xBF, needs_1),
        (after_ed, 0x80, 0x9F, needs_1),
        (after_f0, 0x90, 0xBF, needs_2),
        (after_f4, 0x80, 0x8F, needs_2),
    ]:
        bits: u64 = following << state
        for byte in range(first, last + 1):
            TRANSITIONS[byte] |= bits


_fill_transitions()


def check_utf8(text: pointer[u8], start: isize, end: isize) -> fallible:
    state: u64 = COMPLETE
    while start < end and state != INVALID:
        stop = min(start + 16, end)
        if state == COMPLETE and _sixteen_ascii(text + start):
            start = stop
        while start < stop and state != INVALID:
            state = TRANSITIONS[text[start]] >> state & 63
            start += 1
    if state != COMPLETE:
        raise TextError("invalid UTF-8; this is not text, or is in another encoding", start - 1)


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
    while text[inside] & 0xC0 == 0x80:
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
