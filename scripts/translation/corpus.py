"""Parallel text: reading it, and Moses tokenisation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import click
from sacremoses import MosesDetokenizer, MosesTokenizer

Lines = list[str]
Rewrite = Callable[[Lines], Lines]

# The tools disagree on which of these end a word or a line, so none of them ever sees one.
BLANKS = re.compile(r"[\s\x00-\x1f]+")


def tidy(line: str) -> str:
    return BLANKS.sub(" ", line).strip()


def to_bytes(lines: Lines) -> bytes:
    return "".join(line + "\n" for line in lines).encode()


def to_lines(data: bytes) -> Lines:
    """Only LF ends a line, as in `bpe`."""
    text = data.decode().removeprefix("\ufeff")
    return text.removesuffix("\n").split("\n") if text else []


def read_lines(path: Path) -> Lines:
    data = path.read_bytes()
    try:
        return to_lines(data)
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise click.ClickException(f"{path}, line {number}: not UTF-8") from None


def read_pairs(source: Path, target: Path, max_chars: int | None = None) -> tuple[Lines, Lines]:
    """Read both sides, without the pairs that have an empty side or one over `max_chars`."""
    sources, targets = ([*map(tidy, read_lines(path))] for path in (source, target))
    if len(sources) != len(targets):
        raise click.ClickException(
            f"{source} has {len(sources)} lines, but {target} has {len(targets)}"
        )

    def usable(line: str) -> bool:
        return bool(line) and (max_chars is None or len(line) <= max_chars)

    pairs = [pair for pair in zip(sources, targets, strict=True) if all(map(usable, pair))]
    if not pairs:
        raise click.ClickException(f"{source} and {target} have no usable pair of lines")
    if left_out := len(sources) - len(pairs):
        click.echo(f"{source}: left out {left_out} empty or overlong pairs", err=True)
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


@dataclass(frozen=True)
class Side:
    """One language's half of a corpus."""

    language: str
    train: Lines
    dev: Lines
    test: Lines

    def rewritten(self, rewrite: Rewrite) -> Self:
        return Side(self.language, rewrite(self.train), rewrite(self.dev), rewrite(self.test))

    def tokenised(self) -> Self:
        return self.rewritten(lambda lines: tokenise(lines, self.language))


def tokenise(lines: Lines, language: str) -> Lines:
    moses = MosesTokenizer(language)
    return [" ".join(moses.tokenize(line, escape=False)) for line in lines]


def detokenise(lines: Lines, language: str) -> Lines:
    moses = MosesDetokenizer(language)
    return [moses.detokenize(line.split(), unescape=False) for line in lines]
