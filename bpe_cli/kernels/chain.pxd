from bpe_cli.kernels.layouts cimport Batch
from bpe_cli.kernels.machine cimport fallible, u32
from bpe_cli.kernels.memory cimport Buffer
from bpe_cli.kernels.spans cimport Cutter, Spans
from bpe_cli.kernels.writers cimport Writer

cdef class Link:
    cdef Cutter cutter
    cdef Link following

cdef class Chain:
    cdef Link first
    cdef Writer writer
    cdef Spans units
    cdef Buffer written
    cdef Buffer bound_memory
    cdef u32* bounds

    cdef fallible run(self, Batch* batch) except -1 nogil

cdef void miss_all(Batch* batch) noexcept nogil
