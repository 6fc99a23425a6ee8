"""Keeping dropout inside a dictionary: a word that would get an unknown unit is cut without it."""

from collections.abc import Sequence

from cython import cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import ENDS_WORD, UNKNOWN, Span
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.rewrite.chain import Link, cut_through, linked
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans


@final
@cclass
class DropoutGuard(Cutter):
    """Takes whole words, and cuts each with the `first` cutters, or else with the `second`."""

    first: Link | None
    second: Link | None
    retried: Spans
    has_failed: Buffer  # for each word

    def __init__(self, first: Sequence[Cutter], second: Sequence[Cutter]) -> None:
        self.first = linked(first)
        self.second = linked(second)
        self.retried = Spans()
        self.has_failed = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        word_count = spans.count
        words = self.retried.spare(word_count)
        for i in range(word_count):
            words[i] = spans.items[i]
        cut_through(self.first, spans)

        has_failed = self.has_failed.reserve(word_count)
        unit = spans.items
        failures: isize = 0
        for i in range(word_count):
            has_failed[i] = False
            for _ in range(_word_length(unit)):
                has_failed[i] |= unit.flags & UNKNOWN != 0
                unit += 1
            words[failures] = words[i]
            failures += has_failed[i]
        if failures:
            self.retried.text, self.retried.text_bytes = spans.text, spans.text_bytes
            self.retried.replace(words, failures)
            cut_through(self.second, self.retried)
            self._choose(spans, has_failed, word_count)

    @cfunc
    @nogil
    @exceptval(-1)
    def _choose(self, spans: Spans, has_failed: pointer[u8], word_count: isize) -> fallible:
        units = spans.spare(spans.count + self.retried.count)
        tried, retried = spans.items, self.retried.items
        count: isize = 0
        for i in range(word_count):
            chosen = retried if has_failed[i] else tried
            length = _word_length(chosen)
            for unit in range(length):
                units[count + unit] = chosen[unit]
            count += length
            tried += _word_length(tried)
            retried += length * cast(isize, has_failed[i])
        spans.replace(units, count)


@cfunc
@nogil
@exceptval(check=False)
def _word_length(units: pointer[Span]) -> isize:
    length: isize = 1
    while not units[length - 1].flags & ENDS_WORD:
        length += 1
    return length
