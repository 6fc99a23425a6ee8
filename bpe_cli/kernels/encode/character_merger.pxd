from bpe_cli.kernels.base.machine cimport isize, u32
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.encode.merge_table cimport MergeTable

cdef class CharacterMerger:
    cdef MergeTable table
    cdef Buffer boundaries  # by two bytes, as a little-endian number
    cdef Buffer characters  # by code point
    cdef Buffer edges  # by unit

    cdef isize merge_and_cut(self, u32* symbols, u32* ends, isize count, u32* cuts) except -1 nogil
