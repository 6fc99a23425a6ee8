"""The jobs that turn each line into another: segmenting and decoding."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bpe_cli.kernels.segmenter import Cache
from bpe_cli.reading import BlockWorker, Job, process_blocks
from bpe_cli.schemes import Decoder
from bpe_cli.segmentation import Segmentation
from bpe_cli.streams.blocks import Block
from bpe_cli.streams.inputs import Input

Write = Callable[[memoryview], object]

# A cache takes up to 72 bytes for each word that it can hold, whatever the number of workers.
FEW_CACHED_WORDS = 1 << 15
MOST_CACHED_WORDS = 1 << 20
SMALL_INPUT_BYTES = 1 << 20


class Dropout(NamedTuple):
    probability: float
    seed: int


def new_cache(input_bytes: int = 0) -> Cache:
    """It starts small unless the input is known to be large, since fresh memory is slow."""
    first = MOST_CACHED_WORDS if input_bytes > SMALL_INPUT_BYTES else FEW_CACHED_WORDS
    return Cache(first, MOST_CACHED_WORDS)


def segment(
    inputs: Sequence[Input],
    write: Write,
    segmentation: Segmentation,
    job: Job,
    dropout: Dropout | None = None,
    unexpected_separator: str = "",
) -> None:
    if dropout is None:
        cache = new_cache(sum(source.size or 0 for source in inputs))

        def new_worker() -> BlockWorker:
            segmenter = segmentation.segmenter()
            return lambda block: segmenter.segment_block(block.text, block.output, cache)

    else:

        def new_worker() -> BlockWorker:
            segmenter, encoder = segmentation.dropout_segmenter()

            def work(block: Block) -> None:
                encoder.start_block(dropout.probability, dropout.seed % 2**64, block.lines_before)
                segmenter.segment_block(block.text, block.output, None)

            return work

    process_blocks(
        inputs, new_worker, job, then=_writing(write), unexpected_separator=unexpected_separator
    )


def decode(inputs: Sequence[Input], write: Write, decoder: Decoder, job: Job) -> None:
    def work(block: Block) -> None:
        decoder.decode(block.text, block.output)

    process_blocks(inputs, lambda: work, job, then=_writing(write))


def _writing(write: Write) -> BlockWorker:
    def write_output(block: Block) -> None:
        with block.output.view(0, block.output.size) as view:
            write(view)

    return write_output
