"""The merges of some word counts, learned as they are asked for."""

from collections.abc import Mapping
from functools import partial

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
        alphabet, ties_to_first = known.scheme.alphabet(respelling), known.scheme.ties_to_first
        table = known.table() if known.lines else None
        compounds = {} if table is None else table.compounds()
        min_frequency = min(max(min_frequency, 1), 2**64 - 1)

        def name_of(symbol: int) -> bytes:
            return compounds.get(symbol) or alphabet.name_of(symbol)

        self._corpus = interruptibly(lambda: Corpus(words, alphabet, table, ties_to_first))
        self._learner: Learner | None = None
        self._new_learner = partial(Learner, self._corpus, name_of, min_frequency, ties_to_first)

    def alphabet_size(self) -> int:
        """How many distinct symbols the words start as."""
        return len(self._corpus.symbols())

    def extend(self, count: int) -> int:
        """Learn up to `count` more merges, and return how many there were."""
        learner = self._learner = self._learner or interruptibly(self._new_learner)
        merges = interruptibly(lambda: learner.learn(count))
        self.merges += merges
        return len(merges)
