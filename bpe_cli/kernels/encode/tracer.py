"""Watching the merges of one word, for `explain` and the exports."""

import cython
from cython import cast, cclass, cfunc, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import MARKED, NO_RANK, Text
from cython.cimports.bpe_cli.kernels.base.machine import isize, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length
from cython.cimports.bpe_cli.kernels.encode.alphabet import named_character, room_to_spell
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable
from cython.cimports.bpe_cli.kernels.encode.tree_merger import TreeMerger, close_gaps


@final
@cclass
class Tracer:
    tree_merger: TreeMerger
    text: Buffer
    memory: Buffer
    symbols: pointer[u32]

    def __init__(self, table: MergeTable) -> None:
        self.tree_merger = TreeMerger(table)
        self.text = Buffer()
        self.memory = Buffer()

    def steps(self, word: bytes, starts_word: bool) -> list[tuple[int | None, list[int]]]:
        """The word's first symbols (with the rank None), then the rank and result of each step."""
        count = self._spell(word, starts_word)
        self.tree_merger.most_steps = 1
        steps: list[tuple[int | None, list[int]]] = []
        rank: int | None = None
        while rank != NO_RANK:
            steps.append((rank, [self.symbols[i] for i in range(count)]))
            self.tree_merger.merge(self.symbols, count)
            count, rank = close_gaps(self.symbols, count), self.tree_merger.last_rank
        return steps

    def firing_merges(self) -> list[int]:
        """List the ranks of the merges that some word uses.

        What happens inside a unit does not depend on its surroundings, so a merge is used
        somewhere only if it is the last step in merging its own result.
        """
        table = self.tree_merger.table
        self.tree_merger.most_steps = -1
        ranks = []
        for rank in range(table.units.merge_count):
            merge = table.units.merges[rank]
            name = table.units.name(merge.result)
            ends_word = table.alphabet.glued_mark and table.units.units[merge.right].ends_word
            if self._last_rank(name, False) == merge.rank or (
                ends_word and self._last_rank(name, True) == merge.rank
            ):
                ranks.append(rank)
        return ranks

    @cfunc
    def _last_rank(self, name: Text, is_marked: cython.bint) -> u32:
        symbols = cast(pointer[u32], self.memory.reserve(4 * name.length))
        count: isize = 0
        position: isize = 0
        while position < name.length - 4 * is_marked:
            symbols[count] = named_character(name.data + position)
            position += character_length(name.data[position])
            count += 1
        symbols[count - 1] |= MARKED * is_marked
        self.tree_merger.merge(symbols, count)
        return self.tree_merger.last_rank

    @cfunc
    def _spell(self, word: bytes, starts_word: bool) -> isize:
        self.text.load(word)
        room: isize = room_to_spell(self.text.size)
        self.symbols = cast(pointer[u32], self.memory.reserve(8 * room))
        return self.tree_merger.table.alphabet.spell(
            self.text.data, 0, self.text.size, starts_word, self.symbols, self.symbols + room
        )
