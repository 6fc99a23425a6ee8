"""The jobs that turn each line into another: segmenting and decoding."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bpe_cli.errors import OptionError, quoted
from bpe_cli.jobs.runner import BlockWorker, Job, Text, process_blocks
from bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from bpe_cli.model.model import Model
from bpe_cli.pipeline.words import SLOW_PATTERN
from bpe_cli.reporter import Reporter
from bpe_cli.streams.blocks import Block

if TYPE_CHECKING:  # `decode` starts sooner without the encoders
    from bpe_cli.pipeline.segmentation import Segmentation

Write = Callable[[memoryview], object]

# A cache takes up to 72 bytes for each word that it can hold, whatever the number of workers.
FEW_CACHED_WORDS = 1 << 15
MOST_CACHED_WORDS = 1 << 20
INPUT_BYTES_PER_WORD = 12  # few texts have a new word more often


class Dropout(NamedTuple):
    probability: float
    seed: int

    @classmethod
    def checked(cls, probability: float, seed: int | None) -> "Dropout | None":
        """None if nothing would be dropped. Without a seed, each run differs."""
        if not 0 <= probability <= 1:
            raise OptionError("dropout", f"must be between 0 and 1, not {probability}")
        seed = int.from_bytes(os.urandom(8)) if seed is None else seed % 2**64
        return cls(probability, seed) if probability else None


def new_cache(input_bytes: int = 0) -> Cache:
    """It starts small unless the input is known to be large, since fresh memory is slow."""
    first = max(input_bytes // INPUT_BYTES_PER_WORD, FEW_CACHED_WORDS)
    return Cache(min(first, MOST_CACHED_WORDS), MOST_CACHED_WORDS)


def apply(
    text: Text, write: Write, model: Model, job: Job, dropout: Dropout | None, as_ids: bool
) -> None:
    from bpe_cli.pipeline.segmentation import Segmentation

    segmentation = Segmentation.of(model, text.documents)
    segmentation = segmentation.writing_ids() if as_ids else segmentation.writing_units()
    segment(text, write, segmentation, job, dropout)


def segment(
    text: Text, write: Write, segmentation: "Segmentation", job: Job, dropout: Dropout | None = None
) -> None:
    cache = new_cache(sum(source.size or 0 for source in text.inputs))
    segmenters = []

    def new_worker() -> BlockWorker:
        rng = segmentation.new_rng() if dropout else None
        segmenters.append(segmenter := segmentation.segmenter(rng))

        def work(block: Block) -> None:
            if dropout and rng:
                rng.start_block(dropout.probability, dropout.seed, block.lines_before)
            segmenter.segment_block(block.text, block.output, cache)

        return work

    if segmentation.words.is_slow:
        job.reporter.note(SLOW_PATTERN)
    mark = segmentation.model.unexpected_mark
    process_blocks(text, new_worker, job, then=_writing(write), unexpected_mark=mark)
    note_losses(segmenters, segmentation.model, job.reporter)


def note_losses(segmenters: Sequence[Segmenter], model: Model, reporter: Reporter) -> None:
    """Say what the text had that its ids do not show."""
    if unknowns := sum(each.unknowns for each in segmenters):
        reporter.note(f"units that are <unk> in {model.ids_from}: {unknowns:,}")
        if model.assumption:
            reporter.note(model.assumption)
    if dropped := sum(each.dropped_bytes for each in segmenters):
        reporter.note(f"bytes that {model.ids_from} has no token for, and drops: {dropped:,}")
    if specials := sum(
        each.normalizing.specials_as_text for each in segmenters if each.normalizing
    ):
        reporter.note(
            f"special tokens that were taken as plain text: {specials:,}; "
            "--allow-special gives them their ids"
        )


def decode(text: Text, write: Write, model: Model, job: Job, reads_ids: bool) -> None:
    from bpe_cli.pipeline.decoding import Decoding

    decoding, decoders = Decoding.of(model, reads_ids), []
    # Without a table to check the units against, only their marks show what they are.
    mark = "Ġ" if model.alphabet.bytewise else model.unexpected_mark
    lacks_mark = not (reads_ids or (model.has_all_units and model.units))
    has_spaces = False

    def new_worker() -> BlockWorker:
        decoders.append(decoder := decoding.decoder())

        def work(block: Block) -> None:
            nonlocal lacks_mark, has_spaces
            if lacks_mark and block.text.find(mark.encode(), 0, block.text.size) >= 0:
                lacks_mark = False
            has_spaces = has_spaces or block.text.find(b" ", 0, block.text.size) >= 0
            decoder.decode(block.text, block.output)

        return work

    process_blocks(text, new_worker, job, then=_writing(write))
    if lacks_mark and has_spaces:
        job.reporter.warn(
            f"no unit had {quoted(mark)}; for ids or another scheme, give the codes with -c"
        )
    if reads_ids and any(getattr(decoder, "met_watched", False) for decoder in decoders):
        job.reporter.note(model.assumption)


def _writing(write: Write) -> BlockWorker:
    def write_output(block: Block) -> None:
        with block.output.view(0, block.output.size) as view:
            write(view)

    return write_output
