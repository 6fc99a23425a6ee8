"""The jobs that work on binary ids: writing token files, and measuring records."""

import struct
from collections.abc import Callable, Sequence

from bpe_cli.errors import quoted
from bpe_cli.formats.token_files import TokenFormat, write_index
from bpe_cli.jobs.delimiters import Delimiters
from bpe_cli.jobs.rewrites import Dropout, segment_blocks, segmentation_for
from bpe_cli.jobs.runner import BlockWorker, Job, Text, Write, writing
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.encode.dropout import DropoutRng
from bpe_cli.kernels.formats.token_arrays import append_sizes, pack_records, record_lengths
from bpe_cli.kernels.rewrite.id_lists import IdLines
from bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from bpe_cli.model.model import Model
from bpe_cli.streams.blocks import Block


def write_tokens(
    text: Text,
    kind: TokenFormat,
    writes: Sequence[Write],
    model: Model,
    job: Job,
    dropout: Dropout | None,
    delimiters: Delimiters,
) -> str:
    """Write to the format's files, in the order of its `paths`. Return a note on what they hold."""
    id_type, write_ids = kind.id_type(model.units.id_limit()), writing(writes[0])
    sizes, records, tokens = Buffer(), 0, 0

    def pack(block: Block, encoded: IdLines) -> None:
        start, end = delimiters.within(block)
        pack_records(encoded.ids, encoded.offsets, start.id, end.id, id_type.width, block.output)

    def finish(block: Block) -> None:
        nonlocal records, tokens
        write_ids(block)
        records += block.lengths.size // 8
        tokens += block.output.size // id_type.width
        if kind.has_index:
            append_sizes(block.lengths, sizes)

    _encode(text, model, job, dropout, delimiters, pack, finish)
    if kind.has_index:
        write_index(kind, id_type, sizes, writes[1])
    return (
        f"wrote {records:,} records, {tokens:,} tokens, as {id_type.name}; "
        f"each ends in {quoted(delimiters.end.name)} ({delimiters.end.id})"
    )


def measure(
    text: Text,
    model: Model,
    job: Job,
    dropout: Dropout | None,
    delimiters: Delimiters,
    then: BlockWorker,
) -> None:
    """Give `then` each block in order, with the `lengths` of the records that end in it."""
    _encode(text, model, job, dropout, delimiters, lambda block, encoded: None, then)


def _encode(
    text: Text,
    model: Model,
    job: Job,
    dropout: Dropout | None,
    delimiters: Delimiters,
    use: Callable[[Block, IdLines], None],
    then: BlockWorker,
) -> None:
    """The workers `use` each block's ids. `then` is as for `measure`."""
    segmentation = segmentation_for(text, model).writing_ids(binary=True)
    earlier_parts = 0  # their tokens, in a document that has not ended yet

    def new_worker(cache: Cache, rng: DropoutRng | None) -> tuple[Segmenter, BlockWorker]:
        segmenter, encoded = segmentation.id_segmenter(cache, rng), IdLines()

        def work(block: Block) -> None:
            segmenter.encode_lines(block.text, block.lines, encoded)
            record_lengths(encoded.offsets, delimiters.within(block).tokens, block.lengths)
            use(block, encoded)

        return segmenter, work

    def finish(block: Block) -> None:
        nonlocal earlier_parts
        if not (block.starts_record and block.ends_record):
            length = earlier_parts + int.from_bytes(block.lengths.read(), "little")
            block.lengths.load(struct.pack("<Q", length) if block.ends_record else b"")
            earlier_parts = 0 if block.ends_record else length
        then(block)

    segment_blocks(text, segmentation, job, dropout, new_worker, finish, keeps_other_columns=False)
