"""A model compiled to kernels: which cutters run, in which order, and what writes the result.

normalise, scan -> glossary, splitter -> encoder -> undoer, numberer -> writer
     words               before          merges          after
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.encode.dropout import DropoutRng
from bpe_cli.kernels.encode.encoder import DropoutEncoder, Encoder
from bpe_cli.kernels.encode.merge_table import MergeTable
from bpe_cli.kernels.rewrite.chain import Chain
from bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from bpe_cli.kernels.rewrite.writers import (
    DecimalWriter,
    IdWriter,
    MarkWriter,
    NameWriter,
    PieceWriter,
    SeparatorWriter,
    Writer,
    ZeroWriter,
)
from bpe_cli.kernels.split.spans import Cutter
from bpe_cli.kernels.units.strings import decimal_ids
from bpe_cli.model.model import Model
from bpe_cli.model.parts import Marking
from bpe_cli.pipeline.glossaries import glossary_cutters
from bpe_cli.pipeline.spelling import compile_alphabet, written_strings
from bpe_cli.pipeline.words import NewCutter, WordFinder
lazy from bpe_cli.kernels.encode.numberer import Numberer, WholePieces
lazy from bpe_cli.kernels.encode.undoer import Undoer
lazy from bpe_cli.kernels.rewrite.dropout_guard import DropoutGuard
lazy from bpe_cli.kernels.rewrite.id_lists import IdSegmenter
lazy from bpe_cli.kernels.rewrite.unit_list import UnitLister
lazy from bpe_cli.kernels.split.ngrams import NgramCutter
lazy from bpe_cli.kernels.units.index import UnitIndex


class Segmentation(NamedTuple):
    """It is read-only, so threads share one. Each makes its own segmenter from it."""

    model: Model
    words: WordFinder
    before: Sequence[NewCutter]
    merges: MergeTable | None
    after: Sequence[NewCutter]
    writer: Writer | None = None  # None for the model's units
    # Where units can be unknown, dropout first tries these, which are `after` but refuse no unit.
    tolerant_after: Sequence[NewCutter] = ()

    @classmethod
    def of(cls, model: Model, documents: bool = False) -> Segmentation:
        """It writes units, unless `writing_ids` is called. In `documents`, line ends are text."""
        after, tolerant_after = _after_merging(model)
        return cls.into_pieces(model, documents)._replace(
            merges=merge_table(model), after=after, writer=None, tolerant_after=tolerant_after
        )

    @classmethod
    def into_pieces(cls, model: Model, documents: bool = False) -> Segmentation:
        """It stops short of merging, at the pieces that merges are learned from."""
        words = WordFinder.of(model, documents)
        cutters = [*glossary_cutters(model.glossary), *words.splitters]
        marks_words = model.alphabet.marking is Marking.WORD_START
        writer = PieceWriter() if marks_words else SeparatorWriter(b"")
        return cls(model, words, cutters, None, [], writer)

    @classmethod
    def into_ngrams(
        cls, model: Model, characters: int, shortlist: WordTable | None = None
    ) -> Segmentation:
        """The model has no merges, and only says how words are found and units written."""
        cutter = partial(NgramCutter, characters, shortlist or WordTable())
        return cls.of(model)._replace(before=[cutter], merges=None)

    def writing_units(self) -> Segmentation:
        """Make the writer now, so that threads share it."""
        return self._replace(writer=self.writer or _unit_writer(self.model))

    def writing_ids(self, binary: bool = False) -> Segmentation:
        """Write decimal text, or 32-bit numbers for `id_segmenter`."""
        units = self.model.units
        if binary and not self.model.has_ids:
            return self._replace(writer=ZeroWriter())
        if binary:
            return self._replace(writer=IdWriter(units))
        writer = DecimalWriter if units.id_limit() <= 10**7 else NameWriter
        return self._replace(writer=writer(decimal_ids(units)))

    def new_rng(self) -> DropoutRng:
        """Call its `start_block` before each use. What it segments needs a cache of its own."""
        return DropoutRng(self.words.scanner.record_end)

    def chain(self, rng: DropoutRng | None = None) -> Chain:
        """With `rng`, the chain does dropout."""
        writer = self.writer or _unit_writer(self.model)
        if rng is None:
            return Chain(self._cutters(), writer)
        assert self.merges is not None
        after = self.tolerant_after or self.after
        cutters = [*_made(self.before), DropoutEncoder(self.merges, rng), *_made(after)]
        if self.tolerant_after:
            cutters = [DropoutGuard(cutters, self._cutters())]
        return Chain(cutters, writer, rng)

    def segmenter(self, rng: DropoutRng | None = None) -> Segmenter:
        words = self.words
        return Segmenter(
            words.scanner, self.chain(rng), words.normalizing(), words.has_added_tokens
        )

    def id_segmenter(self, cache: Cache, rng: DropoutRng | None = None) -> IdSegmenter:
        words = self.words
        return IdSegmenter(
            words.scanner, self.chain(rng), words.normalizing(), words.has_added_tokens, cache
        )

    def unit_lister(self, rng: DropoutRng | None = None) -> UnitLister:
        return UnitLister(self.words.scanner, self.chain(rng), self.words.normalizing())

    def _cutters(self) -> list[Cutter]:
        cutters = _made(self.before)
        if self.merges is not None:
            if self.model.merging.whole_pieces:
                cutters.append(WholePieces(self.model.units, compile_alphabet(self.model)))
            cutters.append(Encoder(self.merges))
        return cutters + _made(self.after)


def merge_table(model: Model) -> MergeTable:
    return MergeTable(model.units, compile_alphabet(model), model.merging.one_at_a_time)


def _made(cutters: Sequence[NewCutter]) -> list[Cutter]:
    return [new() for new in cutters]


def _unit_writer(model: Model) -> Writer:
    if model.alphabet.ends_words:
        return SeparatorWriter(model.notation.separator.encode())
    if model.alphabet.marking is Marking.WORD_START:
        return MarkWriter()
    unknowns = compile_alphabet(model) if model.notation.spells_unknowns else None
    return NameWriter(written_strings(model), unknowns)


def _after_merging(model: Model) -> tuple[list[NewCutter], list[NewCutter]]:
    """Return `after` and `tolerant_after`."""
    index, may_be_unknown = None, False
    if model.numbers_units:
        index, may_be_unknown = _unit_index(model)
    undoing: list[NewCutter] = []
    if not model.has_all_units or (index and index.has_merges_to_undo()):
        alphabet, separator = compile_alphabet(model), model.notation.separator.encode()
        undoing = [partial(Undoer, model.units, alphabet, index, separator, model.vocabulary)]
    if index is None:
        return undoing, []
    unknown = model.control_unit(model.controls.unknown)
    numberer = partial(Numberer, index, unknown, model.alphabet.fuses_unknowns)
    after: list[NewCutter] = [*undoing, partial(numberer, None if unknown else model.ids_from)]
    return after, [*undoing, partial(numberer, None)] if may_be_unknown else []


def _unit_index(model: Model) -> tuple[UnitIndex, bool]:
    """Also return whether a text can have unknown units."""
    units, alphabet = model.units, model.alphabet
    added = [units.index(token.text, reserved=True) for token in model.added_tokens]
    index = UnitIndex(units, compile_alphabet(model), alphabet.byte_fallback, added)
    may_be_unknown = not (alphabet.byte_fallback or alphabet.bytewise)
    if model.has_ids:
        # A toolkit's dictionary that lacks bytes was counted on our units, and knows no others.
        can_spell = alphabet.byte_fallback and (bool(model.origin) or index.has_every_byte())
        may_be_unknown |= index.require_ids(can_spell or bool(model.origin), can_spell)
    if model.has_all_units:
        if model.vocabulary is not None:
            index.require_vocabulary(model.vocabulary, written_strings(model))
        index.avoid(model.avoided)
    return index, may_be_unknown
