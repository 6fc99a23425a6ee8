"""Watching the merges of one word, for `explain` and the exports."""

from cython import cast, cclass, cfunc, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import NO_RANK
from cython.cimports.bpe_cli.kernels.base.machine import isize, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.alphabet import room_to_spell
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

    def last_rank(self, word: bytes) -> int:
        """The rank of the word's last merge, or more than any rank if it has none."""
        count = self._spell(word, True)
        self.tree_merger.most_steps = -1
        self.tree_merger.merge(self.symbols, count)
        return self.tree_merger.last_rank

    @cfunc
    def _spell(self, word: bytes, starts_word: bool) -> isize:
        self.text.load(word)
        room: isize = room_to_spell(self.text.size)
        self.symbols = cast(pointer[u32], self.memory.reserve(8 * room))
        return self.tree_merger.table.alphabet.spell(
            self.text.data, 0, self.text.size, starts_word, self.symbols, self.symbols + room
        )
