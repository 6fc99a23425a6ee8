from bpe_cli.kernels.layouts cimport Entry
from bpe_cli.kernels.machine cimport u64

cdef void add_count(Entry* entry, u64 count, u64 seen_at) noexcept nogil
