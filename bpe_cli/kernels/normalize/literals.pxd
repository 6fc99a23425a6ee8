from bpe_cli.kernels.base.keys cimport KeyTable
from bpe_cli.kernels.base.machine cimport isize, u32
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.normalize.stage cimport Stage

cdef class Literals:
    cdef KeyTable edges
    cdef Buffer memory
    cdef u32* numbers

    cdef isize longest(self, Stage stage, isize start, isize* index) noexcept nogil
