from bpe_cli.kernels.base.machine cimport fallible, isize, u8, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.normalize.prefixes cimport PrefixFilter

cdef class Stage:
    cdef PrefixFilter prefixes
    cdef u8 record_end
    cdef public isize specials_as_text

    cdef u8* text
    cdef isize size
    cdef Buffer output
    cdef isize copied  # the output stands for the text before this offset
    cdef bint edited
    cdef readonly Buffer origins
    cdef bint tracing
    cdef u64* earlier_origins

    # The candidates in the window that was searched last, as PrefixFilter.search gives them.
    cdef isize window_start
    cdef isize window_end
    cdef u64 candidates[64]
    cdef u64 words_left

    cdef fallible edit(self) except? -1 nogil
    cdef isize next_candidate(self, isize position) noexcept nogil
    cdef bint ends_stretch(self, isize position) noexcept nogil
    cdef isize next_stretch(self, isize end) noexcept nogil
    cdef u32 character_at(self, isize position) noexcept nogil
    cdef isize character_before(self, isize position) noexcept nogil
    cdef bint has_space_mark(self, isize position) noexcept nogil
    cdef fallible replace(self, isize start, isize end, u8* new, isize length) except -1 nogil
