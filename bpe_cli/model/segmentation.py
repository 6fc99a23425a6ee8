"""A model compiled to kernels: which cutters run, in which order, and what writes the result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.encode.dropout import DropoutRng
from bpe_cli.kernels.encode.encoder import DropoutEncoder, Encoder
from bpe_cli.kernels.encode.merge_table import MergeTable
from bpe_cli.kernels.rewrite.chain import Chain
from bpe_cli.kernels.rewrite.segmenter import Segmenter
from bpe_cli.kernels.rewrite.writers import NameWriter, PieceWriter, SeparatorWriter, Writer
from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.kernels.split.spans import Cutter
from bpe_cli.model.model import Model

if TYPE_CHECKING:
    from bpe_cli.kernels.rewrite.unit_list import UnitLister

NewCutter = Callable[[], Cutter]


class Segmentation(NamedTuple):
    """Read-only, and shared by threads. Each thread makes its own Chain from it."""

    scanner: Scanner
    before: Sequence[NewCutter]
    merges: MergeTable | None
    after: Sequence[NewCutter]
    writer: Writer
    numbers: Sequence[int] = ()  # the ids, by the index that the last cutter leaves
    is_unknown: bytes = b""  # by that index too
    gap: int = 0  # as a NameWriter takes it

    @classmethod
    def of(cls, model: Model) -> "Segmentation":
        """It writes units. If the model has ids, `writing_ids` makes it write those."""
        table = model.codes.table()
        output = model.scheme.notation.output(model, table)
        pieces = cls.into_pieces(model)
        units = pieces._replace(merges=table, after=output.cutters, writer=output.writer)
        if model.ids is None:
            return units
        numbers, is_unknown = model.ids.number(output.names)
        return units._replace(numbers=numbers, is_unknown=is_unknown, gap=output.gap)

    @classmethod
    def into_pieces(cls, model: Model) -> "Segmentation":
        """Stops short of merging, at the pieces that merges are learned from."""
        cutters = [*model.glossary.cutters(), *model.scheme.splitters()]
        writer = PieceWriter() if model.scheme.lists_units else SeparatorWriter(b"")
        return cls(model.scanner(), cutters, None, [], writer)

    @classmethod
    def into_ngrams(
        cls, model: Model, characters: int, shortlist: WordTable | None = None
    ) -> "Segmentation":
        """The model has no merges, and only says how words are found and units written."""
        from bpe_cli.kernels.split.ngrams import NgramCutter

        cutter = partial(NgramCutter, characters, shortlist or WordTable())
        return cls.of(model)._replace(before=[cutter], merges=None)

    def writing_ids(self, binary: bool = False) -> "Segmentation":
        """As decimal text, or as 32-bit numbers for an IdSegmenter."""
        if binary:
            names = [number.to_bytes(4, "little") for number in self.numbers]
        else:
            names = [b"%d" % number for number in self.numbers]
        return self._replace(writer=NameWriter(names, not binary, self.gap))

    def chain(self) -> Chain:
        return Chain(
            self._cutters(None if self.merges is None else Encoder(self.merges)), self.writer
        )

    def dropout_chain(self) -> tuple[Chain, DropoutRng]:
        """Call `start_block` on the rng before each use. It needs a cache of its own."""
        assert self.merges is not None
        rng = DropoutRng()
        cutters = self._cutters(DropoutEncoder(self.merges, rng))
        if any(self.is_unknown):
            from bpe_cli.kernels.rewrite.fallback import Fallback

            plain = self._cutters(Encoder(self.merges))
            cutters = [Fallback(cutters, plain, self.is_unknown, self.gap)]
        return Chain(cutters, self.writer, rng), rng

    def segmenter(self) -> Segmenter:
        return Segmenter(self.scanner, self.chain())

    def unit_lister(self) -> "UnitLister":
        from bpe_cli.kernels.rewrite.unit_list import UnitLister

        return UnitLister(self.scanner, self.chain())

    def _cutters(self, encoder: Encoder | None) -> list[Cutter]:
        before, after = ([new() for new in stage] for stage in (self.before, self.after))
        return [*before, *([encoder] if encoder else []), *after]
