"""Choosing each input's reader, and numbering the records of all the inputs."""

from collections.abc import Iterable, Iterator, Sequence

from bpe_cli.streams.blocks import Block
from bpe_cli.streams.documents.whole import Probe, read_whole
from bpe_cli.streams.inputs import Input, PathInput
lazy from bpe_cli.streams.documents.json_lines import read_json_lines
lazy from bpe_cli.streams.documents.parquet import read_parquet


def read_fields(inputs: Sequence[Input], used: list[Block], field: str) -> Iterator[Block]:
    """Each input is JSON Lines or Parquet. Their libraries are slow to import."""

    def read(source: Input) -> Iterator[Block]:
        if isinstance(source, PathInput) and source.is_parquet:
            return read_parquet(source, field, used)
        return read_json_lines(source, used)

    return _numbered(map(read, inputs))


def read_wholes(inputs: Sequence[Input], used: list[Block], probe: Probe) -> Iterator[Block]:
    return _numbered(read_whole(source, used, probe) for source in inputs)


def _numbered(each_input: Iterable[Iterator[Block]]) -> Iterator[Block]:
    records_before = bytes_before = 0
    for number, blocks in enumerate(each_input):
        for block in blocks:
            block.input_number = number
            block.lines_before, block.bytes_before = records_before, bytes_before
            records_before += block.lines
            bytes_before += block.text.size
            yield block
