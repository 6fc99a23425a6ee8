"""Applying merges to one word of any length, with or without dropout, in n log n.

The word is a linked list of cells. Leaf `count + cell` of a binary tree holds the key
`rank << 32 | cell` of the pair that starts there, and each inner node the least key below it, so
node 1 is the next pair to merge.

With dropout, pairs are drawn for in rank order until one survives. Pairs of a higher rank cannot
affect that step, so this has the same distribution as drawing for all of them.
"""

from typing import Any

import cython
from cython import address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import GONE, NO_RANK, TIED
from cython.cimports.bpe_cli.kernels.base.machine import draw, fallible, isize, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable

Word: Any = cython.struct(
    count=isize,
    symbols=pointer[u32],
    before=pointer[u32],  # the previous living cell; cell 0 always lives
    after=pointer[u32],  # the next living cell, or `count`
    tree=pointer[u64],
    drawn=pointer[u64],  # this step's keys: the chosen from the front, the skipped from the back
)

NO_PAIR = declare(u64, cast(u64, NO_RANK) << 32)


@final
@cclass
class TreeMerger:
    def __init__(self, table: MergeTable) -> None:
        self.table = table
        self.memory = Buffer()
        self.skip_below = 0
        self.random_state = 0
        self.most_steps = -1  # no limit

    def merge(self, symbols: pointer[u32], count: isize) -> fallible:
        """Merge in place: a merged symbol takes its leftmost cell, and the others become GONE."""
        word = declare(Word)
        word.count = count
        word.symbols = symbols
        word.tree = cast(pointer[u64], self.memory.reserve(32 * count + 4))
        word.drawn = word.tree + 2 * count
        word.after = cast(pointer[u32], word.drawn + count)
        word.before = word.after + count
        for cell in range(count):
            word.after[cell] = cell + 1
            word.before[cell + 1] = cell
            word.tree[count + cell] = _key(self.table, address(word), cell)
        for node in range(count - 1, 0, -1):
            word.tree[node] = min(word.tree[2 * node], word.tree[2 * node + 1])

        steps: isize = 0
        self.last_rank = NO_RANK
        while steps != self.most_steps:
            chosen = _choose(self, address(word))
            if chosen == 0:
                break
            for i in range(chosen):
                _merge_pair(self.table, address(word), word.drawn[i])
            self.last_rank = word.drawn[0] >> 32
            steps += 1


def close_gaps(symbols: pointer[u32], count: isize) -> isize:
    """Remove the cells that are GONE, and return how many are left."""
    kept: isize = 0
    for cell in range(count):
        symbols[kept] = symbols[cell]
        kept += symbols[cell] != GONE
    return kept


@cfunc
@nogil
@exceptval(check=False)
def _choose(tree_merger: TreeMerger, word: pointer[Word]) -> isize:
    """Draw the surviving occurrences of the lowest rank that has any, from left to right."""
    chosen: isize = 0
    first_skipped: isize = word.count
    limit: u64 = NO_PAIR
    while word.tree[1] < limit:
        key: u64 = word.tree[1]
        _set_key(word, cast(u32, key), NO_PAIR)
        if (
            tree_merger.skip_below
            and draw(address(tree_merger.random_state)) < tree_merger.skip_below
        ):
            first_skipped -= 1
            word.drawn[first_skipped] = key
        else:
            word.drawn[chosen] = key
            chosen += 1
            limit = 0 if tree_merger.table.one_at_a_time else ((key >> 32) + 1) << 32
    for i in range(first_skipped, word.count):
        _set_key(word, cast(u32, word.drawn[i]), word.drawn[i])
    return chosen


@cfunc
@nogil
@exceptval(check=False)
def _merge_pair(table: MergeTable, word: pointer[Word], key: u64) -> cython.void:
    cell = cast(u32, key)
    if word.symbols[cell] != GONE:  # as the second pair of "aaa" is, after the first has merged
        right = word.after[cell]
        merged = table.results[key >> 32]
        if merged == TIED:
            merged = table.tied_result(word.symbols[cell], word.symbols[right])
        word.symbols[cell] = merged
        word.symbols[right] = GONE
        word.after[cell] = word.after[right]
        word.before[word.after[right]] = cell
        _set_key(word, right, NO_PAIR)
        _set_key(word, cell, _key(table, word, cell))
        if cell:
            _set_key(word, word.before[cell], _key(table, word, word.before[cell]))


@cfunc
@nogil
@exceptval(check=False)
def _key(table: MergeTable, word: pointer[Word], cell: u32) -> u64:
    if word.after[cell] == word.count:
        return NO_PAIR
    return cast(u64, table.rank_of(word.symbols[cell], word.symbols[word.after[cell]])) << 32 | cell


@cfunc
@nogil
@exceptval(check=False)
def _set_key(word: pointer[Word], cell: u32, key: u64) -> cython.void:
    tree = word.tree
    node: isize = word.count + cell
    while node > 1:
        tree[node] = key
        key = min(key, tree[node ^ 1])
        node >>= 1
    tree[1] = key
