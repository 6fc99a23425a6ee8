"""The merges of some word counts, learned as they are asked for."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from bpe_cli.formats.codes import lists_units, with_entries
from bpe_cli.kernels.base.table import WordList
from bpe_cli.kernels.learn.chooser import PairQueue
from bpe_cli.kernels.learn.corpus import Corpus
from bpe_cli.kernels.learn.learner import Learner
from bpe_cli.kernels.learn.pairs import PairIndex
from bpe_cli.kernels.learn.shard import Packer, Shard
from bpe_cli.learning.recipe import Recipe
from bpe_cli.model.model import Model
from bpe_cli.pipeline.segmentation import merge_table
from bpe_cli.pipeline.spelling import compile_alphabet
from bpe_cli.streams.workers import interruptibly, map_in_order, run_in_order
lazy from bpe_cli.kernels.learn.parity import ParityChooser
lazy from bpe_cli.learning.boundaries import keep_boundaries
lazy from bpe_cli.learning.entries import Characters

LEAST_SHARD_BYTES = 1 << 20
MOST_SHARDS = 16  # of one list of words: joining them is for one thread


class Development(NamedTuple):
    """One language's development text, for parity."""

    pieces: WordList
    units: int  # before any new merge


class MergeSequence:
    """It does not keep the counts, so that the learner can have their memory."""

    def __init__(
        self,
        languages: Sequence[WordList],
        occurrence: int,
        recipe: Recipe,
        workers: int,
        developments: Sequence[Development] = (),
    ) -> None:
        """One occurrence of a word counts `occurrence`. Only parity has several languages."""
        self.merges: list[tuple[bytes, int]] = []  # each as `left right` and its frequency
        self.entries: list[
            bytes
        ] = []  # the same and the characters, for codes that list their units
        self.min_frequency = max(recipe.options.min_frequency, 1)
        self._occurrence = occurrence
        self._workers = workers
        self._known = known = recipe.start
        self._transliteration = letters = recipe.transliteration
        self._table = merge_table(known)
        self._development_units = [text.units for text in developments]
        self._corpus = Corpus()
        self._learner: Learner | None = None
        self._characters: Characters | None = None

        alphabet = compile_alphabet(known, letters.respelling if letters else {})
        start = self._table if known.units.merge_count else None
        self._new_packer = partial(Packer, alphabet, start, known.learning.ties_to_first)
        self._pack(languages, 0)
        # How many distinct symbols the words start as.
        self.alphabet_size = len(self._corpus.symbols()) if recipe.options.total_symbols else 0
        self._pack([text.pieces for text in developments], len(languages))

    def extend(self, count: int) -> list[tuple[bytes, int]]:
        """Learn up to `count` more merges."""
        learned = interruptibly(lambda: self._learn(count))
        merges = [(line, weight // self._occurrence) for line, weight, _ in learned]
        self.merges += merges
        return merges

    def model(self, count: int | None = None) -> Model:
        """Return the known model with the first `count` new merges or entries, or all of them."""
        if lists_units(self._known):
            return with_entries(self._known, self.entries[:count])
        lines = [line for line, _ in self.merges[:count]]
        if self._transliteration:
            known_lines = self._known.units.merge_lines().split(b"\n")
            lines = self._transliteration.both_spellings(lines, known_lines)
        return self._known.with_merges(b"\n".join([*lines, b""]))

    def _pack(self, parts: Sequence[WordList], first_part: int) -> None:
        shard_count = min(self._workers, MOST_SHARDS)
        step = max(sum(words.size for words in parts) // shard_count, LEAST_SHARD_BYTES)
        tasks = (
            (part, words, *bounds)
            for part, words in enumerate(parts, first_part)
            for bounds in words.partition(step)
        )

        def pack(task: tuple[int, WordList, int, int]) -> tuple[int, Shard]:
            return task[0], self._new_packer().pack(*task[1:])

        run_in_order(tasks, lambda: pack, lambda done: self._corpus.add(*done), self._workers)

    def _learn(self, count: int) -> list[tuple[bytes, int, int]]:
        learner = self._learner = self._learner or self._new_learner()
        if self._characters is None:
            return learner.learn(count)
        # With parity, the characters that one merge brings in can decide who chooses the next.
        step = 1 if self._development_units else count
        learned: list[tuple[bytes, int, int]] = []
        while len(learned) < count and (merges := learner.learn(min(step, count - len(learned)))):
            learned += merges
            self.entries += self._characters.entries(merges)
        if len(learned) < count:
            self.entries += self._characters.last_entries()
        return learned

    def _new_learner(self) -> Learner:
        least_count = min(self.min_frequency * self._occurrence, 2**64 - 1)
        languages = len(self._development_units)
        # With parity even the rarest pair may be merged, because another language chose it.
        least_indexed = 1 if languages else least_count
        index = PairIndex(self._corpus, self._table.name_of, least_indexed)
        new_queue = partial(PairQueue, index, least_count, self._known.learning.ties_to_first)
        parity = None
        if languages:
            queues = [new_queue() for _ in range(languages)]
            parity = ParityChooser(index, queues, self._development_units)
        if lists_units(self._known):
            self._characters = Characters(index, self._known, least_count, parity)
            keep_boundaries(index, self._known.learning.split_digits)
        shards = self._corpus.plan_positions(least_indexed)
        map_in_order(self._corpus.list_positions, shards, self._workers)
        self._corpus.forget_shards()
        return Learner(index, parity or new_queue())
