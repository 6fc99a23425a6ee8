"""The learner: merge the most frequent pair, again and again.

A heap holds every pair whose count reaches `bar`, with the count that it had when it was pushed.
Counts only fall, so a stale candidate is just pushed again. When the heap runs empty, the bar is
halved and the pairs are swept for those that now reach it.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython import address, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.learning.corpus import Corpus
from cython.cimports.bpe_cli.kernels.learning.pairs import PairIndex
from cython.cimports.bpe_cli.kernels.machine import fallible, isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.memory import Buffer

Candidate: Any = cython.struct(count=u64, tie_break=u64, pair=u32)


@final
@cclass
class Learner:
    index: PairIndex
    ties_to_first: cython.bint
    bar: u64
    heap_memory: Buffer
    heap: pointer[Candidate]  # the best is at 1, and the children of i at 2i and 2i + 1
    heap_size: isize

    def __init__(
        self,
        corpus: Corpus,
        name_of: Callable[[int], bytes],
        min_frequency: u64,
        ties_to_first: bool,
    ) -> None:
        """`min_frequency` is at least 1. The corpus is used up."""
        self.ties_to_first = ties_to_first
        self.heap_memory = Buffer()
        self.index = PairIndex(corpus, name_of, min_frequency)
        self.bar = 0
        for pair in range(1, self.index.count):
            self.bar = max(self.bar, self.index.pairs[pair].count + 1)

    def learn(self, most: isize) -> list[tuple[bytes, int]]:
        """Make up to `most` more merges, and return each as `left right` and its count."""
        memory = Buffer()
        merged = cast(pointer[Candidate], memory.reserve(most * cython.sizeof(Candidate)))
        count: isize = 0
        with nogil:
            while count < most and self._pop_best(merged + count):
                self._merge(merged[count].pair)
                count += 1
        merges = []
        for i in range(count):
            pair = self.index.pairs[merged[i].pair]
            line = self.index.symbols.name(pair.left) + b" " + self.index.symbols.name(pair.right)
            merges.append((line, merged[i].count))
        return merges

    @cfunc
    @nogil
    @exceptval(-1)
    def _merge(self, pair: u32) -> fallible:
        if self.heap_size:
            self.index.prefetch_positions(self.heap[1].pair)
        first_new = self.index.count
        self.index.merge(pair)
        for new in range(first_new, self.index.count):
            self._offer(new)

    @cfunc
    @nogil
    @exceptval(-1)
    def _pop_best(self, best: pointer[Candidate]) -> cython.bint:
        while self.heap_size or self.bar > self.index.min_frequency:
            if self.heap_size == 0:
                self._sweep()
                continue
            best[0] = self._pop()
            if best.count == self.index.pairs[best.pair].count:
                return True
            self._offer(best.pair)
        return False

    @cfunc
    @nogil
    @exceptval(-1)
    def _sweep(self) -> fallible:
        self.bar = max(self.bar // 2, self.index.min_frequency)
        pairs, bar = self.index.pairs, self.bar
        for pair in range(1, self.index.count):
            if pairs[pair].count >= bar:
                self._offer(pair)

    @cfunc
    @nogil
    @exceptval(-1)
    def _offer(self, pair: u32) -> fallible:
        """Push the pair if it reaches the bar."""
        candidate = Candidate(count=self.index.pairs[pair].count, tie_break=0, pair=pair)
        if candidate.count >= self.bar:
            if self.ties_to_first:
                candidate.tie_break = ~self.index.first_origin(pair)
            else:
                candidate.tie_break = self.index.symbols.prefix(self.index.pairs[pair].left)
            self.heap_size += 1
            size: isize = (self.heap_size + 2) * cython.sizeof(Candidate)
            self.heap = cast(pointer[Candidate], self.heap_memory.reserve(size))
            self._sift_up(self.heap_size, candidate)

    @cfunc
    @nogil
    @exceptval(check=False)
    def _pop(self) -> Candidate:
        heap = self.heap
        best, last = heap[1], heap[self.heap_size]
        self.heap_size -= 1
        # The last candidate nearly always belongs at the bottom, so take the hole there first.
        hole: isize = 1
        while 2 * hole < self.heap_size:
            child = 2 * hole + self._beats(heap + 2 * hole + 1, heap + 2 * hole)
            heap[hole] = heap[child]
            hole = child
        if 2 * hole == self.heap_size:
            heap[hole] = heap[2 * hole]
            hole *= 2
        self._sift_up(hole, last)
        return best

    @cfunc
    @nogil
    @exceptval(check=False)
    def _sift_up(self, hole: isize, candidate: Candidate) -> cython.void:
        while hole > 1 and self._beats(address(candidate), self.heap + hole // 2):
            self.heap[hole] = self.heap[hole // 2]
            hole //= 2
        self.heap[hole] = candidate

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _beats(self, one: pointer[Candidate], other: pointer[Candidate]) -> cython.bint:
        same_count: u8 = one.count == other.count
        if same_count & (one.tie_break == other.tie_break):
            first, second = self.index.pairs + one.pair, self.index.pairs + other.pair
            if first.left != second.left:
                return self.index.symbols.compare(first.left, second.left) > 0
            return self.index.symbols.compare(first.right, second.right) > 0
        greater: u8 = one.count > other.count
        wins_tie: u8 = one.tie_break > other.tie_break
        return greater | same_count & wins_tie
