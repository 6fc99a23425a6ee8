from bpe_cli.kernels.base.keys cimport KeyTable
from bpe_cli.kernels.base.machine cimport u8, u32, u64, unlikely
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.base.table cimport WordTable
from bpe_cli.kernels.encode.alphabet cimport Alphabet
from bpe_cli.kernels.rewrite.layouts cimport Spelling
from bpe_cli.kernels.units.strings cimport Strings
from bpe_cli.kernels.units.table cimport UnitTable

cdef class Lexicon:
    cdef UnitTable table
    cdef Alphabet alphabet
    cdef Strings texts
    cdef bint strips_prefix
    cdef Buffer memory
    cdef Spelling* spellings  # by unit
    cdef u32* id_units
    cdef u64 direct_ids  # an id below this is its own place in `id_units`
    cdef KeyTable far_ids  # numbers the others, whose places come after those
    cdef WordTable names
    cdef u8 replaced[256]

    cdef void replace_breaks(self, u8* text, u8* end) noexcept nogil


# The unit that has this id, or NO_UNIT.
cdef inline u32 unit_of(Lexicon lexicon, u64 number) noexcept nogil:
    if unlikely(number >= lexicon.direct_ids):
        number = lexicon.direct_ids + lexicon.far_ids.find(number)
    return lexicon.id_units[number]
