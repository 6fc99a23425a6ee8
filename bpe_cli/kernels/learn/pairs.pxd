from bpe_cli.kernels.base.keys cimport KeyTable
from bpe_cli.kernels.base.layouts cimport Pair
from bpe_cli.kernels.learn.corpus cimport Corpus
from bpe_cli.kernels.learn.symbols cimport Symbols
from bpe_cli.kernels.base.machine cimport isize, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer

cdef class PairIndex:
    cdef Corpus corpus
    cdef Symbols symbols
    cdef KeyTable first_symbols  # from a spelled symbol to its number here, plus one
    cdef Pair* pairs
    cdef u32* parts
    cdef isize count
    cdef u64 min_frequency
    cdef isize free_start
    cdef isize free_end
    cdef Buffer positions
    cdef Buffer occurrences
    cdef Buffer moves
    cdef Buffer move_numbers  # for each occurrence

    cdef u64 merge(self, u32 number, u32 merged) except? 0 nogil
    cdef void prefetch_positions(self, u32 number) noexcept nogil
    cdef u64 first_origin(self, u32 number) noexcept nogil
