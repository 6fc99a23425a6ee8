"""From a model's ids to detokenised text. This runs in worker processes."""

from dataclasses import dataclass
from typing import NamedTuple

from backoff import UNKNOWN, fill_unknowns
from corpus import Lines, Rewrite, tidy
from scoring import chrf


class Hypothesis(NamedTuple):
    ids: list[int]
    attended: list[int]  # for each unit, the source position with the most attention


@dataclass(frozen=True)
class Renderer:
    units: list[str]  # by id
    decode: Rewrite
    dictionary: dict[str, str] | None  # for a word model that backs off

    def text(self, hypotheses: list[Hypothesis], sources: Lines) -> Lines:
        lines = []
        for (ids, attended), source in zip(hypotheses, sources, strict=True):
            units = [self.units[each] for each in ids]
            if self.dictionary is not None:
                units = fill_unknowns(units, attended, source, self.dictionary)
            # The scorers would count `<`, `unk` and `>` as three wrong words.
            lines.append(" ".join(units).replace(UNKNOWN, "UNK"))
        return [tidy(line) for line in self.decode(lines)]

    def chrf(self, hypotheses: list[Hypothesis], sources: Lines, references: Lines) -> float:
        return chrf(self.text(hypotheses, sources), references)
