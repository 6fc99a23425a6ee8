from bpe_cli.kernels.base.machine cimport fallible, isize, u32
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.split.spans cimport Spans

cdef class Writer:
    cdef isize spacing  # the spaces after each unit: 1, or 0 for binary ids

    cdef fallible write(self, Spans units, Buffer target, u32* ends) except? -1 nogil
