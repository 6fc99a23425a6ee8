"""BLEU, chrF3 and the paper's unigram F1, with paired bootstrap intervals.

Each measure is a function of counts that add up over lines. So a resample of the test set is a
weighted sum of the lines' counts, and no text is scored twice.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from corpus import Lines, tokenise
from sacrebleu.metrics import BLEU, CHRF

RESAMPLES = 1000
CORPUS_METRICS = {"BLEU": BLEU(force=True), "chrF3": CHRF(beta=3)}


@dataclass(frozen=True)
class Estimate:
    """A score on the test set, and on each resample. It is NaN where it has no words to judge."""

    value: float
    resampled: np.ndarray

    def interval(self) -> tuple[float, float]:
        """The middle 95% of the resamples."""
        low, high = np.nanpercentile(self.resampled, [2.5, 97.5])
        return float(low), float(high)

    def __sub__(self, other: Self) -> Self:
        return Estimate(self.value - other.value, self.resampled - other.resampled)


def bootstrap(line_counts: list, score: Callable[[list], float]) -> Estimate:
    counts = np.array(line_counts)
    lines = len(counts)
    random = np.random.default_rng(0)  # the same resamples for every system pair the differences
    weights = (np.bincount(random.choice(lines, lines), minlength=lines) for _ in range(RESAMPLES))
    resampled = [score((weight @ counts).tolist()) for weight in weights]
    return Estimate(score(counts.sum(axis=0).tolist()), np.array(resampled))


def corpus_estimate(metric: BLEU | CHRF, outputs: Lines, references: Lines) -> Estimate:
    # sacrebleu's own bootstrap calls these two, but keeps its resamples to itself.
    counts = metric._extract_corpus_statistics(outputs, [references])
    return bootstrap(counts, lambda total: metric._compute_score_from_stats(total).score)


def chrf(outputs: Lines, references: Lines) -> float:
    return CORPUS_METRICS["chrF3"].corpus_score(outputs, [references]).score


def f1(counts: list[int]) -> float:
    """The harmonic mean of precision and recall, from matched, output and reference words."""
    matched, output, reference = counts
    return 200 * matched / (output + reference) if reference else math.nan


def frequency_band(frequency: int) -> int:
    """The lowest frequency of the band: 0, 1, 2 to 3, 4 to 7, and so on."""
    return 1 << frequency.bit_length() >> 1


class Scorer:
    """Scores detokenised translations of one test set. F1 tokenises them all in the same way."""

    def __init__(self, references: Lines, training: Lines, language: str, rare_rank: int) -> None:
        self.references = references
        self.language = language
        self.frequency = Counter(
            word for line in tokenise(training, language) for word in line.split()
        )
        common = {word for word, _ in self.frequency.most_common(rare_rank)}
        self.word_classes = {
            "all": lambda word: True,
            "rare": lambda word: word not in common,
            "unseen": lambda word: word not in self.frequency,
        }
        self.reference_bags = self._bags(references)

    def class_sizes(self) -> dict[str, int]:
        """How many words of the references are in each class."""
        words = [word for bag in self.reference_bags for word in bag.elements()]
        return {name: sum(map(belongs, words)) for name, belongs in self.word_classes.items()}

    def estimates(self, outputs: Lines) -> dict[str, Estimate]:
        scores = {
            name: corpus_estimate(metric, outputs, self.references)
            for name, metric in CORPUS_METRICS.items()
        }
        lines = self._matches(outputs)
        for name, belongs in self.word_classes.items():
            counts = [[sum(map(belongs, bag.elements())) for bag in bags] for bags in lines]
            scores[f"F1 {name}"] = bootstrap(counts, f1)
        return scores

    def f1_by_frequency(self, outputs: Lines) -> dict[int, float]:
        """F1 for each `frequency_band` that the references have a word in."""
        bands = defaultdict(lambda: [0, 0, 0])
        for bags in self._matches(outputs):
            for column, bag in enumerate(bags):
                for word, count in bag.items():
                    bands[frequency_band(self.frequency[word])][column] += count
        scores = {band: f1(counts) for band, counts in sorted(bands.items())}
        return {band: score for band, score in scores.items() if not math.isnan(score)}

    def _bags(self, lines: Lines) -> list[Counter]:
        return [Counter(line.split()) for line in tokenise(lines, self.language)]

    def _matches(self, outputs: Lines) -> list[tuple[Counter, Counter, Counter]]:
        """Each line's matched, output and reference words. `&` clips a repeated word."""
        return [
            (output & reference, output, reference)
            for output, reference in zip(self._bags(outputs), self.reference_bags, strict=True)
        ]
