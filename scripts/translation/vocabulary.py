"""Units as ids, numbered as `bpe apply --ids` numbers them for an OpenNMT vocabulary."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from corpus import Lines

CONTROLS = ["<unk>", "<blank>", "<s>", "</s>"]
UNKNOWN_ID, PADDING_ID, START_ID, END_ID = range(len(CONTROLS))


@dataclass(frozen=True)
class Sentences:
    """The ids of many lines in one array, each line followed by `END_ID`."""

    ids: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, lines: Iterable[Iterable[int]]) -> Self:
        ended = [[*line, END_ID] for line in lines]
        lengths = np.array([len(line) for line in ended], np.int32)
        ids = np.fromiter(chain.from_iterable(ended), np.int32)
        return cls(ids, lengths.cumsum() - lengths, lengths)

    def padded(self, line_numbers: np.ndarray, width: int) -> np.ndarray:
        """A row for each of these lines, filled up with `PADDING_ID`."""
        columns = np.arange(width)
        ids = self.ids.take(self.starts[line_numbers, None] + columns, mode="clip")
        return np.where(columns < self.lengths[line_numbers, None], ids, PADDING_ID)


Bitext = tuple[Sentences, Sentences]


def units_by_id(vocabulary: Lines) -> list[str]:
    """`vocabulary` has a unit, a tab and a count on each line."""
    return CONTROLS + [entry.split("\t")[0] for entry in vocabulary]


def number(lines: Lines, units: list[str]) -> Sentences:
    ids = {unit: index for index, unit in enumerate(units) if index >= len(CONTROLS)}
    return Sentences.of([ids.get(unit, UNKNOWN_ID) for unit in line.split()] for line in lines)
