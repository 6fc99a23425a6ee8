"""How long the records of each input are in tokens, for `bpe count`."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from bpe_cli.analysis.report import Report, printable, tabulate
from bpe_cli.kernels.count.lengths import Histogram
from bpe_cli.streams.blocks import Block


class Row(NamedTuple):
    input: str | None  # None stands for all the inputs
    records: int = 0
    tokens: int = 0
    mean: float | None = None
    p99: int | None = None  # the least length that 99% of the records do not exceed
    max: int | None = None

    @classmethod
    def of(cls, name: str | None, counts: Mapping[int, int]) -> Row:
        """`counts` has the number of records of each length."""
        if not counts:
            return cls(name)
        lengths = sorted(counts)
        records = sum(counts.values())
        tokens = sum(length * count for length, count in counts.items())
        up_to = zip(lengths, itertools.accumulate(map(counts.__getitem__, lengths)), strict=True)
        p99 = next(length for length, count in up_to if 100 * count >= 99 * records)
        return cls(name, records, tokens, tokens / records, p99, lengths[-1])


class Tally:
    """Takes the lengths in the order of the inputs, and keeps only a row for each finished one."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._rows: list[Row] = []
        self._current = Histogram()
        self._total: Counter[int] = Counter()

    def add(self, block: Block) -> None:
        self._finish_inputs(block.input_number)
        self._current.add(block.lengths)

    def report(self) -> Report:
        self._finish_inputs(len(self._names))
        rows = [*self._rows, Row.of(None, self._total)]
        shown = rows if len(self._rows) > 1 else self._rows  # as `wc` does
        return Report([tabulate(_COLUMNS, shown)], [row._asdict() for row in rows])

    def _finish_inputs(self, count: int) -> None:
        for name in self._names[len(self._rows) : count]:
            counts, self._current = self._current.counts(), Histogram()
            self._rows.append(Row.of(name, counts))
            self._total.update(counts)


def _shown(number: float | None, style: str = ",") -> str:
    return "" if number is None else format(number, style)


_COLUMNS: dict[str, Callable[[Row], str]] = {
    "input": lambda row: "all inputs" if row.input is None else printable(row.input),
    "records": lambda row: _shown(row.records),
    "tokens": lambda row: _shown(row.tokens),
    "mean": lambda row: _shown(row.mean, ",.1f"),
    "p99": lambda row: _shown(row.p99),
    "max": lambda row: _shown(row.max),
}
