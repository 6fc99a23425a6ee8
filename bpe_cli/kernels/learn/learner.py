"""The learner's loop: a Chooser picks a pair, and the PairIndex merges it."""

from typing import Any

import cython
from cython import cast, cclass, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.machine import isize, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.learn.chooser import Chooser
from cython.cimports.bpe_cli.kernels.learn.pairs import PairIndex

Step: Any = cython.struct(count=u64, pair=u32)


@final
@cclass
class Learner:
    index: PairIndex
    chooser: Chooser

    def __init__(self, index: PairIndex, chooser: Chooser) -> None:
        self.index = index
        self.chooser = chooser
        with nogil:
            self.chooser.add(1, self.index.count)

    def learn(self, most: isize) -> list[tuple[bytes, int, int]]:
        """Make up to `most` more merges, and return each as `left right`, its count and part."""
        memory = Buffer()
        steps = cast(pointer[Step], memory.reserve(most * cython.sizeof(Step)))
        done: isize = 0
        with nogil:
            while done < most:
                chosen = self.chooser.choose()
                if chosen == 0:
                    break
                steps[done] = Step(count=self.index.pairs[chosen].count, pair=chosen)
                first_new = self.index.count
                symbol = self.index.symbols.join(
                    self.index.pairs[chosen].left, self.index.pairs[chosen].right
                )
                while chosen:
                    chosen = self.chooser.merged(chosen, self.index.merge(chosen, symbol))
                self.chooser.add(first_new, self.index.count)
                done += 1
        merges = []
        for i in range(done):
            pair = self.index.pairs[steps[i].pair]
            line = self.index.symbols.name(pair.left) + b" " + self.index.symbols.name(pair.right)
            merges.append((line, steps[i].count, self.index.parts[steps[i].pair]))
        return merges
