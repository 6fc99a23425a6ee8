from bpe_cli.kernels.base.machine cimport fallible, isize, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.encode.merge_table cimport MergeTable

cdef class TreeMerger:
    cdef MergeTable table
    cdef Buffer memory
    cdef u64 skip_below  # dropout skips a pair whose draw is less
    cdef u64 random_state
    cdef isize most_steps
    cdef u32 last_rank

    cdef fallible merge(self, u32* symbols, isize count) except -1 nogil

cdef isize close_gaps(u32* symbols, isize count) noexcept nogil
