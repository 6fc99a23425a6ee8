from bpe_cli.kernels.base.keys cimport KeyTable
from bpe_cli.kernels.base.machine cimport fallible, isize
from bpe_cli.kernels.base.memory cimport Buffer

cdef class Shard:
    cdef Buffer cells
    cdef Buffer weights
    cdef Buffer origins
    cdef KeyTable pairs
    cdef Buffer shares
    cdef KeyTable loners
    cdef double total  # of the pairs' counts

cdef fallible check_cell_count(isize count) except -1 nogil
