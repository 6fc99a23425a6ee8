"""The merges of some word counts, learned as they are asked for."""

from functools import partial

from bpe_cli.codes import Codes
from bpe_cli.kernels.learning.corpus import Corpus
from bpe_cli.kernels.learning.learner import Learner
from bpe_cli.kernels.table import WordTable
from bpe_cli.streams.workers import interruptibly
from bpe_cli.transliteration import Transliteration


class MergeSequence:
    """It does not keep the counts, so that the learner can have their memory."""

    def __init__(
        self,
        words: WordTable,
        occurrence: int,
        known: Codes,
        min_frequency: int,
        transliteration: Transliteration | None,
    ) -> None:
        """One occurrence of a word counts `occurrence`. `known` has the scheme and any merges."""
        self.merges: list[tuple[bytes, int]] = []  # each as `left right` and its frequency
        self.min_frequency = max(min_frequency, 1)
        self._occurrence = occurrence
        self._known = known
        self._transliteration = transliteration
        alphabet = known.scheme.alphabet(transliteration.respelling if transliteration else None)
        table, ties_to_first = known.table(), known.scheme.ties_to_first
        start = table if known.lines else None
        self._corpus = interruptibly(lambda: Corpus(words, alphabet, start, ties_to_first))
        least_count = min(self.min_frequency * occurrence, 2**64 - 1)
        self._new_learner = partial(
            Learner, self._corpus, table.namer(), least_count, ties_to_first
        )
        self._learner: Learner | None = None

    def alphabet_size(self) -> int:
        """How many distinct symbols the words start as."""
        return len(self._corpus.symbols())

    def extend(self, count: int) -> list[tuple[bytes, int]]:
        """Learn up to `count` more merges."""
        learner = self._learner = self._learner or interruptibly(self._new_learner)
        merges = interruptibly(lambda: learner.learn(count))
        if self._occurrence != 1:
            merges = [(line, weight // self._occurrence) for line, weight in merges]
        self.merges += merges
        return merges

    def codes(self, count: int | None = None) -> Codes:
        """The known merges, and the first `count` learned ones or all of them."""
        lines = [line for line, _ in self.merges[:count]]
        if self._transliteration:
            lines = self._transliteration.both_spellings(lines, self._known.lines.split(b"\n"))
        return self._known._replace(lines=self._known.lines + b"\n".join([*lines, b""]))
