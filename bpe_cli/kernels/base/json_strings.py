"""Undoing the escapes of JSON strings without the GIL."""

import cython
from cython import NULL, address, cast, cfunc, declare, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import CR, LF, TAB
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, isize, u8, u32
from cython.cimports.libc.string import memchr, memcpy

BACKSLASH = declare(cython.const[u8], 0x5C)


def unescape(text: pointer[u8], length: isize, target: pointer[u8]) -> pointer[u8]:
    """Write what a well-formed JSON string stands for, which is never longer. Returns its end."""
    position: isize = 0
    while position < length:
        if text[position] != BACKSLASH:
            found = cast(pointer[u8], memchr(text + position, BACKSLASH, length - position))
            stop: isize = length if found == NULL else found - text
            copy_short(target, text + position, stop - position)
            target += stop - position
            position = stop
        elif text[position + 1] != ord("u"):
            target[0] = _unescaped_letter(text[position + 1])
            target += 1
            position += 2
        else:
            character = _hexadecimal(text + position + 2)
            position += 6
            if character >> 11 == 0xD800 >> 11:  # a surrogate
                is_escape: u8 = text[position] == BACKSLASH and text[position + 1] == ord("u")
                low: u32 = _hexadecimal(text + position + 2) if is_escape else 0
                if character < 0xDC00 and low >> 10 == 0xDC00 >> 10:
                    character = 0x10000 + ((character & 0x3FF) << 10 | low & 0x3FF)
                    position += 6
                else:
                    character = 0xFFFD
            target = _write_utf8(character, target)
    return target


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _unescaped_letter(letter: u8) -> u8:
    """A quote, a slash and a backslash stand for themselves."""
    if letter == ord("n"):
        return LF
    if letter == ord("t"):
        return TAB
    if letter == ord("r"):
        return CR
    if letter == ord("b"):
        return 0x08
    return 0x0C if letter == ord("f") else letter


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _hexadecimal(digits: pointer[u8]) -> u32:
    """The value of four digits, all at once. Only a letter has bit 6 set, and it needs 9 more."""
    four: u32 = 0
    memcpy(address(four), digits, 4)
    four = (four & 0x0F0F0F0F) + 9 * (four >> 6 & 0x01010101)
    four = (four << 4 | four >> 8) & 0x00FF00FF
    return (four << 8 | four >> 16) & 0xFFFF


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _write_utf8(character: u32, target: pointer[u8]) -> pointer[u8]:
    if character < 0x80:
        target[0] = character
        return target + 1
    if character < 0x800:
        target[0] = 0xC0 | character >> 6
    elif character < 0x10000:
        target[0] = 0xE0 | character >> 12
        target[1] = 0x80 | character >> 6 & 0x3F
        target += 1
    else:
        target[0] = 0xF0 | character >> 18
        target[1] = 0x80 | character >> 12 & 0x3F
        target[2] = 0x80 | character >> 6 & 0x3F
        target += 2
    target[1] = 0x80 | character & 0x3F
    return target + 2
