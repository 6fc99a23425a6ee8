"""Applying merges to many words at once.

Merging one word is a chain of dependent cache misses and unpredictable branches. So the words are
cut into runs wherever BoundaryFilter allows it, and each round does one merge in each of
a group of runs, in loops without branches whose iterations the processor overlaps.

A run's cells are its lanes. While it is merged it has a block, in 32-bit steps:

    FIRST_CELL, ANY_SKIPPED, two spares | a key for each of `width` lanes, spare | links

A lane's key holds the rank of the pair that starts there, so the least key is the next merge. Its
links are two bytes: the next living lane, and the previous one plus 1. A merge looks up both new
pairs even at a run's end, where the spare keys take the result, which is never a merge.

Finding the least key takes time in proportion to the width, so longer runs go to the TreeMerger.
"""

import cython
from cython import address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    GONE,
    LANE_BITS,
    LANE_MASK,
    LEAST_KEY,
    MOST_ACTIVE_RUNS,
    MOST_NEIGHBOURS,
    SKIPPED,
    TIED,
    ActiveRun,
    Neighbours,
    Run,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    draw,
    fallible,
    isize,
    least,
    lesser,
    load_quad,
    prefetch,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.character_merger import CharacterMerger
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable
from cython.cimports.bpe_cli.kernels.encode.tree_merger import TreeMerger
from cython.cimports.libc.string import memcpy

WIDEST = declare(cython.const[isize], 240)
RANKS_IN_A_KEY = declare(cython.const[isize], 4_000_000)  # larger codes go to the TreeMerger
GROUP_STEPS = declare(cython.const[isize], 4096)  # of blocks, which stay in the first cache

# A block is known by its first key, so the fields of its header have negative indices.
FIRST_CELL = declare(cython.const[isize], -4)
ANY_SKIPPED = declare(cython.const[isize], -3)

FIRST_LINKS = declare(cython.uchar[512])
for _lane in range(255):
    FIRST_LINKS[2 * _lane], FIRST_LINKS[2 * _lane + 1] = _lane + 1, _lane


@cclass
class Lockstep:
    symbols: pointer[u32]
    ranks: pointer[u32]
    runs: pointer[Run]
    cell_count: isize

    def __init__(self, table: MergeTable) -> None:
        self.table = table
        self.tree_merger = TreeMerger(table)
        self.character_merger = CharacterMerger(table)
        self.no_pair = LEAST_KEY + (table.pairs.merge_count << LANE_BITS)
        self.cell_memory = Buffer()
        self.group_memory = Buffer()
        memory = self.group_memory.reserve(4 * GROUP_STEPS + 16)
        self.blocks = cast(pointer[u32], memory + (-cast(isize, memory) & 15))

    def merge(self, symbols: pointer[u32], ends: pointer[u32], count: isize) -> isize:
        """Merge each piece in place, as `TreeMerger.merge` would. A GAP is on each side of each.

        Some of the cells that would be GONE are taken out, of `ends` too. Returns the new count.
        """
        memory = self.cell_memory.reserve(16 * (count + WIDEST))
        self.symbols, self.cell_count = symbols, count
        self.runs = cast(pointer[Run], memory)
        self.ranks = cast(pointer[u32], self.runs + count + 2)

        # Runs of like length go together, so that few lanes are searched in vain.
        left = self.find_runs(ends)
        chosen = self.runs + left
        width: isize = 4
        while left and width <= WIDEST and self.table.pairs.merge_count <= RANKS_IN_A_KEY:
            taken = _take_narrow(self.runs, left, width, chosen)
            left -= taken
            group: isize = min(GROUP_STEPS // _block_steps(width), MOST_ACTIVE_RUNS)
            first: isize = 0
            while first < taken:
                self._merge_group(chosen + first, min(group, taken - first), width)
                first += group
            width += min(width, 16)
        for i in range(left):
            self.merge_long(self.runs[i])
        return self.cell_count

    def find_runs(self, ends: pointer[u32]) -> isize:
        """List those that are still to be merged, rank their pairs, and return their number."""
        runs, cuts = self.runs, self.ranks
        symbols, count = self.symbols, self.cell_count
        cut_count = self.table.boundaries.merge_and_cut(symbols, ends, count, cuts)
        if cut_count == 0 and self.table.alphabet.bytewise:
            cut_count = self.character_merger.merge_and_cut(symbols, ends, count, cuts)
        elif cut_count == 0:
            cut_count = self.table.boundaries.cut(symbols, count, cuts)
        self.cell_count = cuts[cut_count - 1] + 1
        found: isize = 0
        for i in range(1, cut_count):
            pairs: u32 = cuts[i] - cuts[i - 1] - 1
            runs[found] = Run(start=cuts[i - 1] + 1, pairs=pairs)
            found += pairs > 0
        self.table.rank_cells(self.symbols, self.cell_count, self.ranks)
        return _merge_lone_pairs(self, found)

    def merge_long(self, run: Run) -> fallible:
        self.tree_merger.merge(self.symbols + run.start, run.pairs + 1)

    def _merge_group(self, runs: pointer[Run], count: isize, width: isize) -> cython.void:
        active = declare(ActiveRun[MOST_ACTIVE_RUNS])
        neighbours = declare(Neighbours[MOST_NEIGHBOURS])
        blocks = self.blocks
        for i in range(count):
            active[i] = ActiveRun(block=4 + i * _block_steps(width), choice=0)
            if width == 4:  # as a constant, so that the compiler unrolls it
                _fill_block(blocks + active[i].block, 4, runs[i], self.ranks, self.no_pair)
            elif width == 8:
                _fill_block(blocks + active[i].block, 8, runs[i], self.ranks, self.no_pair)
            else:
                _fill_block(blocks + active[i].block, width, runs[i], self.ranks, self.no_pair)
        while True:
            count = self.choose_pairs(active, count, width)
            if count == 0:
                break
            _merge_pairs(self, active, count, width, neighbours)
            self.table.rank_neighbours(neighbours, 2 * count, blocks)

    def choose_pairs(self, active: pointer[ActiveRun], count: isize, width: isize) -> isize:
        """Find each run's leftmost pair of the lowest rank, and drop the runs that have none."""
        blocks, no_pair, results = self.blocks, self.no_pair, self.table.results
        kept: isize = 0
        for i in range(count):
            run = active[i]
            choice = _least_key(blocks + run.block, width)
            if unlikely(choice < run.choice) and not self.table.one_at_a_time:
                choice = _finish_rank(blocks + run.block, width, run.choice, choice)
            active[kept] = ActiveRun(block=run.block, choice=choice)
            kept += choice < no_pair
            prefetch(results + ((choice - LEAST_KEY) >> LANE_BITS))  # for `_merge_pairs`
        return kept


@final
@cclass
class DropoutLockstep(Lockstep):
    """Dropout in lockstep, with exactly the draws that a TreeMerger makes.

    A step of the TreeMerger draws for pairs in order until one survives, and then for the rest of
    that rank. Here a survivor is merged at once. Skipped keys are hidden until the step is over,
    which is when the least key has another rank than the last survivor. A block's ANY_SKIPPED
    says whether any are hidden.
    """

    random_states: pointer[u64]
    piece_ends: pointer[u32]

    def __init__(self, table: MergeTable) -> None:
        Lockstep.__init__(self, table)
        self.state_memory = Buffer()

    def expect_pieces(self, piece_ends: pointer[u32], piece_count: isize) -> pointer[u64]:
        """Call this before `merge`, and put each piece's random state at its first cell."""
        self.piece_ends, self.piece_count = piece_ends, piece_count
        size: isize = 8 * cast(isize, piece_ends[piece_count - 1])
        self.random_states = cast(pointer[u64], self.state_memory.reserve(size))
        return self.random_states

    def find_runs(self, ends: pointer[u32]) -> isize:
        """Whole pieces, since the order of the draws runs through all of one."""
        self.table.rank_cells(self.symbols, self.cell_count, self.ranks)
        found: isize = 0
        start: u32 = 1
        for piece in range(self.piece_count):
            self.runs[found] = Run(start=start, pairs=self.piece_ends[piece] - start - 1)
            found += self.runs[found].pairs > 0
            start = self.piece_ends[piece] + 1
        return found

    def merge_long(self, run: Run) -> fallible:
        self.tree_merger.random_state = self.random_states[run.start]
        Lockstep.merge_long(self, run)
        draw(address(self.tree_merger.random_state))  # as `_draw` does at the end
        self.random_states[run.start] = self.tree_merger.random_state

    def choose_pairs(self, active: pointer[ActiveRun], count: isize, width: isize) -> isize:
        kept: isize = 0
        for i in range(count):
            block = active[i].block
            choice = self._draw(self.blocks + block, width, active[i].choice)
            active[kept] = ActiveRun(block=block, choice=choice)
            kept += choice < self.no_pair
        return kept

    def _draw(self, keys: pointer[u32], width: isize, last: u32) -> u32:
        """The next key that survives. `last` is the step's latest survivor, or 0."""
        state = self.random_states + keys[FIRST_CELL]
        while True:
            choice = _least_key(keys, width)
            if unlikely(choice < last) and not self.table.one_at_a_time:
                choice = _finish_rank(keys, width, last, choice)
            if last and choice >> LANE_BITS != last >> LANE_BITS:
                last = 0
                if unlikely(keys[ANY_SKIPPED] != 0):
                    keys[ANY_SKIPPED] = False
                    for lane in range(width):
                        keys[lane] &= SKIPPED - 1
                    continue
            # Draw first, and so spare a branch that would fail once for each piece.
            if not (draw(state) < self.tree_merger.skip_below) & (choice < self.no_pair):
                break
            keys[choice & LANE_MASK] += SKIPPED
            keys[ANY_SKIPPED] = True
        # In "aaa" the second pair is drawn for, although the first one's merge will take it away.
        right: isize = _links_of(keys, width)[2 * (choice & LANE_MASK)]
        if unlikely((keys[right] >> LANE_BITS == choice >> LANE_BITS) & (choice < self.no_pair)):
            draw(state)
        return choice


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _least_key(keys: pointer[u32], width: isize) -> u32:
    if width < 16:
        return least(lesser(load_quad(keys), load_quad(keys + width - 4)))
    even, odd = load_quad(keys), load_quad(keys + 4)
    even, odd = lesser(even, load_quad(keys + 8)), lesser(odd, load_quad(keys + 12))
    for lane in range(16, width, 16):
        even = lesser(even, lesser(load_quad(keys + lane), load_quad(keys + lane + 8)))
        odd = lesser(odd, lesser(load_quad(keys + lane + 4), load_quad(keys + lane + 12)))
    return least(lesser(even, odd))


@cfunc
@nogil
@exceptval(check=False)
def _finish_rank(keys: pointer[u32], width: isize, last: u32, otherwise: u32) -> u32:
    """In ill-formed codes a merge can make an earlier pair, which must wait its turn."""
    for lane in range(width):
        if keys[lane] >> LANE_BITS == last >> LANE_BITS:
            return keys[lane]
    return otherwise


@cfunc
@nogil
@exceptval(check=False)
def _links_of(keys: pointer[u32], width: isize) -> pointer[u8]:
    return cast(pointer[u8], keys + width + 1)


@cfunc
@nogil
@exceptval(check=False)
def _block_steps(width: isize) -> isize:
    return (4 + width + 1 + (width + 2) // 2 + 3) & ~3


@cfunc
@nogil
@exceptval(check=False)
def _merge_lone_pairs(lockstep: Lockstep, count: isize) -> isize:
    """Finish the runs of two cells, as most are in Chinese, and return how many others are left."""
    runs, symbols, results = lockstep.runs, lockstep.symbols, lockstep.table.results
    merges: u32 = lockstep.table.pairs.merge_count
    lone = _take_narrow(runs, count, 1, runs + count)
    for i in range(count, count + lone):
        cell = runs[i].start
        rank: u32 = lockstep.ranks[cell]
        merging: u32 = -cast(u32, rank < merges)
        merged: u32 = results[rank] & merging
        if unlikely(merged == TIED):
            merged = lockstep.table.tied_result(symbols[cell], symbols[cell + 1])
        symbols[cell] = symbols[cell] & ~merging | merged
        symbols[cell + 1] |= GONE & merging
    return count - lone


@cfunc
@nogil
@exceptval(check=False)
def _take_narrow(runs: pointer[Run], count: isize, width: u32, taken: pointer[Run]) -> isize:
    """Move the runs of at most `width` pairs to `taken`, and return how many there are."""
    moved: isize = 0
    for i in range(count):
        run = runs[i]
        taken[moved] = runs[i - moved] = run
        moved += run.pairs <= width
    return moved


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _fill_block(
    keys: pointer[u32], width: cython.int, run: Run, ranks: pointer[u32], no_pair: u32
) -> cython.void:
    keys[FIRST_CELL], keys[ANY_SKIPPED] = run.start, 0
    ranks += run.start
    pairs: cython.int = run.pairs
    lane: cython.int
    for lane in range(width):  # compilers make this a vector loop
        key: u32 = LEAST_KEY + (ranks[lane] << LANE_BITS) + lane
        is_past: u32 = -cast(u32, lane >= pairs)  # a condition would make GCC split the loop
        keys[lane] = key & ~is_past | no_pair & is_past
    memcpy(_links_of(keys, width), FIRST_LINKS, 2 * (width + 2))


@cfunc
@nogil
@exceptval(check=False)
def _merge_pairs(
    lockstep: Lockstep,
    active: pointer[ActiveRun],
    count: isize,
    width: isize,
    neighbours: pointer[Neighbours],
) -> cython.void:
    """Merge each run's choice, and list the new neighbours, whose keys are now out of date."""
    blocks, cells, no_pair = lockstep.blocks, lockstep.symbols, lockstep.no_pair
    results = lockstep.table.results
    for i in range(count):
        block, choice = active[i].block, active[i].choice
        keys = blocks + block
        links, symbols = _links_of(keys, width), cells + keys[FIRST_CELL]
        lane: isize = choice & LANE_MASK
        right: isize = links[2 * lane]
        before: isize = links[2 * lane + 1] - 1
        after: isize = links[2 * right]
        merged = results[(choice - LEAST_KEY) >> LANE_BITS]
        if unlikely(merged == TIED):
            merged = lockstep.table.tied_result(symbols[lane], symbols[right])
        neighbours[2 * i] = Neighbours(
            left=symbols[before], right=merged, place=block + before, key=LEAST_KEY + before
        )
        neighbours[2 * i + 1] = Neighbours(
            left=merged, right=symbols[after], place=block + lane, key=LEAST_KEY + lane
        )
        symbols[lane], symbols[right] = merged, GONE
        links[2 * lane], links[2 * after + 1] = after, lane + 1
        keys[right] = no_pair
