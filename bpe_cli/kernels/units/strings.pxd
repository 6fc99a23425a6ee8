from bpe_cli.kernels.base.layouts cimport Slice
from bpe_cli.kernels.base.machine cimport fallible, isize, u8
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.encode.alphabet cimport Alphabet

cdef class Strings:
    cdef Buffer text
    cdef Buffer memory
    cdef Slice* slices
    cdef isize count

    cdef u8* room(self, isize length) except NULL
    cdef fallible finish(self, u8* end) except -1

cdef u8* write_text(u8* name, isize length, Alphabet alphabet, u8* target) noexcept nogil
cdef u8* write_byte_name(u8 byte, u8* target) noexcept nogil
