"""The cutters that protect glossary matches: literal terms, and regular expressions.

Each splits a piece into protected matches and the pieces between them, and leaves alone what an
earlier glossary has protected.
"""

from collections.abc import Sequence
from typing import Any

import cython
from cython import cast, cclass, cfunc, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.layouts import PROTECTED, Span
from cython.cimports.bpe_cli.kernels.machine import fallible, isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.memory import Buffer
from cython.cimports.bpe_cli.kernels.numbering import Numbering
from cython.cimports.bpe_cli.kernels.spans import Cutter, Spans, add_piece
from cython.cimports.bpe_cli.kernels.utf8 import character_length
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memset

Match: Any = cython.struct(order=u64, start=u32, length=u32)  # the least order is taken first


# Releasing the GIL costs more than searching a short word. But a pattern can take very long over a
# longer one, and signals are not handled until the GIL is free.
LONGEST_QUICK_WORD = 24


@final
@cclass
class Terms:
    """A trie of literal terms. Following a byte from a node leads to `edges[node << 8 | byte]`."""

    edges: Numbering
    numbers: Buffer  # for each node, the number (from 1) of the first term that ends there
    in_order: cython.bint

    def __init__(self, terms: Sequence[bytes], in_order: bool) -> None:
        """Of overlapping matches the earlier term wins, or else the leftmost and then longest."""
        self.edges = Numbering()
        self.numbers = Buffer()
        self.in_order = in_order
        numbers = cast(pointer[u32], self.numbers.reserve(4 * (sum(map(len, terms)) + 1)))
        term: bytes
        byte: u8
        for number, term in enumerate(terms, 1):
            node: u64 = 0
            for byte in term:
                node = self.edges.add(node << 8 | byte)
            if numbers[node] == 0:
                numbers[node] = number


@final
@cclass
class TermCutter(Cutter):
    terms: Terms
    matches: Buffer
    lengths: Buffer

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.matches = Buffer()
        self.lengths = Buffer()

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        pieces = spans.spare(spans.text_bytes)
        piece: pointer[Span] = pieces
        for i in range(spans.count):
            whole = spans.items + i
            self.matches.size = 0
            if not whole.flags & PROTECTED:
                self._find_matches(spans.text + whole.start, whole.end - whole.start)
            if self.matches.size:
                piece += self._protect_matches(whole, piece)
            else:
                piece[0] = whole[0]
                piece += 1
        spans.replace(pieces, piece - pieces)

    @cfunc
    @nogil
    @exceptval(-1)
    def _find_matches(self, text: pointer[u8], length: isize) -> fallible:
        numbers = cast(pointer[u32], self.terms.numbers.data)
        match = cython.declare(Match)
        for start in range(length):
            node: u64 = 0
            for last in range(start, length):
                node = self.terms.edges.find(node << 8 | text[last])
                if node == 0:
                    break
                if numbers[node]:
                    match.start, match.length = start, last + 1 - start
                    if self.terms.in_order:
                        match.order = cast(u64, numbers[node]) << 32 | match.start
                    else:
                        match.order = (cast(u64, match.start + 1) << 32) - match.length
                    self.matches.append(
                        cast(pointer[u8], cython.address(match)), cython.sizeof(Match)
                    )

    @cfunc
    @nogil
    @exceptval(-1)
    def _protect_matches(self, whole: pointer[Span], pieces: pointer[Span]) -> isize:
        """Write the pieces of `whole`, and return how many there are."""
        matches = cast(pointer[Match], self.matches.data)
        count: isize = self.matches.size // cython.sizeof(Match)
        qsort(matches, count, cython.sizeof(Match), _compare_matches)
        # For each byte, the length of the accepted match that covers it.
        length: isize = whole.end - whole.start
        covered = cast(pointer[u32], memset(self.lengths.reserve(4 * length), 0, 4 * length))
        for i in range(count):
            overlap: u32 = 0
            for byte in range(matches[i].start, matches[i].start + matches[i].length):
                overlap |= covered[byte]
            if not overlap:
                for byte in range(matches[i].start, matches[i].start + matches[i].length):
                    covered[byte] = matches[i].length

        piece: pointer[Span] = pieces
        start: isize = 0
        while start < length:
            end: isize = start + covered[start]
            if end == start:
                while end < length and not covered[end]:
                    end += 1
            piece = add_piece(
                piece, whole, whole.start + start, whole.start + end, covered[start] > 0
            )
            start = end
        return cast(isize, piece - pieces)


@cfunc
@nogil
@exceptval(check=False)
def _compare_matches(first: cython.p_const_void, second: cython.p_const_void) -> cython.int:
    first_order: u64 = cast(pointer[Match], first).order
    second_order: u64 = cast(pointer[Match], second).order
    return (first_order > second_order) - (first_order < second_order)


@final
@cclass
class PatternCutter(Cutter):
    """Takes the GIL once a batch, to run a compiled pattern of the `regex` package."""

    pattern: Any

    def __init__(self, pattern: Any) -> None:
        self.pattern = pattern

    @cfunc
    @nogil
    @exceptval(-1)
    def cut(self, spans: Spans) -> fallible:
        if spans.count:
            with cython.gil:
                self._cut(spans)

    @cfunc
    def _cut(self, spans: Spans) -> fallible:
        search = self.pattern.search
        pieces = spans.spare(spans.text_bytes)
        piece: pointer[Span] = pieces
        for i in range(spans.count):
            whole = spans.items + i
            start: isize = whole.start
            if not whole.flags & PROTECTED:
                word = spans.text[whole.start : whole.end].decode()
                concurrent = len(word) > LONGEST_QUICK_WORD
                if search(word, None, None, concurrent):
                    position: isize = 0
                    for first, stop in self._matches(word, concurrent):
                        match_start = _skip(spans.text, start, first - position)
                        match_end = _skip(spans.text, match_start, stop - first)
                        piece = add_piece(piece, whole, start, match_start, False)
                        piece = add_piece(piece, whole, match_start, match_end, True)
                        start, position = match_end, stop
            piece = add_piece(piece, whole, start, whole.end, False)
        spans.replace(pieces, piece - pieces)

    def _matches(self, word: str, concurrent: bool) -> list[tuple[int, int]]:
        if self.pattern.fullmatch(word, concurrent=concurrent):
            return [(0, len(word))]
        matches = self.pattern.finditer(word, concurrent=concurrent)
        # Sorted and made disjoint, because (?r) searches backwards and \K can reach back.
        disjoint: list[tuple[int, int]] = []
        for first, stop in sorted([match.span() for match in matches]):
            if (disjoint[-1][1] if disjoint else 0) <= first < stop:
                disjoint.append((first, stop))
        return disjoint


@cfunc
@exceptval(check=False)
def _skip(text: pointer[u8], position: isize, characters: isize) -> isize:
    for _ in range(characters):
        position += character_length(text[position])
    return position
