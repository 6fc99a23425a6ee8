"""The jobs that turn units or ids back into text: from lines, or from token files."""

from collections.abc import Iterator, Sequence

from bpe_cli.errors import quoted
from bpe_cli.jobs.delimiters import Delimiters
from bpe_cli.jobs.runner import BlockWorker, Job, Text, Write, process_blocks, run_blocks, writing
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.model.model import Model
from bpe_cli.pipeline.decoding import Decoder, Decoding
from bpe_cli.streams.blocks import Block
from bpe_cli.streams.inputs import PathInput
lazy from bpe_cli.formats.token_files import TokenFormat, read_flat, read_indexed
lazy from bpe_cli.kernels.formats.token_arrays import unpack_records
lazy from bpe_cli.kernels.rewrite.enclose import strip_lines
lazy from bpe_cli.streams.documents.json_lines import write_json_lines


def decode(
    text: Text,
    write: Write,
    model: Model,
    job: Job,
    reads_ids: bool,
    delimiters: Delimiters,
    field: str | None,
) -> None:
    """With a `field`, each line becomes a document in JSON Lines."""
    decoding, decoders = Decoding.of(model, reads_ids, field is not None), []
    # Without a table to check the units against, only their marks show what they are.
    mark = model.boundary_mark
    lacks_mark = not (reads_ids or (model.has_all_units and model.units))
    has_spaces = False

    def new_worker() -> BlockWorker:
        decoders.append(decoder := decoding.decoder())

        def work(block: Block) -> None:
            nonlocal lacks_mark, has_spaces
            if delimiters.tokens:
                strip_lines(block.text, *(token.written(reads_ids) for token in delimiters))
            if lacks_mark and block.text.find(mark.encode(), 0, block.text.size) >= 0:
                lacks_mark = False
            has_spaces = has_spaces or block.text.find(b" ", 0, block.text.size) >= 0
            decoder.decode(block.text, block.output)

        return _as_json(work, field)

    text = text._replace(is_segmented=True)
    process_blocks(text, new_worker, job, then=writing(write))
    if lacks_mark and has_spaces:
        job.reporter.warn(
            f"no unit had {quoted(mark)}; for ids or another scheme, give the codes with -c"
        )
    if reads_ids:
        _note_toolkit(decoders, model, job)


def decode_tokens(
    kind: TokenFormat,
    datasets: Sequence[Sequence[PathInput]],
    write: Write,
    model: Model,
    job: Job,
    delimiters: Delimiters,
    field: str | None,
) -> None:
    """Each dataset is the files that the format's `paths` names."""
    decoding, decoders = Decoding.of(model, True, field is not None), []
    start, end = (token.id for token in delimiters)

    def read(used: list[Block]) -> Iterator[Block]:
        for source, *index in datasets:
            if index:
                yield from read_indexed(kind, source, index[0], used)
            else:
                id_type = kind.id_type(model.units.id_limit())
                yield from read_flat(source, id_type, end, used, job.reporter)

    def new_worker() -> BlockWorker:
        decoders.append(decoder := decoding.unit_decoder())
        ids, offsets = Buffer(), Buffer()

        def work(block: Block) -> None:
            unpack_records(block.text, block.lengths, start, end, block.id_width, ids, offsets)
            decoder.decode_ids(ids, offsets, block.output)

        return _as_json(work, field)

    run_blocks([files[0] for files in datasets], read, new_worker, writing(write), job)
    _note_toolkit(decoders, model, job)


def _as_json(worker: BlockWorker, field: str | None) -> BlockWorker:
    if field is None:
        return worker

    def work(block: Block) -> None:
        worker(block)
        write_json_lines(block.output, field, block.output)

    return work


def _note_toolkit(decoders: Sequence[Decoder], model: Model, job: Job) -> None:
    if any(getattr(decoder, "met_watched", False) for decoder in decoders):
        job.reporter.note(model.toolkit_note)
