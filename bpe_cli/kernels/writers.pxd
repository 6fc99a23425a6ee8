from bpe_cli.kernels.machine cimport fallible, u32
from bpe_cli.kernels.memory cimport Buffer
from bpe_cli.kernels.spans cimport Spans

cdef class Writer:
    cdef fallible write(self, Spans units, Buffer target, u32* ends) except? -1 nogil
