"""Parity-aware choice (Foroutan et al., 2025): the language that is worst off picks the pair.

Of L languages, part i of the corpus is language i's input, and part L + i its development text.
A pair of symbols has a number in each part where it occurs. These twins are linked in a ring, so
that all of them are merged together.
"""

from collections.abc import Sequence
from typing import Any

import cython
from cython import cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import LONE_MARK
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.learn.chooser import Chooser, PairQueue
from cython.cimports.bpe_cli.kernels.learn.pairs import PairIndex

Language: Any = cython.struct(
    queue=pointer[cython.void],  # a PairQueue, which Python lists give only with the GIL
    units=u64,  # in its development text
    recent_turns=isize,
    is_finished=cython.bint,
)

# No language gets more than about twice its share of the last steps.
WINDOW = declare(cython.const[isize], 100)
SHARES = declare(cython.const[isize], 2)


@final
@cclass
class ParityChooser(Chooser):
    index: PairIndex
    queues: list[PairQueue]
    memory: Buffer
    languages: pointer[Language]
    count = declare(isize, visibility="readonly")  # of the languages
    turns: pointer[isize]  # who took each of the last WINDOW steps
    lone_mark: isize  # its symbol, or -1
    steps: isize
    chosen: u32
    twins: Buffer  # for each pair, the next in its ring
    first_pairs: KeyTable
    rings: Buffer  # some pair of each ring that is being built

    def __init__(self, index: PairIndex, queues: list[PairQueue], units: Sequence[int]) -> None:
        """`units` has the length of each development text before any merge."""
        self.index = index
        self.queues = queues
        self.count = len(queues)
        self.memory = Buffer()
        size: isize = self.count * cython.sizeof(Language)
        self.languages = cast(pointer[Language], self.memory.reserve(size + 8 * WINDOW))
        self.turns = cast(pointer[isize], self.languages + self.count)
        self.lone_mark = cast(isize, index.first_symbols.find(LONE_MARK)) - 1
        for i in range(self.count):
            self.languages[i].queue = cast(pointer[cython.void], queues[i])
            self.languages[i].units = units[i]
        self.twins = Buffer()
        self.first_pairs = KeyTable()
        self.rings = Buffer()

    def shorten(self, language: isize, units: u64) -> None:
        """Something other than a merge has made a development text so much shorter."""
        self.languages[language].units -= units

    @cfunc
    @nogil
    @exceptval(-1)
    def add(self, first: u32, stop: u32) -> fallible:
        twins = cast(pointer[u32], self.twins.reserve(4 * cast(isize, stop)))
        for pair in range(first, stop):
            if self.index.pairs[pair].count == 0:
                continue
            place = self._ring_of(pair)
            ring = cast(pointer[u32], self.rings.reserve(4 * (place + 1))) + place
            if ring[0] < first:  # left from an earlier step, or empty
                ring[0] = twins[pair] = pair
            else:
                twins[pair], twins[ring[0]] = twins[ring[0]], pair
            part = self.index.parts[pair]
            if part < self.count:
                cast(PairQueue, self.languages[part].queue).offer(pair)

    @cfunc
    @nogil
    @exceptval(-1)
    def _ring_of(self, number: u32) -> isize:
        pair = self.index.pairs[number]
        if self.steps == 0:
            place: isize = self.first_pairs.add(cast(u64, pair.left) << 32 | pair.right)
        else:
            # Each new pair holds the newest symbol, so its other symbol and side identify it.
            place = 2 * cast(isize, min(pair.left, pair.right)) + (pair.left < pair.right)
        return place

    @cfunc
    @nogil
    @exceptval(0, check=True)
    def choose(self) -> u32:
        while True:
            turn = self._worst_off()
            if turn < 0:
                return 0
            self.chosen = cast(PairQueue, self.languages[turn].queue).choose()
            if self.chosen:
                if self.steps >= WINDOW:
                    self.languages[self.turns[self.steps % WINDOW]].recent_turns -= 1
                self.turns[self.steps % WINDOW] = turn
                self.languages[turn].recent_turns += 1
                self.steps += 1
                return self.chosen
            self.languages[turn].is_finished = True

    @cfunc
    @nogil
    @exceptval(check=False)
    def _worst_off(self) -> isize:
        """The unfinished language with the most units, but within its share if any is; or -1."""
        best: isize = -1
        best_is_within: cython.bint = False
        for i in range(self.count):
            language = self.languages + i
            is_within: cython.bint = language.recent_turns * self.count <= SHARES * WINDOW
            if language.is_finished or (best_is_within and not is_within):
                continue
            if (
                best < 0
                or is_within != best_is_within
                or language.units > self.languages[best].units
            ):
                best, best_is_within = i, is_within
        return best

    @cfunc
    @nogil
    @exceptval(check=False)
    def merged(self, pair: u32, weight: u64) -> u32:
        pairs, twins = self.index.pairs, cast(pointer[u32], self.twins.data)
        language: isize = self.index.parts[pair] - self.count  # if this is a development text
        # The paper's end-of-word mark is no unit, so merging it shortens nothing.
        if language >= 0 and pairs[pair].right != self.lone_mark:
            self.languages[language].units -= weight
        pair = twins[pair]
        while pair != self.chosen and pairs[pair].count == 0:
            pair = twins[pair]
        return 0 if pair == self.chosen else pair
