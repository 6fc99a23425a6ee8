"""Token files: the arrays of ids that trainers read. All numbers are little-endian.

`bin` is only the ids. megatron-core and fairseq have the same PREFIX.bin, and a PREFIX.idx:

    "MMIDIDX\\0\\0", the version 1 (8 bytes), a code for the ids' type (1 byte)
    the number of records (8 bytes), and for Megatron the number of document bounds (8 bytes)
    each record's length in ids (4 bytes each)
    each record's offset in PREFIX.bin, in bytes (8 bytes each)
    for Megatron, the bounds: document i is the records from bound i up to bound i + 1 (8 each)
"""

import itertools
import os
import struct
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
lazy import bisect

from bpe_cli.errors import BpeError, UsageError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.formats.token_arrays import find_records, list_pointers
from bpe_cli.reporter import Reporter
from bpe_cli.streams.blocks import BLOCK_BYTES, Block, Layout, fill_to, next_block
from bpe_cli.streams.files import STANDARD_STREAM
from bpe_cli.streams.inputs import PathInput

_SIGNATURE = b"MMIDIDX\0\0" + struct.pack("<Q", 1)
_RECORDS_AT_ONCE = 1 << 16


class IdType(NamedTuple):
    name: str
    width: int
    code: int  # in an index


UINT16, INT32, UINT32 = IdType("uint16", 2, 8), IdType("int32", 4, 4), IdType("uint32", 4, 9)


class TokenFormat(NamedTuple):
    name: str
    most_narrow_ids: int  # a model with more gets the wide type
    wide_type: IdType
    has_index: bool = False
    has_documents: bool = False
    end_id: int | None = None  # if its trainer takes that for the end token, whatever the model

    def id_type(self, ids: int) -> IdType:
        return UINT16 if ids <= self.most_narrow_ids else self.wide_type

    def paths(self, given: str) -> list[str]:
        if self.has_index and (given == STANDARD_STREAM or not os.path.basename(given)):
            raise UsageError(f"the {self.name} format is PREFIX.bin and PREFIX.idx; name a PREFIX")
        return [f"{given}.bin", f"{given}.idx"] if self.has_index else [given]


TOKEN_FORMATS = {
    kind.name: kind
    for kind in [
        TokenFormat("bin", 1 << 16, UINT32),
        TokenFormat("megatron", 65_499, INT32, has_index=True, has_documents=True),
        TokenFormat("fairseq", 65_499, UINT32, has_index=True, end_id=2),
    ]
}


def write_index(
    kind: TokenFormat, id_type: IdType, sizes: Buffer, write: Callable[[bytes], object]
) -> None:
    """`sizes` has the records' 32-bit lengths. Each record is a document of its own."""
    count = sizes.size // 4
    write(_SIGNATURE + struct.pack("<BQ", id_type.code, count))
    if kind.has_documents:
        write(struct.pack("<Q", count + 1))
    for part in _parts(count):
        with sizes.view(4 * part.start, 4 * part.stop) as view:
            write(bytes(view))
    pointers, offset = Buffer(), 0
    for part in _parts(count):
        offset = list_pointers(sizes, part.start, part.stop, id_type.width, offset, pointers)
        write(pointers.read())
    for part in _parts(count + 1) if kind.has_documents else ():
        write(array("q", part).tobytes())


def _parts(count: int) -> Iterator[range]:
    return (range(count)[i : i + _RECORDS_AT_ONCE] for i in range(0, count, _RECORDS_AT_ONCE))


def read_flat(
    source: PathInput, id_type: IdType, end: int, used: list[Block], reporter: Reporter
) -> Iterator[Block]:
    """The records of a `bin` file. Each ends in the id `end`, though the last need not."""
    width, record, rest, has_more = id_type.width, 1, b"", True
    with source.open_bytes() as read_into:
        while has_more:
            block = next_block(used, source.name, record, Layout.IDS)
            text, size = block.text, 0
            text.load(rest)
            while has_more and not size:
                searched = text.size
                has_more = fill_to(text, searched + BLOCK_BYTES, read_into)
                size = find_records(text, searched, end, width, block.lengths)
            if record == 1 and text.find(_SIGNATURE, 0, min(len(_SIGNATURE), text.size)) == 0:
                raise BpeError(f"{source.name}: this is an index, and not an array of ids")
            with text.view(size, text.size) as view:
                rest = bytes(view)
            if has_more:
                text.size = size
            elif len(rest) % width:
                raise BpeError(f"{source.name}: it ends within an id, which is a {id_type.name}")
            elif rest:
                reporter.warn(
                    f"{source.name} does not end in the end token ({end}); if it was written "
                    "with another, give that with --eos, or its records will run together"
                )
                block.lengths.load(block.lengths.read() + struct.pack("<Q", len(rest) // width))
            block.id_width, block.lines = width, block.lengths.size // 8
            record += block.lines
            yield block


def read_indexed(
    kind: TokenFormat, source: PathInput, index: PathInput, used: list[Block]
) -> Iterator[Block]:
    """The records of a pair of files, whoever wrote them. For Megatron they are the documents."""
    width, bounds = _read_index(kind, index)
    mismatch = BpeError(
        f"{source.name}: it is not the {bounds[-1]:,} bytes that {index.name} lists"
    )
    if source.size not in (None, bounds[-1]):
        raise mismatch
    with source.open_bytes() as read_into:
        for start, stop in _block_ranges(bounds):
            block = next_block(used, source.name, start + 1, Layout.IDS)
            block.text.size = 0
            if not fill_to(block.text, bounds[stop] - bounds[start], read_into):
                raise mismatch
            pairs = itertools.pairwise(bounds[start : stop + 1])
            block.lengths.load(array("Q", [(b - a) // width for a, b in pairs]).tobytes())
            block.id_width, block.lines = width, stop - start
            yield block
        if fill_to(Buffer(), 1, read_into):
            raise mismatch


def _block_ranges(bounds: Sequence[int]) -> Iterator[tuple[int, int]]:
    start, count = 0, len(bounds) - 1
    while start < count:
        stop = bisect.bisect_left(bounds, bounds[start] + BLOCK_BYTES, start + 1, count)
        yield start, stop
        start = stop


def _read_index(kind: TokenFormat, index: PathInput) -> tuple[int, Sequence[int]]:
    """The bytes of an id, and the offsets in PREFIX.bin between which the records lie."""
    with index.open_file() as file:
        content = memoryview(file.readall())
    other = BpeError(f"{index.name}: it is not an index in the {kind.name} format, or is damaged")
    header = struct.Struct(f"<{len(_SIGNATURE)}sBQ" + "Q" * kind.has_documents)
    if len(content) < header.size:
        raise other
    signature, code, count, *documents = header.unpack_from(content)
    if signature != _SIGNATURE or len(content) != header.size + 12 * count + 8 * sum(documents):
        raise other
    widths = {id_type.code: id_type.width for id_type in (UINT16, INT32, UINT32)}
    if code not in widths:
        raise BpeError(f"{index.name}: its ids have the type {code}, not uint16, int32 or uint32")

    sizes, rest = content[header.size :][: 4 * count], content[header.size + 4 * count :]
    bytes_of = widths[code].__mul__
    bounds = array("Q", itertools.accumulate(map(bytes_of, sizes.cast("I")), initial=0))
    if memoryview(bounds)[:-1] != rest[: 8 * count].cast("Q"):
        raise other
    if kind.has_documents:
        firsts = rest[8 * count :].cast("Q")
        is_ordered = all(a <= b for a, b in itertools.pairwise(firsts))
        if not (firsts and firsts[0] == 0 and firsts[-1] == count and is_ordered):
            raise other
        bounds = array("Q", map(bounds.__getitem__, firsts))
    return widths[code], bounds
