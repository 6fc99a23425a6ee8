from bpe_cli.kernels.base.layouts cimport Batch
from bpe_cli.kernels.base.machine cimport fallible, u32
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.encode.dropout cimport DropoutRng
from bpe_cli.kernels.split.spans cimport Cutter, Spans
from bpe_cli.kernels.rewrite.writers cimport Writer

cdef class Link:
    cdef Cutter cutter
    cdef Link following

cdef class Chain:
    cdef Link first
    cdef Writer writer
    cdef DropoutRng rng
    cdef Spans units
    cdef Buffer written
    cdef Buffer bound_memory
    cdef u32* bounds

    cdef fallible run(self, Batch* batch) except -1 nogil

cdef Link linked(object cutters)
cdef fallible cut_through(Link link, Spans spans) except -1 nogil
cdef void miss_all(Batch* batch) noexcept nogil
