from bpe_cli.kernels.layouts cimport Batch
from bpe_cli.kernels.machine cimport isize, u8

cdef class Scanner:
    cdef u8 tab

    cdef bint separates(self, u8 byte) noexcept nogil
    cdef isize scan(self, u8* text, isize start, isize size, Batch* batch) except? -1 nogil
