from bpe_cli.kernels.base.layouts cimport Batch, Merge, Text, Unit
from bpe_cli.kernels.base.machine cimport fallible, isize, u8, u32
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.base.table cimport WordTable

cdef class UnitTable:
    cdef WordTable names
    cdef Unit* units
    cdef readonly isize count  # with NO_UNIT, which comes first
    cdef Merge* merges
    cdef readonly isize merge_count
    cdef Buffer unit_memory
    cdef Buffer merge_memory
    cdef Buffer key

    cdef Text name(self, u32 unit) noexcept nogil
    cdef u32 find(self, u8* name, isize length) noexcept nogil
    cdef u32 find_reserved(self, u8* name, isize length) except? 0
    cdef u32 intern(self, u8* name, isize length, u8 kind) except 0
    cdef fallible intern_all(self, Batch* batch) except -1
    cdef u32 intern_joined(self, Text left, Text right) except 0
    cdef fallible add_merge(self, u32 left, u32 right, u32 result, bint is_tied) except -1

cdef class MergeQueue:
    cdef UnitTable table
    cdef Buffer names
    cdef Buffer memory
    cdef Batch* batch

    cdef fallible add(self, Text left, Text right) except -1
    cdef fallible flush(self) except -1
