"""Listing a text's units with their places, for `explain` and for offsets."""

from typing import Any

import cython
from cython import address, cast, cclass, cfunc, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import DROPPED, PROTECTED, Batch
from cython.cimports.bpe_cli.kernels.base.machine import PyObject_GC_UnTrack, isize, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.rewrite.chain import Chain, miss_all
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner


@final
@cclass
class UnitLister:
    """For one thread."""

    scanner: Scanner
    chain: Chain
    normalizing: Any
    batch: Batch

    def __init__(self, scanner: Scanner, chain: Chain, normalizing: Any) -> None:
        self.scanner = scanner
        self.chain = chain
        self.normalizing = normalizing

    def list_units(self, given: Buffer) -> list[tuple[str, int, int, bool]]:
        """List each unit as written, its start and end in characters, and if it is protected."""
        return self._list(given, 0, False)

    def list_places(self, given: Buffer, shift: isize) -> list[tuple[int, int]]:
        """List only the starts and ends, all so much further on."""
        return self._list(given, shift, True)

    @cfunc
    def _list(self, given: Buffer, shift: isize, places_only: cython.bint) -> list[Any]:
        """A unit that holds only some of a character's bytes covers the whole character."""
        text: Buffer = given
        origins, scratch = None, Buffer()
        if self.normalizing is not None:
            text, origins = self.normalizing.origins(given)
        started = cast(pointer[u32], scratch.reserve(4 * (given.size + 1)))  # before each byte
        started[0] = shift
        for i in range(given.size):
            started[i + 1] = started[i] + (given.data[i] & 0xC0 != 0x80)

        batch, units = address(self.batch), []
        scanned: isize = 0
        while scanned < text.size:
            scanned = self.scanner.scan(text.data, scanned, text.size, batch)
            miss_all(batch)
            self.chain.run(batch)
            for i in range(self.chain.units.count):
                unit, bounds = self.chain.units.items[i], self.chain.bounds + i
                if unit.flags & DROPPED:
                    continue
                first: isize = unit.start if origins is None else origins[unit.start]
                stop: isize = unit.end if origins is None else origins[unit.end]
                if origins is not None and unit.end > unit.start:
                    last: isize = origins[unit.end - 1]
                    # Several characters can come from one, and a space from nothing.
                    is_prefix = text.data[unit.end - 1] == 32 and given.data[last] != 32
                    stop = max(stop, last + (not is_prefix))
                start = started[first] - (first < given.size and given.data[first] & 0xC0 == 0x80)
                listed: object = (start, started[stop])
                if not places_only:
                    written = self.chain.written.data[bounds[0] : bounds[1] - 1]
                    is_protected = unit.flags & PROTECTED != 0
                    listed = (written.decode(errors="replace"), start, started[stop], is_protected)
                # Or else the collector would walk through a long list again and again.
                PyObject_GC_UnTrack(cast(pointer[cython.void], listed))
                units.append(listed)
        return units
