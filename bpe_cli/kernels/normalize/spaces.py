"""The stage for the whitespace settings of a tokenizer.json (see `Spaces` in the model)."""

import cython
from cython import NULL, cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import CR, LF, SPACE, TAB
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8
from cython.cimports.bpe_cli.kernels.normalize.prefixes import PrefixFilter
from cython.cimports.bpe_cli.kernels.normalize.stage import Stage

from bpe_cli.kernels.normalize.stage import SPACE_MARK, stretch_ends


def space_prefixes(marks: bool, collapse: bool, documents: bool) -> PrefixFilter:
    """A lone space is no candidate, so one that ends a stretch is found from that end."""
    runs = [b"\t", b"\r", b"\n", b"  ", b" \t", b" \r", b" \n"] if collapse else []
    return PrefixFilter([*stretch_ends(documents), *runs, SPACE_MARK if marks else b""])


@final
@cclass
class SpacesStage(Stage):
    prefixes_first: cython.bint  # the stretch that starts a record gets a space
    prefixes_others: cython.bint
    only_if_missing: cython.bint
    marks: cython.bint
    collapse: cython.bint

    def __init__(
        self, prefixes: PrefixFilter, prefix: str, marks: bool, collapse: bool, documents: bool
    ) -> None:
        super().__init__(prefixes, documents)
        self.prefixes_first, self.prefixes_others, self.only_if_missing = {
            "never": (False, False, False),
            "always": (True, True, False),
            "missing": (True, True, True),
            "first": (True, False, True),
        }[prefix]
        self.marks = marks
        self.collapse = collapse

    @cfunc
    @nogil
    @exceptval(-1)
    def edit(self) -> fallible:
        start: isize = 0
        while start < self.size:
            start = self.next_stretch(self._edit_rest(self._edit_start(start)))

    @cfunc
    @nogil
    @exceptval(-1)
    def _edit_start(self, start: isize) -> isize:
        """Strip and prefix a stretch, and return where the rest of it starts."""
        is_first: cython.bint = start == 0 or self.text[start - 1] == self.record_end
        rest = self._run_end(start)
        if rest > start:
            self.replace(start, rest, NULL, 0)
        is_due: cython.bint = self.prefixes_first if is_first else self.prefixes_others
        if is_due and not self.ends_stretch(rest):
            has_space: cython.bint = self.text[rest] == SPACE or (
                self.marks and self.has_space_mark(rest)
            )
            if not (has_space and self.only_if_missing):
                self._write_space(rest, rest)
        return rest

    @cfunc
    @nogil
    @exceptval(-1)
    def _edit_rest(self, position: isize) -> isize:
        """Return the end of the stretch."""
        while not self.ends_stretch(start := self.next_candidate(position)):
            position = self._run_end(start)
            if position == start:
                position += 1
                if self.marks and self.has_space_mark(start):
                    position = start + 3
                    self._write_space(start, position)
            elif self.ends_stretch(position):
                self.replace(start, position, NULL, 0)
            else:
                self._write_space(start, position)
        if self.collapse and start > position and self.text[start - 1] == SPACE:
            self.replace(start - 1, start, NULL, 0)
        return start

    @cfunc
    @nogil
    @exceptval(check=False)
    def _run_end(self, end: isize) -> isize:
        """Where the whitespace ends that is to be collapsed from here."""
        while self.collapse and self.text[end] in (SPACE, TAB, CR, LF):
            if self.ends_stretch(end):
                break
            end += 1
        return end

    @cfunc
    @nogil
    @exceptval(-1)
    def _write_space(self, start: isize, end: isize) -> fallible:
        self.replace(start, end, cast(pointer[u8], b" "), 1)
