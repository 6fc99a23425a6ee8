from bpe_cli.kernels.machine cimport isize, u64
from bpe_cli.kernels.memory cimport Buffer
from bpe_cli.kernels.numbering cimport Numbering

cdef class Corpus:
    cdef Buffer cells
    cdef Buffer weights
    cdef Buffer origins
    cdef isize size
    cdef Numbering pairs
    cdef Numbering loners
