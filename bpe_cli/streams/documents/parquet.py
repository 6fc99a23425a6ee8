"""Parquet: reading one column of strings, a batch of rows at a time."""

import importlib.util
from collections.abc import Iterator
from typing import Any

lazy import pyarrow
lazy import pyarrow.parquet
lazy from pyarrow import types

from bpe_cli.errors import BpeError, UsageError, missing_field, quoted
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.utf8 import INVALID
from bpe_cli.kernels.scan.documents import take_strings
from bpe_cli.kernels.scan.lines import LONGEST_LINE
from bpe_cli.streams.blocks import BLOCK_BYTES, Block, Layout, next_block
from bpe_cli.streams.inputs import PathInput

MOST_BATCH_ROWS = 4096


def read_parquet(source: PathInput, field: str, used: list[Block]) -> Iterator[Block]:
    offsets, strings = Buffer(), Buffer()
    rows_before = 0
    for batch in _batches(source, field):
        if batch.null_count:
            row = rows_before + batch.is_null().index(True).as_py() + 1
            raise BpeError(f"{source.name}, row {row}: the field {quoted(field)} is null")
        _, bounds, data = batch.buffers()
        offsets.load(bounds.slice(8 * batch.offset, 8 * (len(batch) + 1)).to_pybytes())
        strings.load(data.to_pybytes())
        taken = 0
        while taken < len(batch):
            block = next_block(used, source.name, rows_before + 1, Layout.ROWS)
            block.lines = take_strings(offsets, strings, taken, BLOCK_BYTES, block.text)
            if not block.lines:
                raise BpeError(f"{source.name}, row {rows_before + 1}: {INVALID}")
            taken, rows_before = taken + block.lines, rows_before + block.lines
            if block.text.size > LONGEST_LINE + BLOCK_BYTES:
                raise BpeError(
                    f"{source.name}, row {rows_before}: "
                    f"the field is longer than the limit of {LONGEST_LINE >> 20} MiB"
                )
            yield block


def _batches(source: PathInput, field: str) -> Iterator[Any]:
    """Arrays of strings with 64-bit offsets, each of about a block."""
    if importlib.util.find_spec("pyarrow") is None:
        raise UsageError(f"{source.name} is Parquet, which needs an extra: pip install pyarrow")
    with source.open_file() as file:
        try:
            # Without a buffer size, pyarrow reads a whole row group at once.
            table = pyarrow.parquet.ParquetFile(file, buffer_size=BLOCK_BYTES, pre_buffer=False)
            _check_field(table.schema_arrow, field, source.name)
            for number in range(table.num_row_groups):
                group = table.metadata.row_group(number)
                rows = BLOCK_BYTES * group.num_rows // max(group.total_byte_size, 1)
                rows = min(max(rows, 1), MOST_BATCH_ROWS)
                for batch in table.iter_batches(rows, [number], [field], use_threads=False):
                    yield batch.column(field).cast(pyarrow.large_string())
        except MemoryError:
            raise
        except (pyarrow.ArrowException, OSError) as error:
            reason = " ".join(str(error).split())
            raise BpeError(f"{source.name}: cannot read it as Parquet: {reason}") from None


def _check_field(schema: Any, field: str, name: str) -> None:
    if field not in schema.names:
        raise BpeError(f"{name}: {missing_field(field, schema.names)}")
    if schema.names.count(field) > 1:
        raise BpeError(f"{name}: several fields are named {quoted(field)}")
    kind = schema.field(field).type
    kind = kind.value_type if types.is_dictionary(kind) else kind
    if not (types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)):
        raise BpeError(f"{name}: the field {quoted(field)} has the type {kind}, not string")
