"""Reading the lines of a tiktoken rank file: a token's bytes in base 64, a space and its rank."""

import cython
from cython import address, cast, cfunc, declare, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import CR, LF, NORMAL, SPACE, TAB, Batch
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.alphabet import Alphabet
from cython.cimports.bpe_cli.kernels.units.table import UnitTable

from bpe_cli.errors import TextError, quoted

AT_ONCE = declare(cython.const[isize], 64)  # tokens whose places in the table are fetched together
NO_DIGIT = declare(cython.const[u8], 64)
DIGITS = declare(cython.uchar[256])
BASE_64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
for _byte in range(256):
    DIGITS[_byte] = BASE_64.index(chr(_byte)) if chr(_byte) in BASE_64 else NO_DIGIT


def parse_ranks(content: Buffer, alphabet: Alphabet, table: UnitTable) -> bool:
    """Add the tokens with their ranks as ids. Stop, and return False, if those do not ascend."""
    text, scratch, memory = content.data, Buffer(), Buffer()
    text[content.size] = LF
    token = scratch.reserve(3 * content.size)
    batch = cast(pointer[Batch], memory.reserve(cython.sizeof(Batch)))
    batch.text = token + content.size
    ranks, lines = declare(cython.uint[64]), declare(cython.ulonglong[64])
    position: isize = 0
    least: u64 = 0
    name = batch.text
    while position < content.size:
        batch.count, name = 0, batch.text
        while position < content.size and batch.count < AT_ONCE:
            if text[position] in (LF, CR, SPACE, TAB):
                position += 1
                continue
            line = lines[batch.count] = position
            length = _decode_base64(text, address(position), token)
            rank = _parse_rank(text, address(position))
            if rank >> 31:
                _refuse(content, line, "expected a token in base 64, a space and its rank")
            if rank + 1 == least:
                _refuse(content, line, "the line before has that rank too")
            if rank < least:
                return False
            least = rank + 1
            ranks[batch.count] = rank
            batch.starts[batch.count] = name - batch.text
            name = alphabet.write_name(token, length, name)
            batch.ends[batch.count] = name - batch.text
            batch.count += length > 0  # Whisper's file ends with an empty token
        table.names.find_all(batch)
        for i in range(batch.count):
            count = table.count
            start: isize = batch.starts[i]
            unit = table.intern(batch.text + start, batch.ends[i] - start, NORMAL)
            if unit != count:
                _refuse(content, lines[i], "an earlier line has the same token")
            table.units[unit].id = ranks[i]
    return True


@cfunc
@nogil
@exceptval(check=False)
def _decode_base64(text: pointer[u8], position: pointer[isize], token: pointer[u8]) -> isize:
    """Move past the digits and their padding, and return how many bytes they make."""
    start = at = position[0]
    bits: u32 = 0
    length: isize = 0
    while DIGITS[text[at]] != NO_DIGIT:
        bits = bits << 6 | DIGITS[text[at]]
        at += 1
        phase: cython.int = (at - start) & 3
        token[length] = bits >> (-2 * phase & 6)
        length += phase != 1
    is_empty: cython.bint = at == start
    while text[at] == ord("="):
        at += 1
    position[0] = at if (at - start) % 4 == 0 or is_empty else start  # there no rank will follow
    return length


@cfunc
@nogil
@exceptval(check=False)
def _parse_rank(text: pointer[u8], position: pointer[isize]) -> u64:
    """Move to the line's end. Return the rank, or more than any if the rest is not just that."""
    at = position[0]
    while text[at] in (SPACE, TAB):
        at += 1
    start, rank = at, cast(u64, 0)
    while ord("0") <= text[at] <= ord("9") and at - start < 11:
        rank = 10 * rank + text[at] - ord("0")
        at += 1
    is_good: cython.bint = position[0] < start < at
    while text[at] in (SPACE, TAB):
        at += 1
    position[0] = at
    return rank if is_good and text[at] in (LF, CR) else cast(u64, 1) << 31


@cfunc
def _refuse(content: Buffer, start: isize, problem: str) -> fallible:
    line = content.read()[start : start + 300].splitlines()[0]
    raise TextError(f"found {quoted(line)}, but {problem}", start)
