from bpe_cli.kernels.base.machine cimport isize, u8

cdef u8* unescape(u8* text, isize length, u8* target) noexcept nogil
