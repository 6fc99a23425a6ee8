from cpython.pythread cimport PyThread_type_lock

from bpe_cli.kernels.base.layouts cimport Batch
from bpe_cli.kernels.base.machine cimport fallible, isize, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.base.table cimport WordTable
from bpe_cli.kernels.rewrite.chain cimport Chain
from bpe_cli.kernels.rewrite.short_words cimport ShortWords
from bpe_cli.kernels.scan.scanner cimport Scanner

cdef class Cache:
    cdef WordTable table
    cdef isize words  # the most that this table is to hold
    cdef isize most_words
    cdef PyThread_type_lock lock
    cdef u64 turn

    cdef fallible _renew(self, isize words) except -1
    cdef WordTable current_table(self)

cdef class Segmenter:
    cdef Scanner scanner
    cdef Chain chain
    cdef readonly object normalizing
    cdef bint has_added_tokens
    cdef readonly isize unknowns  # so far
    cdef readonly isize dropped_bytes
    cdef isize futile_batches  # so far, in which the cache held hardly any word
    cdef Buffer is_counted  # for each miss
    cdef Buffer miss_bounds  # like the chain's bounds, but of whole words
    cdef Buffer line
    cdef Buffer segmented_line
    cdef ShortWords short_words
    cdef isize bytes_seen  # so far, except in short texts
    cdef Batch batch

    cdef fallible run(self, Buffer block, Buffer target, Cache cache, bint is_short) except -1
    cdef fallible segment(self, Buffer block, Buffer target, Cache cache, WordTable table) except -1 nogil
    cdef void assemble(self, Batch* batch, isize copied, Buffer target) noexcept nogil
    cdef fallible finish(self, Buffer block, isize copied, Buffer target) except? -1 nogil
    cdef fallible _find_outputs(self, Batch* batch, WordTable table) except -1 nogil
    cdef fallible _segment_misses(self, Batch* batch) except -1 nogil
    cdef fallible _count_losses(self) except -1 nogil
    cdef void _remember(self, Batch* batch, WordTable table) noexcept nogil
