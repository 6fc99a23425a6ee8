from bpe_cli.kernels.base.layouts cimport Batch, Place
from bpe_cli.kernels.base.machine cimport fallible, isize, u8, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.split.spans cimport Spans

cdef class DropoutRng:
    cdef u64 skip_below  # a pair whose draw is less is skipped
    cdef u64 seed
    cdef u8 record_end
    cdef Place word_place
    cdef Place piece_place
    cdef Buffer trials
    cdef Buffer word_states
    cdef Buffer is_new

    cdef fallible miss_skipping_words(self, Batch* batch) except -1 nogil
    cdef fallible seed_pieces(self, Spans pieces, u32* piece_ends, u64* states) except -1 nogil
    cdef isize draws_without_skip(self, isize miss) noexcept nogil
