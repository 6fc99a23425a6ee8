from bpe_cli.kernels.base.layouts cimport ActiveRun, Run
from bpe_cli.kernels.base.machine cimport fallible, isize, u32, u64
from bpe_cli.kernels.base.memory cimport Buffer
from bpe_cli.kernels.encode.character_merger cimport CharacterMerger
from bpe_cli.kernels.encode.merge_table cimport MergeTable
from bpe_cli.kernels.encode.tree_merger cimport TreeMerger

cdef class Lockstep:
    cdef MergeTable table
    cdef TreeMerger tree_merger
    cdef CharacterMerger character_merger
    cdef u32 no_pair  # the least key that is no merge
    cdef u32* symbols
    cdef isize cell_count
    cdef u32* ranks
    cdef Run* runs
    cdef u32* blocks
    cdef Buffer cell_memory
    cdef Buffer group_memory

    cdef isize merge(self, u32* symbols, u32* ends, isize count) except -1 nogil
    cdef isize find_runs(self, u32* ends) except -1 nogil
    cdef isize choose_pairs(self, ActiveRun* active, isize count, isize width) noexcept nogil
    cdef fallible merge_long(self, Run run) except? -1 nogil
    cdef void _merge_group(self, Run* runs, isize count, isize width) noexcept nogil

cdef class DropoutLockstep(Lockstep):
    cdef Buffer state_memory
    cdef u64* random_states  # by the cell that a piece starts at
    cdef u32* piece_ends
    cdef isize piece_count

    cdef u64* expect_pieces(self, u32* piece_ends, isize piece_count) except NULL nogil
    cdef isize find_runs(self, u32* ends) except -1 nogil
    cdef isize choose_pairs(self, ActiveRun* active, isize count, isize width) noexcept nogil
    cdef fallible merge_long(self, Run run) except? -1 nogil
    cdef inline u32 _draw(self, u32* keys, isize width, u32 last) noexcept nogil
