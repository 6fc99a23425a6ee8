"""Segmentation as a chain of cutters.

A batch of words starts as one span each. Every cutter replaces the spans with finer ones that
cover the same bytes, and a writer spells out the last. No cutter can change or lose text: all that
it decides is where to cut.
"""

import cython
from cython import NULL, cast, cclass, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ADDED_TOKEN,
    ENDS_PIECE,
    ENDS_WORD,
    PROTECTED,
    Batch,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer


@final
@cclass
class Spans:
    """Spans of `text`, in order. They cover `text_bytes` bytes, so they are at most that many."""

    def __init__(self) -> None:
        self.even = Buffer()
        self.odd = Buffer()
        self.items = NULL

    def spare(self, count: isize) -> pointer[Span]:
        """Room for `count` new spans, and one to spare, that leaves the current ones alone."""
        size = (count + 1) * cython.sizeof(Span)
        if cast(pointer[u8], self.items) == self.even.data:
            return cast(pointer[Span], self.odd.reserve(size))
        return cast(pointer[Span], self.even.reserve(size))

    def replace(self, items: pointer[Span], count: isize) -> cython.void:
        self.items = items
        self.count = count

    def take_misses(self, batch: pointer[Batch]) -> fallible:
        """Start again, with one span for each of the batch's misses."""
        words = self.spare(batch.miss_count)
        text_bytes: isize = 0
        for miss in range(batch.miss_count):
            start, end = batch.starts[batch.misses[miss]], batch.ends[batch.misses[miss]]
            flags: u32 = ENDS_WORD | ENDS_PIECE | PROTECTED * (batch.text[start] == ADDED_TOKEN)
            words[miss] = Span(start=start, end=end, symbol=0, flags=flags)
            text_bytes += end - start
        self.text = batch.text
        self.text_bytes = text_bytes
        self.replace(words, batch.miss_count)


@cclass
class Cutter:
    """One stage. Cutters have scratch space, so threads share none."""

    def cut(self, spans: Spans) -> fallible:
        raise NotImplementedError


def add_piece(
    target: pointer[Span], whole: pointer[Span], start: isize, end: isize, protected: cython.bint
) -> pointer[Span]:
    """Write a part of `whole` as a piece, unless it is empty, and return the next place."""
    flags = ENDS_PIECE | (PROTECTED if protected else 0) | (whole.flags if end == whole.end else 0)
    target[0] = Span(start=start, end=end, symbol=0, flags=flags)
    return target + (start < end)
