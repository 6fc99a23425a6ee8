"""Segmenting a text: the pass that every kind of output shares, and the output of lines."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bpe_cli.errors import OptionError
from bpe_cli.jobs.delimiters import NO_DELIMITERS, Delimiters
from bpe_cli.jobs.records import on_single_lines
from bpe_cli.jobs.runner import BlockWorker, Job, Text, Write, process_blocks, writing
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.encode.dropout import DropoutRng
from bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from bpe_cli.model.model import Model
from bpe_cli.pipeline.segmentation import Segmentation
from bpe_cli.pipeline.words import SLOW_PATTERN
from bpe_cli.reporter import Reporter
from bpe_cli.streams.blocks import Block
lazy from bpe_cli.kernels.rewrite.enclose import enclose_lines
lazy from bpe_cli.streams.documents.whole import Probe

# A cache takes up to 76 bytes for each word that it can hold, whatever the number of workers.
FEW_CACHED_WORDS = 1 << 17
MOST_CACHED_WORDS = 1 << 20
INPUT_BYTES_PER_WORD = 12  # few texts have a new word more often


class Dropout(NamedTuple):
    probability: float
    seed: int

    @classmethod
    def checked(cls, probability: float, seed: int | None) -> Dropout | None:
        """None if nothing would be dropped. Without a seed, each run differs."""
        if not 0 <= probability <= 1:
            raise OptionError("dropout", f"must be between 0 and 1, not {probability}")
        seed = int.from_bytes(os.urandom(8)) if seed is None else seed % 2**64
        return cls(probability, seed) if probability else None


def new_cache(input_bytes: int = 0) -> Cache:
    """It starts small unless the input is known to be large, since fresh memory is slow."""
    first = max(input_bytes // INPUT_BYTES_PER_WORD, FEW_CACHED_WORDS)
    return Cache(min(first, MOST_CACHED_WORDS), MOST_CACHED_WORDS)


def segmentation_for(text: Text, model: Model) -> Segmentation:
    """Only a model that has a unit for every character can write a document's line ends."""
    return Segmentation.of(model, text.documents and model.has_all_units)


def segment(
    text: Text,
    write: Write,
    segmentation: Segmentation,
    job: Job,
    dropout: Dropout | None = None,
    delimiters: Delimiters = NO_DELIMITERS,
    as_ids: bool = False,
) -> None:
    """Write a line of units or decimal ids for each record."""
    segmentation = segmentation.writing_ids() if as_ids else segmentation.writing_units()

    def new_worker(cache: Cache, rng: DropoutRng | None) -> tuple[Segmenter, BlockWorker]:
        segmenter, bare = segmentation.segmenter(rng), Buffer()

        def work(block: Block) -> None:
            segmenter.segment_block(block.text, bare if delimiters.tokens else block.output, cache)
            if delimiters.tokens:
                start, end = (token.written(as_ids) for token in delimiters.within(block))
                enclose_lines(bare, start, end, block.output)
            if not block.ends_record:
                _leave_line_open(block.output)

        return segmenter, work

    segment_blocks(text, segmentation, job, dropout, new_worker, writing(write))


def segment_blocks(
    text: Text,
    segmentation: Segmentation,
    job: Job,
    dropout: Dropout | None,
    new_worker: Callable[[Cache, DropoutRng | None], tuple[Segmenter, BlockWorker]],
    then: BlockWorker,
    keeps_other_columns: bool = True,
) -> None:
    """`new_worker` makes a thread's segmenter, and the worker that uses it."""
    cache = new_cache(sum(source.size or 0 for source in text.inputs))
    segmenters = []

    def new_seeding_worker() -> BlockWorker:
        rng = segmentation.new_rng() if dropout else None
        segmenter, worker = new_worker(cache, rng)
        segmenters.append(segmenter)

        def work(block: Block) -> None:
            if dropout and rng:
                rng.start_block(dropout.probability, dropout.seed, block.lines_before)
            worker(block)

        return on_single_lines(work) if text.documents and segmentation.words.reads_lines else work

    if segmentation.words.is_slow:
        job.reporter.note(SLOW_PATTERN)
    process_blocks(
        text,
        new_seeding_worker,
        job,
        then=then,
        unexpected_mark=segmentation.model.unexpected_mark,
        probe=_probe(segmentation),
        keeps_other_columns=keeps_other_columns,
    )
    note_losses(segmenters, segmentation.model, job.reporter)


def _probe(segmentation: Segmentation) -> Probe:
    """It writes units whatever the job does, so every output has the same parts for dropout."""
    end = bytes([segmentation.words.scanner.record_end])
    segmenter = functools.cache(lambda: segmentation._replace(writer=None).segmenter())

    def units(document: bytes) -> bytes:
        segmenter().segment_block(Buffer(document + end), line := Buffer(), None)
        _leave_line_open(line)
        return line.read()

    return units


def _leave_line_open(line: Buffer) -> None:
    """Put a space in place of the LF, since the units of the document's next part follow."""
    with line.view(line.size - 1, line.size) as last:
        last[:] = b" "


def note_losses(segmenters: Sequence[Segmenter], model: Model, reporter: Reporter) -> None:
    """Say what the text had that its ids do not show."""
    if unknowns := sum(each.unknowns for each in segmenters):
        reporter.note(f"units that are <unk> in {model.ids_from}: {unknowns:,}")
        if model.toolkit_note:
            reporter.note(model.toolkit_note)
    if dropped := sum(each.dropped_bytes for each in segmenters):
        reporter.note(f"bytes that {model.ids_from} has no token for, and drops: {dropped:,}")
    if specials := sum(
        each.normalizing.specials_as_text for each in segmenters if each.normalizing
    ):
        reporter.note(
            f"special tokens that were taken as plain text: {specials:,}; "
            "--allow-special gives them their ids"
        )
