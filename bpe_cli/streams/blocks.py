"""Cutting inputs into blocks of whole lines. The rules for BOMs and line ends are here."""

import contextlib
import enum
from collections.abc import Iterator, Sequence

from bpe_cli.errors import BpeError, TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.utf8 import decode_text
from bpe_cli.kernels.scan.lines import END, LONGEST_LINE, count_lines, drop_boms
from bpe_cli.streams.inputs import Input, ReadInto

BLOCK_BYTES = 1 << 20


class Layout(enum.Enum):
    """What a block's text holds. Each document ends in the byte END_OF_DOCUMENT."""

    LINES = enum.auto()
    JSON_LINES = enum.auto()  # the lines, still unparsed
    ROWS = enum.auto()  # a document for each row of a Parquet file
    WHOLE = enum.auto()  # one document, or a part of one
    IDS = enum.auto()  # the records of a token file, whose lengths the block has too


class Block:
    """Some records of one input, and room for what they become."""

    def __init__(self) -> None:
        self.text = Buffer()
        self.output = Buffer()
        self.lengths = Buffer()  # each record's tokens, in 64 bits, for the jobs that need them
        self.layout = Layout.LINES
        self.id_width = 0  # in bytes, if the text is ids
        self.input_name = ""
        self.input_number = 0
        self.line_in_input = 1
        self.lines = 0  # the records, with each part of a document as one
        self.lines_before = 0  # in all the inputs, as are the bytes
        self.bytes_before = 0
        self.starts_record = self.ends_record = True  # only a part of a document does not

    def decoded(self) -> str:
        with self.locating_errors():
            return decode_text(self.text)

    @contextlib.contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Turn the offset of a TextError into a file and a line."""
        try:
            yield
        except TextError as error:
            if self.layout is Layout.ROWS:
                place = f"row {self.line_in_input + count_lines(self.text, error.offset, END[0])}"
            elif self.layout is Layout.IDS:  # the offset counts records
                place = f"record {self.line_in_input + error.offset}"
            else:
                place = f"line {self.line_in_input + count_lines(self.text, error.offset)}"
            raise BpeError(f"{self.input_name}, {place}: {error}") from None


def next_block(used: list[Block] | None, name: str, line: int, layout: Layout) -> Block:
    """Filling a used block again is far cheaper than fresh memory."""
    block = used.pop() if used else Block()
    block.input_name, block.line_in_input, block.layout = name, line, layout
    return block


def read_blocks(
    inputs: Sequence[Input],
    used: list[Block] | None = None,
    *,
    inner_boms: bool = False,
    longest_line: int = LONGEST_LINE,
) -> Iterator[Block]:
    """Yield lines as soon as they are complete: a block never waits for more input to fill it.

    Blocks that the caller puts in `used` are filled again. `inner_boms` leaves the marks after an
    input's first line to the caller, for files in which a line can start with U+FEFF as a letter.
    """
    lines_before = bytes_before = 0
    for position, source in enumerate(inputs, 1):
        with source.open() as read_into:
            line = 1
            unfinished: bytes | None = b""
            while unfinished is not None:
                block = next_block(used, source.name, line, Layout.LINES)
                block.input_number = position - 1
                block.lines_before, block.bytes_before = lines_before, bytes_before
                text = block.text
                with block.locating_errors():
                    unfinished = _fill(text, unfinished, read_into, longest_line)
                if line == 1 or not inner_boms:
                    drop_boms(text, on_every_line=not inner_boms)
                if unfinished is None and text.size and position < len(inputs):
                    text.load(text.read() + b"\n")
                if text.size:
                    # The last byte ends a line, whether or not it is an LF.
                    block.lines = count_lines(text, text.size - 1) + 1
                    line += block.lines
                    lines_before += block.lines
                    bytes_before += text.size
                    yield block


def _fill(text: Buffer, unfinished: bytes, read_into: ReadInto, longest_line: int) -> bytes | None:
    """Read on until a line ends. Return the start of the next line, or None at the input's end."""
    text.load(unfinished)
    while True:
        start = text.size
        with text.view(start, start + BLOCK_BYTES) as view:
            text.size += read_into(view)
        if text.size == start:
            return None
        if text.size > longest_line and text.find(b"\n", start, longest_line + 1) < 0:
            raise TextError(f"the line is longer than the limit of {longest_line >> 20} MiB")
        if end := text.rfind(b"\n", start, text.size) + 1:
            with text.view(end, text.size) as rest:
                text.size = end
                return bytes(rest)


def fill_to(text: Buffer, size: int, read_into: ReadInto) -> bool:
    """Read on until `text` has this size. Returns False if the input ends first."""
    while text.size < size:
        with text.view(text.size, size) as view:
            if not (count := read_into(view)):
                return False
        text.size += count
    return True


def read_lines(source: Input) -> Iterator[tuple[str, str]]:
    """For small files: each line that is not blank, stripped, and its place for messages."""
    for block in read_blocks([source]):
        for number, line in enumerate(block.decoded().split("\n"), block.line_in_input):
            for part in line.split("\r"):
                if stripped := part.strip(" \t"):
                    yield stripped, f"{source.name}, line {number}"
