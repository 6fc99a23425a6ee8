"""Vocabulary files: lines of `unit count`, and GPT-2's `vocab.json`."""

from collections.abc import Callable, Sequence

from bpe_cli.errors import BpeError
from bpe_cli.kernels.counts import table_of
from bpe_cli.kernels.ranking import Ranking
from bpe_cli.kernels.records import parse_vocabulary
from bpe_cli.kernels.table import WordTable
from bpe_cli.reporting import Reporter
from bpe_cli.streams.blocks import read_blocks
from bpe_cli.streams.inputs import Input
from bpe_cli.streams.workers import interruptibly


def read_units(sources: Sequence[Input], threshold: int | None = None) -> WordTable:
    """The units whose lines reach the threshold, with their counts added up. Never empty."""
    units = WordTable()
    for block in read_blocks(sources):
        with block.locating_errors():
            parse_vocabulary(block.text, block.bytes_before, threshold, units)
    if not units:
        names = ", ".join(source.name for source in sources)
        if threshold is None:
            raise BpeError(f"{names}: the vocabulary is empty")
        raise BpeError(f"{names}: no vocabulary entry reaches the threshold of {threshold}")
    return units


def read_filter(
    source: Input, threshold: int | None, separator: str, reporter: Reporter
) -> WordTable:
    """The vocabulary that `apply` keeps to."""
    units = read_units([source], threshold)
    ending = separator.encode() + b" "
    if not any(ending in lines for lines in Ranking(units).lines()):
        reporter.warn(
            f"no entry of {source.name} that is used ends in {separator!r}, so most words will be "
            "split into characters. Was it made with another separator, or from unsegmented text?"
        )
    return units


def read_entries(sources: Sequence[Input]) -> list[tuple[str, int]]:
    """The units of all these vocabularies and their summed counts, most frequent first."""
    return Ranking(read_units(sources)).entries() if sources else []


def most_frequent(counts: WordTable, limit: int) -> WordTable:
    return table_of(word for word, _ in Ranking(counts).entries(limit))


def write_vocabulary(counts: WordTable, write: Callable[[bytes], object]) -> None:
    for lines in interruptibly(lambda: Ranking(counts)).lines():
        write(lines)


def read_ids(source: Input) -> dict[str, int]:
    import json

    text = "".join(block.decoded() for block in read_blocks([source]))
    expected = "expected a JSON object of tokens and their ids, such as vocab.json"
    try:
        ids = json.loads(text)
    except json.JSONDecodeError as error:
        raise BpeError(f"{source.name}, line {error.lineno}: {error.msg}; {expected}") from None
    except RecursionError:
        ids = None
    if isinstance(ids, dict) and isinstance(ids.get("model"), dict):  # a tokenizer.json
        ids = ids["model"].get("vocab")
    if not isinstance(ids, dict) or set(map(type, ids.values())) != {int}:
        raise BpeError(f"{source.name}: {expected}")
    return ids
