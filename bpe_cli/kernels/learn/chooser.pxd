from bpe_cli.kernels.base.layouts cimport Candidate
from bpe_cli.kernels.base.machine cimport fallible, isize, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.learn.pairs cimport PairIndex

cdef class Chooser:
    cdef fallible add(self, u32 first, u32 stop) except? -1 nogil
    cdef u32 choose(self) except? 0 nogil
    cdef u32 merged(self, u32 pair, u64 weight) noexcept nogil

cdef class PairQueue(Chooser):
    cdef PairIndex index
    cdef u64 min_frequency
    cdef bint ties_to_first
    cdef object admit
    cdef u64 bar
    cdef Buffer waiting
    cdef Buffer heap_memory
    cdef Candidate* heap
    cdef isize heap_size

    cdef int _is_admitted(self, u32 number) except -1 nogil
    cdef fallible _sweep(self) except -1 nogil
    cdef fallible offer(self, u32 pair) except -1 nogil
    cdef Candidate _pop(self) noexcept nogil
    cdef void _sift_up(self, isize hole, Candidate candidate) noexcept nogil
    cdef inline bint _beats(self, Candidate* one, Candidate* other) noexcept nogil
