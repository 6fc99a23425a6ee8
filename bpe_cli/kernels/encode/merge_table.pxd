from bpe_cli.kernels.encode.alphabet cimport Alphabet
from bpe_cli.kernels.encode.boundary_filter cimport BoundaryFilter
from bpe_cli.kernels.base.layouts cimport Neighbours, PairHash
from bpe_cli.kernels.base.machine cimport isize, u8, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.base.keys cimport KeyTable
from bpe_cli.kernels.units.table cimport UnitTable

cdef class MergeTable:
    cdef Alphabet alphabet
    cdef UnitTable units
    cdef bint one_at_a_time
    cdef Buffer memory
    cdef Buffer slots
    cdef PairHash pairs
    cdef u64* keys
    cdef u32* results
    cdef KeyTable tied_pairs
    cdef Buffer tied_results
    cdef Buffer scratch
    cdef BoundaryFilter boundaries

    cdef u32 rank_of(self, u32 left, u32 right) noexcept nogil
    cdef void rank_cells(self, u32* symbols, isize count, u32* ranks) noexcept nogil
    cdef void rank_neighbours(self, Neighbours* neighbours, isize count, u32* keys) noexcept nogil
    cdef u32 tied_result(self, u32 left, u32 right) noexcept nogil
