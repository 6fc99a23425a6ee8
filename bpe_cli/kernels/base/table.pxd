from bpe_cli.kernels.base.layouts cimport Batch, Entry
from bpe_cli.kernels.base.machine cimport fallible, isize, u8, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer

cdef class WordList:
    cdef Buffer arena
    cdef isize count

    cdef Entry* entry_at(self, u32 reference) noexcept nogil
    cdef u32 reference_to(self, Entry* entry) noexcept nogil
    cdef Entry* next_entry(self, Entry* entry) noexcept nogil
    cdef isize list_entries(self, isize start, isize stop, Batch* batch) noexcept nogil
    cdef fallible append(self, Entry* entry) except -1 nogil

cdef class WordTable(WordList):
    cdef Buffer slots
    cdef int slot_bits

    cdef bint has_room(self, isize words, isize text_bytes) noexcept nogil
    cdef Entry* find(self, u8* text, isize length) noexcept nogil
    cdef void find_all(self, Batch* batch) noexcept nogil
    cdef void prefetch_misses(self, Batch* batch) noexcept nogil
    cdef Entry* insert(self, u8* text, isize length, u32 hashed, u8* output, isize output_length, u64 value) noexcept nogil
    cdef Entry* add(self, u8* text, isize length) except NULL nogil
    cdef fallible add_all(self, Batch* batch) except -1 nogil

cdef bytes text_of(Entry* entry)
