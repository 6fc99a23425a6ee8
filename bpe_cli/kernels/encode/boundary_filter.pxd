from bpe_cli.kernels.base.machine cimport isize, u32
from bpe_cli.kernels.base.memory cimport Buffer

cdef class BoundaryFilter:
    cdef u32 first_mark
    cdef int filter_bits
    cdef Buffer filter
    cdef Buffer letter_pairs

    cdef void add(self, u32 last, u32 first, u32 time) noexcept
    cdef void add_first_pair(self, u32 left, u32 right, u32 time) noexcept
    cdef isize merge_and_cut(self, u32* symbols, u32* ends, isize count, u32* cuts) noexcept nogil
    cdef isize cut(self, u32* symbols, isize count, u32* cuts) noexcept nogil
