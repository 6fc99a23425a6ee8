"""The jobs that turn each line into another: segmenting and decoding."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from bpe_cli.errors import OptionError
from bpe_cli.jobs.runner import BlockWorker, Job, Text, process_blocks
from bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from bpe_cli.kernels.scan.lines import count_id
from bpe_cli.model.model import Model
from bpe_cli.streams.blocks import Block

if TYPE_CHECKING:  # `decode` starts sooner without the encoders
    from bpe_cli.model.segmentation import Segmentation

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


def apply(text: Text, write: Write, model: Model, job: Job, dropout: Dropout | None) -> None:
    """Write the model's units, or its ids if it has any."""
    from bpe_cli.model.segmentation import Segmentation

    segmentation = Segmentation.of(model)
    unknown_counts: list[int] = []

    def count_unknowns(block: Block) -> None:
        if segmentation.is_unknown and model.ids and model.ids.unknown is not None:
            unknown_counts.append(count_id(block.output, b"%d" % model.ids.unknown))

    if model.ids is not None:
        segmentation = segmentation.writing_ids()
    segment(text, write, segmentation, job, dropout, model.unexpected_mark, count_unknowns)
    if model.ids is not None and (unknowns := sum(unknown_counts)):
        job.reporter.note(f"units that are <unk> in {model.ids.name}: {unknowns:,}")


def segment(
    text: Text,
    write: Write,
    segmentation: "Segmentation",
    job: Job,
    dropout: Dropout | None = None,
    unexpected_mark: str = "",
    inspect: BlockWorker = lambda block: None,
) -> None:
    cache = new_cache(sum(source.size or 0 for source in text.inputs))

    def new_worker() -> BlockWorker:
        chain, rng = segmentation.dropout_chain() if dropout else (segmentation.chain(), None)
        segmenter = Segmenter(segmentation.scanner, chain)

        def work(block: Block) -> None:
            if dropout and rng:
                rng.start_block(dropout.probability, dropout.seed, block.lines_before)
            segmenter.segment_block(block.text, block.output, cache)
            inspect(block)

        return work

    process_blocks(text, new_worker, job, then=_writing(write), unexpected_mark=unexpected_mark)


def decode(text: Text, write: Write, model: Model, job: Job) -> None:
    from bpe_cli.model.decoding import Decoding
    from bpe_cli.model.recognition import refuse_other_notation

    decoding = Decoding.of(model)

    def new_worker() -> BlockWorker:
        decoder = decoding.decoder()

        def work(block: Block) -> None:
            if block.bytes_before == 0:
                refuse_other_notation(model, block.text)
            decoder.decode(block.text, block.output)

        return work

    process_blocks(text, new_worker, job, then=_writing(write))


def _writing(write: Write) -> BlockWorker:
    def write_output(block: Block) -> None:
        with block.output.view(0, block.output.size) as view:
            write(view)

    return write_output
