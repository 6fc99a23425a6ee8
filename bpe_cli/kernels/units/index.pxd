from bpe_cli.kernels.base.layouts cimport FIRST_COMPOUND, MARKED, Span
from bpe_cli.kernels.base.machine cimport isize, u8, u32
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.encode.alphabet cimport Alphabet
from bpe_cli.kernels.units.table cimport UnitTable

cdef class UnitIndex:
    cdef UnitTable table
    cdef Alphabet alphabet
    cdef Buffer first_units  # by code point, and then again for those with the end-of-word mark
    cdef u32 characters      # the code points that it has, and the place of a NO_UNIT after them
    cdef Buffer actions      # by unit
    cdef Buffer added_units  # by the number of an added token
    cdef u32 byte_units[256]

    cdef isize unit_named(self, u8* text, Span* span, Buffer scratch) except -1 nogil


# The unit that an encoder's symbol is, or NO_UNIT.
cdef inline u32 unit_of_symbol(u32 symbol, u32* first_units, u32 characters) noexcept nogil:
    cdef u32 is_compound = -<u32>(symbol >= FIRST_COMPOUND)
    cdef u32 character = symbol & ~is_compound  # so that a compound costs no cache miss here
    cdef u32 place = min(character & (MARKED - 1), characters)
    cdef u32 first = first_units[place + (characters + 1) * (character // MARKED & 1)]
    return (symbol - FIRST_COMPOUND) & is_compound | first & ~is_compound
