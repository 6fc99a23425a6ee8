from bpe_cli.kernels.base.layouts cimport BATCH_WORDS, Batch
from bpe_cli.kernels.base.machine cimport isize, u8, u32
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.rewrite.layouts cimport LONGEST_SHORT_WORD, ShortSlot

cdef class ShortWords:
    cdef Buffer memory
    cdef ShortSlot* slots
    cdef u8 hits[(LONGEST_SHORT_WORD + 1) * BATCH_WORDS]
    cdef Batch others
    # For each of the others:
    cdef u32 places[BATCH_WORDS]  # in the whole batch
    cdef u32 gap_starts[BATCH_WORDS]
    cdef u32 hits_before[BATCH_WORDS]  # in bytes
    cdef u8* outputs[BATCH_WORDS]
    cdef u32 output_lengths[BATCH_WORDS]

    cdef Batch* sift(self, Batch* batch, isize copied) noexcept nogil
    cdef u8* splice(self, isize other, u8* output, u8* end) noexcept nogil
    cdef void remember(self) noexcept nogil
