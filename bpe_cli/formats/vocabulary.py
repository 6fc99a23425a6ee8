"""Vocabulary files: lines of `unit count`."""

import re
from collections.abc import Callable, Sequence

from bpe_cli.errors import BpeError
from bpe_cli.kernels.base.table import WordList, WordTable
from bpe_cli.kernels.count.counts import table_of
from bpe_cli.kernels.count.frequency_list import FrequencyList
from bpe_cli.kernels.formats.codes_lines import CSV_ADVICE, VocabularyParser
from bpe_cli.streams.blocks import read_blocks
from bpe_cli.streams.inputs import Input
from bpe_cli.streams.workers import map_in_order, run_in_order

JUDGED_BYTES = 1 << 16  # of a file, however they arrive
LINES_PER_TASK = 1 << 12


def read_units(
    sources: Sequence[Input], threshold: int | None = None, is_filter: bool = False
) -> WordTable:
    """The units whose lines reach the threshold, with their counts added up. Never empty."""
    parser = VocabularyParser(threshold, is_filter)
    for source in sources:
        opening = b""
        try:
            for block in read_blocks([source], inner_boms=True):
                if len(opening) < JUDGED_BYTES:
                    opening += block.text.read()[: JUDGED_BYTES - len(opening)]
                with block.locating_errors():
                    parser.parse(block.text, block.bytes_before)
        except BpeError:
            _refuse_yaml(opening, source.name)
            raise
        _refuse_yaml(opening, source.name)
        whole_lines = opening if len(opening) < JUDGED_BYTES else opening.rpartition(b"\n")[0]
        if is_csv(whole_lines.decode(errors="replace")):
            raise BpeError(f"{source.name}, line 1: {CSV_ADVICE}")
    if not parser.units:
        names = ", ".join(source.name for source in sources)
        if threshold is None:
            raise BpeError(f"{names}: the vocabulary is empty")
        raise BpeError(f"{names}: no vocabulary entry reaches the threshold of {threshold}")
    units: WordTable = parser.units
    return units


def is_csv(text: str) -> bool:
    """`low,5` would pass as a unit without a count. The first line may be a heading."""
    line, row = r"[^ \t\r\n]+", r'[^ \t\r\n]+[,;]"?[0-9]+"?'
    return bool(re.fullmatch(rf"(?:{line}[\r\n]+)??(?:{row}(?:[\r\n]+|$))++", text))


def _refuse_yaml(opening: bytes, name: str) -> None:
    """Its ids would pass as counts. Marian's controls and ascending numbers give it away."""
    if re.match(rb"[^\n]*: 0\s+[^\n]*: 1\s", opening.removeprefix(b"---").lstrip()):
        raise BpeError(
            f"{name}: this is Marian's YAML, which has ids and not counts; it is for --ids, and "
            "`bpe vocab` makes a vocabulary"
        )


def read_entries(sources: Sequence[Input]) -> list[tuple[str, int]]:
    """The units of all these vocabularies and their summed counts, most frequent first."""
    return FrequencyList(read_units(sources)).entries() if sources else []


def most_frequent(counts: WordList, limit: int) -> WordTable:
    return table_of(word for word, _ in FrequencyList(counts).entries(limit))


def write_vocabulary(counts: WordList, write: Callable[[bytes], object], workers: int) -> None:
    # Most words occur once. Those can be sorted apart from the rest, and in fewer steps.
    lists = map_in_order(lambda bounds: FrequencyList(counts, *bounds), [(2,), (0, 1)], workers)
    tasks = [(words, first) for words in lists for first in range(0, len(words), LINES_PER_TASK)]
    run_in_order(tasks, lambda: _lines, write, workers)


def _lines(task: tuple[FrequencyList, int]) -> bytes:
    return task[0].lines(task[1], LINES_PER_TASK)
