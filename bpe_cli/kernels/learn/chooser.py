"""Choosing which pair to merge next. Merging it is the PairIndex's job."""

from collections.abc import Callable

import cython
from cython import address, cast, cclass, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import Candidate
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.learn.pairs import PairIndex
from cython.cimports.libc.stdint import UINT64_MAX


@cclass
class Chooser:
    def add(self, first: u32, stop: u32) -> fallible:
        """The pairs with these numbers are new."""
        raise NotImplementedError

    def choose(self) -> u32:
        """The pair to merge next, or 0 if learning is over."""
        raise NotImplementedError

    def merged(self, pair: u32, weight: u64) -> u32:
        """That pair was merged. Returns the same pair in another part, to merge too, or 0."""
        return 0


@final
@cclass
class PairQueue(Chooser):
    """Chooses the most frequent pair.

    A heap holds every pair whose count reaches `bar`, with the best at 1 and the children of i at
    2i and 2i + 1. Counts only fall, so a stale candidate is just pushed again. The other pairs are
    `waiting`: when the heap runs empty, the bar is halved and they are swept.
    """

    heap: pointer[Candidate]
    heap_size: isize

    def __init__(
        self,
        index: PairIndex,
        min_frequency: u64,
        ties_to_first: bool,
        admit: Callable[[bytes, bytes], bool] | None,
    ) -> None:
        """`min_frequency` is at least 1. A pair whose names `admit` refuses is dropped for good."""
        self.admit = admit
        self.index = index
        self.min_frequency = min_frequency
        self.ties_to_first = ties_to_first
        self.bar = UINT64_MAX
        self.waiting = Buffer()
        self.heap_memory = Buffer()

    def add(self, first: u32, stop: u32) -> fallible:
        for pair in range(first, stop):
            self.offer(pair)

    def choose(self) -> u32:
        while self.heap_size or self.waiting.size:
            if self.heap_size == 0:
                self._sweep()
                continue
            best = self._pop()
            if best.count != self.index.pairs[best.pair].count:
                self.offer(best.pair)
            elif self.admit is None or self._is_admitted(best.pair):
                if self.heap_size:
                    self.index.prefetch_positions(self.heap[1].pair)
                return cast(u32, best.pair)
        return 0

    def _is_admitted(self, number: u32) -> cython.int:
        pair = self.index.pairs[number]
        with cython.gil:
            return self.admit is not None and self.admit(
                self.index.symbols.name(pair.left), self.index.symbols.name(pair.right)
            )

    def _sweep(self) -> fallible:
        waiting = cast(pointer[u32], self.waiting.data)
        count: isize = self.waiting.size // 4
        if self.bar == UINT64_MAX:
            self.bar = 0
            for i in range(count):
                self.bar = max(self.bar, self.index.pairs[waiting[i]].count)
        self.bar = max(self.bar // 2, self.min_frequency)
        pairs, bar, least = self.index.pairs, self.bar, self.min_frequency
        kept: isize = 0
        for i in range(count):
            pair = waiting[kept] = waiting[i]
            if pairs[pair].count >= bar:
                self.offer(pair)
            else:
                kept += pairs[pair].count >= least
        self.waiting.size = 4 * kept

    def offer(self, pair: u32) -> fallible:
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
        elif candidate.count >= self.min_frequency:
            waiting = self.waiting.reserve(self.waiting.size + 4) + self.waiting.size
            cast(pointer[u32], waiting)[0] = pair
            self.waiting.size += 4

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

    def _sift_up(self, hole: isize, candidate: Candidate) -> cython.void:
        while hole > 1 and self._beats(address(candidate), self.heap + hole // 2):
            self.heap[hole] = self.heap[hole // 2]
            hole //= 2
        self.heap[hole] = candidate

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
