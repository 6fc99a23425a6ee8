"""Showing a worker the records of a block, whatever else the block holds.

Each function here wraps a worker. The inner worker sees other text, and the offset of its TextError
is turned back into one in the block, from which the block can tell the line.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from bpe_cli.errors import TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.scan.lines import END, count_lines
from bpe_cli.streams.blocks import Block, Layout
lazy from bpe_cli.kernels.scan.columns import ColumnPicker
lazy from bpe_cli.kernels.scan.documents import documents_as_lines
lazy from bpe_cli.streams.documents.json_lines import field_picker

BlockWorker = Callable[[Block], object]


def on_columns(worker: BlockWorker, columns: Sequence[int], keeps_others: bool) -> BlockWorker:
    """The worker sees each of the chosen fields as a line."""
    picker, fields, rewritten = ColumnPicker(columns), Buffer(), Buffer()

    def work(block: Block) -> None:
        nonlocal rewritten
        picker.take(block.text, fields)
        block.lines *= len(columns)
        block.lines_before *= len(columns)
        with _showing(block, fields, lambda at: picker.start_of(count_lines(fields, at))):
            worker(block)
        block.lines //= len(columns)
        block.lines_before //= len(columns)
        if keeps_others and block.output.size:
            block.output, rewritten = rewritten, block.output
            picker.put_back(block.text, rewritten, block.output)

    return work


def on_field(worker: BlockWorker, field: str) -> BlockWorker:
    """The worker sees the documents in JSON Lines. Those of Parquet are unpacked already."""
    picker, documents = field_picker(field), Buffer()

    def line_start(offset: int) -> int:
        return picker.start_of(count_lines(documents, offset, END[0]))

    def work(block: Block) -> None:
        if block.layout is not Layout.JSON_LINES:
            worker(block)
            return
        picker.take(block.text, documents)
        with _showing(block, documents, line_start):
            worker(block)

    return work


def on_single_lines(worker: BlockWorker) -> BlockWorker:
    """The worker sees each document as a line, for a scheme that has no token for a line end."""
    lines = Buffer()

    def work(block: Block) -> None:
        if (found := block.text.find(b"\n", 0, block.text.size)) >= 0:
            raise TextError(
                "the record has a line end, which these codes cannot write; "
                "raw and byte-level models can",
                found,
            )
        documents_as_lines(block.text, lines)
        with _showing(block, lines, lambda offset: offset):
            worker(block)

    return work


@contextlib.contextmanager
def _showing(block: Block, text: Buffer, own_offset: Callable[[int], int]) -> Iterator[None]:
    own_text, block.text = block.text, text
    try:
        yield
    except TextError as error:
        error.offset = own_offset(error.offset)
        raise
    finally:
        block.text = own_text
