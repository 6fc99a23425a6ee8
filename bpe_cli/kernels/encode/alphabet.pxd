from bpe_cli.kernels.base.machine cimport fallible, isize, u8, u32
from bpe_cli.kernels.base.memory cimport Buffer

cdef class Alphabet:
    cdef bint bytewise
    cdef bint glued_mark
    cdef bint lone_mark
    cdef bint ends_words  # with either of those marks
    cdef bint leading_mark
    cdef bint spaces_as_marks
    cdef bint drops_bytes
    cdef short byte_of[512]  # by the code point that spells it, or else -1
    cdef u8 byte_names[512]  # for each byte, that code point in UTF-8
    cdef u32 first_mark  # the symbol that most words start with, if there is one
    cdef Buffer mark
    cdef Buffer respelling
    cdef u32 respelled  # the number of code points in `respelling`

    cdef isize spell(self, u8* text, isize start, isize end, bint starts_word, u32* symbols, u32* ends) noexcept nogil
    cdef isize lead(self, isize start, bint starts_word, u32* symbols, u32* ends) noexcept nogil
    cdef u8* write_name(self, u8* text, isize length, u8* target) noexcept nogil
    cdef isize width_of(self, u8* name, isize length) noexcept nogil
    cdef fallible mark_name(self, Buffer name, bint ends_word) except -1 nogil
    cdef u32 symbol_named(self, u8* name, isize length) noexcept nogil

cdef u32 named_character(u8* character) noexcept nogil
cdef isize room_to_spell(isize length) noexcept nogil
