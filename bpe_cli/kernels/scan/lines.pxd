from libc.string cimport memchr

from bpe_cli.kernels.base.machine cimport isize, u8


# The byte's first offset in this range, or `stop`.
cdef inline isize find_byte(u8* text, u8 byte, isize start, isize stop) noexcept nogil:
    cdef u8* found = <u8*>memchr(text + start, byte, stop - start)
    return stop if found == NULL else found - text
