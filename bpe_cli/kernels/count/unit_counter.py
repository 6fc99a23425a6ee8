"""Counting the units of a text from its word counts, without reading the text again."""

import cython
from cython import address, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    BATCH_BYTES,
    DROPPED,
    ENDS_WORD,
    PROTECTED,
    Batch,
    Span,
)
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize
from cython.cimports.bpe_cli.kernels.base.table import WordList, WordTable
from cython.cimports.bpe_cli.kernels.count.counts import add_count
from cython.cimports.bpe_cli.kernels.rewrite.chain import Chain, miss_all


@final
@cclass
class UnitCounter:
    """For one thread."""

    chain: Chain
    skip_protected: cython.bint
    words: Batch
    units: Batch

    def __init__(self, chain: Chain, skip_protected: bool) -> None:
        self.chain = chain
        self.skip_protected = skip_protected

    def count(self, words: WordList, start: isize, stop: isize, counts: WordTable) -> None:
        """Add the units of a range of the words to `counts`."""
        with nogil:
            while start < stop:
                start = words.list_entries(start, stop, address(self.words))
                miss_all(address(self.words))
                self.chain.run(address(self.words))
                self._add_units(counts)

    @cfunc
    @nogil
    @exceptval(-1)
    def _add_units(self, counts: WordTable) -> fallible:
        spans, bounds = self.chain.units.items, self.chain.bounds
        words, units = address(self.words), address(self.units)
        units.text = self.chain.written.data
        word: isize = 0
        first: isize = 0
        while first < self.chain.units.count:  # there may be more units than a batch holds
            stop: isize = min(first + BATCH_BYTES, self.chain.units.count)
            units.count = 0
            for i in range(first, stop):
                units.starts[units.count], units.ends[units.count] = bounds[i], bounds[i + 1] - 1
                units.count += self._is_counted(spans + i)
            counts.add_all(units)
            unit: isize = 0
            for i in range(first, stop):
                if self._is_counted(spans + i):
                    entry = words.entries[word]
                    seen_at = entry.first_seen + (spans[i].start - words.starts[word])
                    add_count(units.entries[unit], entry.value, seen_at)
                    unit += 1
                word += spans[i].flags & ENDS_WORD
            first = stop

    @cfunc
    @nogil
    @exceptval(check=False)
    def _is_counted(self, span: pointer[Span]) -> cython.bint:
        return not span.flags & (DROPPED | PROTECTED * self.skip_protected)
