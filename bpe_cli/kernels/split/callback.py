"""The cutter that leaves the cutting to Python, for splitting patterns that have no kernel."""

from collections.abc import Callable, Iterable
from typing import Any

import cython
from cython import cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import PROTECTED, Span
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans, add_piece

from bpe_cli.errors import TextError
from bpe_cli.system import process_lock


@final
@cclass
class CallbackCutter(Cutter):
    """Takes the GIL once a batch. Threads take turns, as they do in PatternCutter."""

    split: Any

    def __init__(self, split: Callable[[str], Iterable[str]]) -> None:
        """`split` gives pieces that add up to its text, or raises a TextError after some."""
        self.split = split

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        with cython.gil:
            self._cut(spans)

    @cfunc
    def _cut(self, spans: Spans) -> fallible:
        pieces = spans.spare(spans.text_bytes)
        piece: pointer[Span] = pieces
        with process_lock("patterns"):
            for i in range(spans.count):
                piece = self._cut_span(spans, spans.items + i, piece)
        spans.replace(pieces, piece - pieces)

    @cfunc
    def _cut_span(self, spans: Spans, whole: pointer[Span], piece: pointer[Span]) -> pointer[Span]:
        if whole.flags & PROTECTED:
            piece[0] = whole[0]
            return piece + 1
        start: isize = whole.start
        try:
            for text in self.split(spans.text[whole.start : whole.end].decode()):
                end: isize = start + len(text.encode())
                piece = add_piece(piece, whole, start, end, False)
                start = end
        except TextError as error:
            error.offset = start
            raise
        return piece
