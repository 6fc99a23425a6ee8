"""Codes files: reading every dialect, and writing ours."""

import contextlib
import re
from codecs import BOM_UTF8
from typing import NamedTuple

from bpe_cli.errors import BpeError, TextError, quoted
from bpe_cli.kernels.alphabet import END_OF_WORD
from bpe_cli.kernels.memory import Buffer
from bpe_cli.kernels.merges import MergeTable
from bpe_cli.kernels.records import parse_merges
from bpe_cli.schemes import CHARS, GPT2, PAPER, Scheme
from bpe_cli.streams.blocks import read_blocks
from bpe_cli.streams.inputs import Input

MARK = END_OF_WORD.encode()
VERSION = b"#version:"


class Codes(NamedTuple):
    scheme: Scheme
    lines: bytes  # a merge on each, as exactly `left right`

    @property
    def size(self) -> int:
        return self.lines.count(b"\n")

    def first(self, merges: int) -> "Codes":
        """Only the first merges, or all for -1."""
        if not 0 <= merges < self.size:
            return self
        rest = self.lines.split(b"\n", merges)[-1]
        return self._replace(lines=self.lines[: -len(rest)])

    def pairs(self) -> list[tuple[str, str]]:
        symbols = self.lines.decode().replace("\n", " ").split(" ")
        return list(zip(symbols[:-1:2], symbols[1::2], strict=True))

    def table(self) -> MergeTable:
        return MergeTable(self.lines, self.scheme.alphabet())

    def file_content(self) -> bytes:
        """With the scheme's usual header, or an explicit one where that would be misread."""
        usual = self.scheme.header + self.lines
        with contextlib.suppress(TextError):
            dialect, _ = _read_first_line(Buffer(usual.partition(b"\n")[0]))
            is_recognised = dialect and _recognise(dialect, self.lines) is self.scheme
            if is_recognised and not usual.startswith(BOM_UTF8):
                return usual
        return self.scheme.explicit_header + self.lines


def read_codes(source: Input, scheme: Scheme | None = None) -> Codes:
    """`scheme` overrides what the file seems to be."""
    dialect = None
    parts = []
    for block in read_blocks([source]):
        with block.locating_errors():
            start = 0
            if dialect is None:
                dialect, start = _read_first_line(block.text)
            if dialect is not None:
                parts.append(parse_merges(block.text, start, dialect.with_counts))
    if dialect is None:
        raise BpeError(f"{source.name}: the codes file is empty; did learning fail?")

    lines = b"".join(parts)
    scheme = scheme or _recognise(dialect, lines)
    if scheme is None:
        raise BpeError(f"{source.name}: this looks like a vocabulary file, not like codes")
    return Codes(scheme, lines)


class _Dialect(NamedTuple):
    declared: Scheme | None
    with_counts: bool = False
    may_be_gpt2: bool = False


def _read_first_line(text: Buffer) -> tuple[_Dialect | None, int]:
    """The dialect, unless the text is all blank, and the offset where the merges begin."""
    with text.view(0, text.size) as view:
        match = re.search(rb"[^ \r\n][^\r\n]*", view)
        if match is None:
            return None, 0
        line, (start, end) = match[0].rstrip(b" "), match.span()
    if re.match(rb"v\d;.*;", line):
        raise TextError("these codes are in OpenNMT's own format, which bpe does not read", start)
    if re.fullmatch(rb"[^ ]+\t\d+", line):
        raise TextError("this looks like a vocabulary file, not like codes", start)
    if not line.startswith(VERSION):
        return _Dialect(None, with_counts=bool(re.fullmatch(rb"[^ ]+ +[^ ]+ +\d+", line))), 0

    match line.removeprefix(VERSION).split():
        case [b"0.2", b"byte", *_]:
            raise TextError(
                "byte-level codes from unreleased subword-nmt are not supported; "
                "learn them again, with --scheme gpt2 for bytes",
                start,
            )
        case [b"0.2", b"gpt2", *_]:
            return _Dialect(GPT2), end
        case [b"0.2", *_]:
            return _Dialect(CHARS, may_be_gpt2=True), end
        case [b"0.2.0", *_]:
            return _Dialect(CHARS), end
        case [b"0.1" | b"0.1.0", *_]:
            return _Dialect(PAPER), end
    raise TextError(f"found {quoted(line)}, expected version 0.1 or 0.2", start)


def _recognise(dialect: _Dialect, lines: bytes) -> Scheme | None:
    if dialect.with_counts:
        return CHARS
    if dialect.declared is None:
        return _guess_headerless(lines)
    if dialect.may_be_gpt2 and MARK not in lines:
        # GPT-2's files have the same header as ours, and spell a space like this.
        space = "Ġ".encode()
        if lines.startswith(space) or b"\n" + space in lines or b" " + space in lines:
            return GPT2
    return dialect.declared


def _guess_headerless(lines: bytes) -> Scheme | None:
    """None if these do not look like codes at all."""
    if re.search(rb" \d*[^\d\n]", lines) is None:  # every second column is a number
        return None
    mark = lines.find(MARK)
    return PAPER if mark < 0 or lines[mark - 1 : mark] == b" " else CHARS
