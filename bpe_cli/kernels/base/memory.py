"""The one owner of raw memory.

Fresh pages are the main cost of a short run, so large buffers are anonymous mappings that ask for
huge pages, cost nothing until they are touched, and on Linux grow without being copied.
"""

import mmap

import cython
from cython import address, cast, cclass, cfunc, declare, final, pointer
from cython.cimports.bpe_cli.kernels.base.machine import SANITIZED, fallible, isize, u8
from cython.cimports.cpython.buffer import PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.libc.string import memcpy

from bpe_cli.system import CAN_RESIZE_MAPPINGS, map_memory

SLACK = declare(cython.const[isize], 64)  # hot loops read and write this far past the end
SMALLEST_MAPPING = declare(cython.const[isize], 1 << 19)
HUGE_PAGE = declare(cython.const[isize], 1 << 21)


@final
@cclass
class Buffer:
    """Growable memory that starts as zeros. `size` is how much of it the user has filled."""

    data: pointer[u8]
    size: isize
    capacity: isize
    owner: bytearray | mmap.mmap

    def __init__(self, content: bytes = b"") -> None:
        self.capacity = -1
        self.load(content)

    def reserve(self, capacity: isize) -> pointer[u8]:
        """Make room for `capacity` bytes. The contents stay, but may move."""
        if capacity > self.capacity:
            with cython.gil:
                _grow(self, max(capacity, self.capacity + self.capacity // 2))
        return self.data

    def append(self, data: pointer[u8], length: isize) -> fallible:
        memcpy(self.reserve(self.size + length) + self.size, data, length)
        self.size += length

    def load(self, content: bytes) -> fallible:
        """Replace the contents."""
        self.size = 0
        self.append(cast(pointer[u8], content), len(content))

    def read(self) -> bytes:
        return cast(bytes, self.data[: self.size])

    def view(self, start: isize, stop: isize) -> memoryview:
        """A window for I/O. Release it before the buffer next grows."""
        self.reserve(stop)
        return memoryview(self.owner)[start:stop]

    def find(self, needle: bytes, start: isize, stop: isize) -> int:
        return self.owner.find(needle, start, stop)

    def rfind(self, needle: bytes, start: isize, stop: isize) -> int:
        return self.owner.rfind(needle, start, stop)


@cfunc
def _grow(buffer: Buffer, capacity: isize) -> fallible:
    length: isize = capacity + SLACK
    old_owner, old_data = buffer.owner, buffer.data
    copied: isize = max(buffer.capacity, 0)
    # The sanitizers see the edges of what malloc returns, but not of a mapping, nor that it moves.
    if length < SMALLEST_MAPPING or SANITIZED:
        buffer.owner = bytearray(length)
    else:
        length = (length + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE
        if CAN_RESIZE_MAPPINGS and isinstance(old_owner, mmap.mmap):
            old_owner.resize(length)
            copied = 0
        else:
            buffer.owner = map_memory(length)

    view = declare(cython.Py_buffer)
    PyObject_GetBuffer(buffer.owner, address(view), PyBUF_WRITABLE)
    buffer.data = cast(pointer[u8], view.buf)
    buffer.capacity = length - SLACK
    PyBuffer_Release(address(view))
    if copied:
        memcpy(buffer.data, old_data, copied)
