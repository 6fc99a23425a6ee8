"""JSON Lines: reading one string from each line, and writing documents as such lines."""

import contextlib
import re
from collections.abc import Iterator
from functools import partial
from typing import Any
lazy import json

import msgspec

from bpe_cli.errors import OptionError, TextError, missing_field, quoted
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.utf8 import INVALID
from bpe_cli.kernels.scan.documents import FieldPicker, count_json_records
from bpe_cli.kernels.scan.lines import END
from bpe_cli.streams.blocks import Block, Layout, read_blocks
from bpe_cli.streams.inputs import Input

_NOT_JSON_LINES = "not JSON Lines, which has an object on each line"
_ARRAY = "this is an array; jq -c '.[]' puts each of its objects on a line"
_KINDS = {
    type(None): "null",
    bool: "a Boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "an array",
    dict: "an object",
}


def read_json_lines(source: Input, used: list[Block]) -> Iterator[Block]:
    """The lines stay as they are, so that all the workers can share the parsing."""
    for block in read_blocks([source], used):
        block.layout, block.lines = Layout.JSON_LINES, count_json_records(block.text)
        yield block


def field_picker(field: str) -> FieldPicker:
    try:
        record = msgspec.defstruct(
            "Record", [("value", msgspec.Raw)], rename={"value": field}, gc=False
        )
    except ValueError:
        raise OptionError("field", "cannot hold a quote, a backslash or a control") from None
    decoder = msgspec.json.Decoder(record)
    return FieldPicker(decoder.decode_lines, partial(_parse_line, decoder, field))


def _parse_line(decoder: msgspec.json.Decoder[Any], field: str, line: bytes) -> bytes:
    """The field's JSON, or the reason why there is none."""
    with contextlib.suppress(ValueError, RecursionError):
        if (value := bytes(decoder.decode(line).value)).startswith(b'"'):
            return value
    # Unlike msgspec, Python reads all that it writes, which includes NaN and lone surrogates.
    try:
        record = json.loads(line.decode(), parse_int=float)  # `int` refuses very long numbers
    except UnicodeDecodeError:
        raise TextError(INVALID) from None
    except json.JSONDecodeError as error:
        raise TextError(f"{_NOT_JSON_LINES}: {_cause_of(error)}") from None
    except RecursionError:
        raise TextError("the JSON is nested too deeply") from None
    if not isinstance(record, dict):
        cause = _ARRAY if isinstance(record, list) else f"this is {_KINDS[type(record)]}"
        raise TextError(f"{_NOT_JSON_LINES}: {cause}")
    if field not in record:
        raise TextError(missing_field(field, list(record)))
    if not isinstance(record[field], str):
        raise TextError(f"the field {quoted(field)} is {_KINDS[type(record[field])]}, not a string")
    return json.dumps(record[field]).encode()


def _cause_of(error: json.JSONDecodeError) -> str:
    """Name the usual ways in which a file is not JSON Lines, and otherwise show the fault."""
    line, rest = error.doc.strip(), error.doc[error.pos :].rstrip()
    if re.match(r"\[\s*(\{|$)", line):
        return _ARRAY
    if not line.startswith("{"):
        return f"this is {quoted(line)}"
    if not rest or error.msg.startswith("Unterminated"):
        return "this one does not end; unless the file is cut short, jq -c . joins its lines"
    if error.msg == "Extra data" and error.doc[: error.pos].endswith("\r"):
        return "these lines end in CR, and only LF ends a line"
    return f"{error.msg.removesuffix(' at')} at character {error.pos + 1}: {quoted(rest)}"


def write_json_lines(documents: Buffer, field: str, target: Buffer) -> None:
    """Replace `target` with a line for each document."""
    texts = documents.read().split(END)[:-1]
    target.load(msgspec.json.Encoder().encode_lines([{field: text.decode()} for text in texts]))
