from bpe_cli.kernels.base.keys cimport KeyTable
from bpe_cli.kernels.base.machine cimport isize, u32
from bpe_cli.kernels.base.memory cimport Buffer

cdef class Corpus:
    cdef Buffer cells
    cdef Buffer weights
    cdef Buffer origins
    cdef Buffer pairs
    cdef Buffer parts  # of each pair
    cdef Buffer positions
    cdef KeyTable loners
    cdef Buffer shares
    cdef list shards
    cdef KeyTable part_pairs
    cdef isize part
    cdef isize part_start
    cdef double total
