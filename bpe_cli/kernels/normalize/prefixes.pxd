from bpe_cli.kernels.base.machine cimport isize, u8, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.normalize.layouts cimport BYTE_GROUPS, Bounds

cdef class PrefixFilter:
    cdef Bounds bounds[BYTE_GROUPS]
    cdef Buffer memory
    cdef u64* third_bytes

    cdef void add(self, u8* pattern, isize length) noexcept nogil
    cdef u64 search(self, u8* text, isize length, u64* starts) noexcept nogil
