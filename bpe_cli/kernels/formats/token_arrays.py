"""The arrays of token files: ids as narrow integers, and the index that finds each record.

Lengths and offsets count ids, and are 64-bit. An id is `width` bytes in a file and 4 in memory.
"""

import cython
from cython import cast, cfunc, exceptval, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.machine import isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.libc.stdint import INT32_MAX, int32_t, int64_t, uint16_t
from cython.cimports.libc.string import memcpy

from bpe_cli.errors import BpeError


def record_lengths(offsets: Buffer, added: isize, lengths: Buffer) -> None:
    """Replace `lengths` with those of the records between these offsets, each `added` longer."""
    count: isize = offsets.size // 8 - 1
    bounds, target = (
        cast(pointer[u64], offsets.data),
        cast(pointer[u64], lengths.reserve(8 * count)),
    )
    with nogil:
        for i in range(count):
            target[i] = bounds[i + 1] - bounds[i] + added
    lengths.size = 8 * count


def pack_records(
    ids: Buffer, offsets: Buffer, first: int64_t, last: int64_t, width: isize, target: Buffer
) -> None:
    """Replace `target` with the records, each between `first` and `last`, unless one is -1."""
    source, bounds = cast(pointer[u32], ids.data), cast(pointer[u64], offsets.data)
    count: isize = offsets.size // 8 - 1
    position = target.reserve(width * (ids.size // 4 + 2 * count))
    with nogil:
        for i in range(count):
            memcpy(position, cython.address(first), 4)  # the processor is little-endian
            position += width if first >= 0 else 0
            length: isize = bounds[i + 1] - bounds[i]
            if width == 4:
                memcpy(position, source + bounds[i], 4 * length)
            else:
                _narrow(source + bounds[i], length, cast(pointer[uint16_t], position))
            position += width * length
            memcpy(position, cython.address(last), 4)
            position += width if last >= 0 else 0
    target.size = position - target.data


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _narrow(ids: pointer[u32], count: isize, target: pointer[uint16_t]) -> cython.void:
    """It goes 16 ids at a time, into the buffers' slack, so that the vector loop has no tail."""
    for base in range(0, count, 16):
        for i in range(16):
            target[base + i] = ids[base + i]


def unpack_records(
    packed: Buffer,
    lengths: Buffer,
    first: int64_t,
    last: int64_t,
    width: isize,
    ids: Buffer,
    offsets: Buffer,
) -> None:
    """Undo `pack_records`. A record that lacks `first` or `last` is taken as it is."""
    count: isize = lengths.size // 8
    target = cast(pointer[u32], ids.reserve(4 * packed.size // width))
    bounds = cast(pointer[u64], offsets.reserve(8 * (count + 1)))
    stop: isize = 0
    size: isize = 0
    bounds[0] = 0
    with nogil:
        for record in range(count):
            start: isize = stop
            stop += cast(pointer[u64], lengths.data)[record]
            end: isize = stop - (start < stop and _id_at(packed.data, stop - 1, width) == last)
            start += start < end and _id_at(packed.data, start, width) == first
            for i in range(start, end):
                target[size + i - start] = _id_at(packed.data, i, width)
            size += end - start
            bounds[record + 1] = size
    ids.size, offsets.size = 4 * size, 8 * (count + 1)


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _id_at(packed: pointer[u8], i: isize, width: isize) -> u32:
    return cast(pointer[u32], packed)[i] if width == 4 else cast(pointer[uint16_t], packed)[i]


def find_records(packed: Buffer, searched: isize, last: u32, width: isize, lengths: Buffer) -> int:
    """List the records that end in `last`, and return their size in bytes.

    The first `searched` bytes are known not to hold that id.
    """
    start: isize = 0
    lengths.size = 0
    with nogil:
        for i in range(searched // width, packed.size // width):
            if _id_at(packed.data, i, width) == last:
                length: u64 = i + 1 - start
                lengths.append(cast(pointer[u8], cython.address(length)), 8)
                start = i + 1
    return start * width


def append_sizes(lengths: Buffer, sizes: Buffer) -> None:
    """Append the lengths as the 32-bit numbers that an index holds."""
    source = cast(pointer[u64], lengths.data)
    count: isize = lengths.size // 8
    target = cast(pointer[int32_t], sizes.reserve(sizes.size + 4 * count) + sizes.size)
    for i in range(count):
        if source[i] > INT32_MAX:
            raise BpeError(f"a record has {source[i]:,} tokens, and an index allows {INT32_MAX:,}")
        target[i] = source[i]
    sizes.size += 4 * count


def list_pointers(
    sizes: Buffer, start: isize, stop: isize, width: isize, offset: u64, target: Buffer
) -> int:
    """Replace `target` with the byte offsets of these records, the first of which is at `offset`.

    Returns the offset after the last.
    """
    pointers = cast(pointer[u64], target.reserve(8 * (stop - start)))
    for i in range(start, stop):
        pointers[i - start] = offset
        offset += width * cast(pointer[int32_t], sizes.data)[i]
    target.size = 8 * (stop - start)
    return offset
