"""Showing how words get their segmentation, merge by merge."""

from collections.abc import Iterator, Sequence
from functools import partial

from bpe_cli.errors import BpeError
from bpe_cli.jobs.counts import count_words
from bpe_cli.jobs.runner import Job, Text
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.count.counts import words_of
from bpe_cli.kernels.encode.tracer import Tracer
from bpe_cli.kernels.rewrite.unit_list import UnitLister
from bpe_cli.model.model import Model
from bpe_cli.model.parts import Marking
from bpe_cli.pipeline.segmentation import Segmentation
from bpe_cli.pipeline.words import WordFinder
from bpe_cli.streams.inputs import ObjectInput

LONGEST_WORD = 4000  # each step shows the whole word, so the output grows as its square

Row = tuple[str, str, str]  # a step, what it acts on, and what that becomes


def _units_in(lister: UnitLister, word: str) -> list[tuple[str, int, int, bool]]:
    return lister.list_units(Buffer(word.encode()))


class Explainer:
    def __init__(self, model: Model) -> None:
        final = Segmentation.of(model)
        assert final.merges is not None
        self._model = model
        self._finder = final.words
        self._pairs = model.units.merge_pairs()
        self._tracer = Tracer(final.merges)
        self._name_of = final.merges.name_of
        merged = Segmentation.of(model._replace(vocabulary=None))
        if model.alphabet.ends_words:  # or else its last cutters only fall back to bytes
            merged = merged._replace(after=[])
        self._pieces, self._merged, self._final = (
            partial(_units_in, stage.unit_lister())
            for stage in (Segmentation.into_pieces(model), merged, final)
        )

    def explain(self, text: str) -> str:
        """Write a paragraph for each distinct word, or line if the model reads those as a whole."""
        words = list(dict.fromkeys(filter(None, text.split("\n"))))
        if not self._model.splitter.keeps_spaces:
            finder = WordFinder(self._finder.scanner)
            words = words_of(count_words(Text([ObjectInput([text])]), finder, Job()))
        return "\n".join(map(self._explain_word, words))

    def _explain_word(self, word: str) -> str:
        if len(word) > LONGEST_WORD:
            raise BpeError(
                f"a word to explain is longer than the limit of {LONGEST_WORD:,} characters"
            )
        result = " ".join(unit for unit, *_ in self._final(word))
        rows = [*self._merges(word), *self._undoings(word), ("result", "", result)]
        first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"  {step:{first}}  {pair:{second}}  {state}" for step, pair, state in rows]
        return "\n".join([word, *lines]) + "\n"

    def _merges(self, word: str) -> Iterator[Row]:
        marks_words = self._model.alphabet.marking is Marking.WORD_START
        pieces = (
            (word[start:end] if is_protected and not marks_words else piece, is_protected)
            for piece, start, end, is_protected in self._pieces(word)
        )
        for piece, is_protected in dict.fromkeys(pieces):
            starts_word = not (marks_words and piece.startswith(" "))  # see PieceWriter
            piece = piece if starts_word else piece[1:]
            if is_protected:
                yield "added" if self._model.splitter.keeps_spaces else "glossary", "", piece
                continue
            before: list[str] = []
            for rank, symbols in self._tracer.steps(piece.encode(), starts_word):
                names = [self._name_of(symbol).decode() for symbol in symbols]
                apart = "(▁)" if marks_words else "(dropped)"
                state = " ".join(apart if name == " " else name for name in names)
                if rank is None:
                    yield "start", "", state
                else:
                    yield f"merge {rank + 1}", " ".join(self._pair(rank, before, names)), state
                before = names
            whole = "".join(before)
            if self._model.merging.whole_pieces and before[1:] and self._model.units.index(whole):
                yield "whole", "", whole

    def _pair(self, rank: int, before: list[str], after: list[str]) -> Sequence[str]:
        """Where merges share a rank, only the step shows which it was."""
        if not self._model.merging.one_at_a_time:
            return self._pairs[rank]
        first = next(i for i, name in enumerate(after) if name != before[i])
        return before[first : first + 2]

    def _undoings(self, word: str) -> Iterator[Row]:
        """Match each merged unit with the units of the result that it became."""
        merged, final = self._merged(word), self._final(word)
        for unit, start, end, _ in merged if merged != final else []:
            parts = [part for part, first, last, _ in final if start <= first and last <= end]
            # A lone ▁ and the other bytes of a character share a unit's place, and undo nothing.
            if len(parts) > 1 and unit not in parts:
                yield "undone", unit, " ".join(parts)
