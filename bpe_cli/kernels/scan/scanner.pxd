from bpe_cli.kernels.base.layouts cimport Batch
from bpe_cli.kernels.base.machine cimport isize, u8, u32

cdef class Scanner:
    cdef u32 separators
    cdef readonly u8 record_end  # LF, or END_OF_DOCUMENT

    cdef bint separates(self, u8 byte) noexcept nogil
    cdef isize scan(self, u8* text, isize start, isize size, Batch* batch) except? -1 nogil
