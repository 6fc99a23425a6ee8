"""The merges of some word counts, learned as they are asked for."""

from collections.abc import Mapping

from bpe_cli.codes import Codes
from bpe_cli.kernels.learning.corpus import Corpus
from bpe_cli.kernels.learning.learner import Learner
from bpe_cli.kernels.table import WordTable
from bpe_cli.streams.workers import interruptibly


class MergeSequence:
    def __init__(
        self,
        words: WordTable,
        known: Codes,
        respelling: Mapping[int, str] | None,
        min_frequency: int,
    ) -> None:
        """Continue from the `known` codes, which may be empty and which give the scheme."""
        self.merges: list[tuple[bytes, int]] = []  # each as `left right` and its count
        self._words = words
        self._alphabet = known.scheme.alphabet(respelling)
        self._ties_to_first = known.scheme.ties_to_first
        self._known = known.table() if known.lines else None
        self._min_frequency = min(max(min_frequency, 1), 2**64 - 1)
        self._corpus = interruptibly(self._lay_out)
        self._learner: Learner | None = None

    def alphabet_size(self) -> int:
        """How many distinct symbols the words start as."""
        return len(self._corpus.symbols())

    def extend(self, count: int, horizon: int) -> int:
        """Learn up to `count` more merges, of about `horizon` in all, and return how many."""
        before = len(self.merges)
        interruptibly(lambda: self._extend(before + count, horizon))
        return len(self.merges) - before

    def _extend(self, total: int, horizon: int) -> None:
        self._learner = self._learner or self._new_learner(horizon)
        self.merges += self._learner.learn(total - len(self.merges))
        if len(self.merges) < total and self._learner.guessed_wrong:
            # The horizon only saves time, so starting again gives the same merges, and more.
            self._learner = None
            self._corpus = self._lay_out()
            self._learner = self._new_learner(None)
            self.merges = self._learner.learn(total)

    def _lay_out(self) -> Corpus:
        return Corpus(self._words, self._alphabet, self._known, self._ties_to_first)

    def _new_learner(self, horizon: int | None) -> Learner:
        compounds = {} if self._known is None else self._known.compounds()
        return Learner(
            self._corpus,
            lambda symbol: compounds.get(symbol) or self._alphabet.name_of(symbol),
            self._min_frequency,
            self._ties_to_first,
            horizon,
        )
