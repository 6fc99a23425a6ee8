from bpe_cli.kernels.base.machine cimport fallible, isize, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer

cdef class KeyTable:
    cdef Buffer keys
    cdef Buffer slots
    cdef int slot_bits
    cdef u32 count

    cdef u32 find(self, u64 key) noexcept nogil
    cdef u32 add(self, u64 key) except 0 nogil
    cdef fallible add_all(self, u64* keys, isize count, u32* numbers) except -1 nogil
