"""The merges of some word counts, learned as they are asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from bpe_cli.formats.codes import with_entries
from bpe_cli.kernels.base.table import WordList
from bpe_cli.kernels.learn.chooser import PairQueue
from bpe_cli.kernels.learn.corpus import Corpus
from bpe_cli.kernels.learn.learner import Learner
from bpe_cli.kernels.learn.pairs import PairIndex
from bpe_cli.kernels.learn.shard import Packer, Shard
from bpe_cli.learning.recipe import Recipe
from bpe_cli.model.model import Model
from bpe_cli.model.parts import Marking, Origin
from bpe_cli.pipeline.segmentation import merge_table
from bpe_cli.pipeline.spelling import compile_alphabet
from bpe_cli.streams.workers import interruptibly, map_in_order, run_in_order
lazy from bpe_cli.formats.extension import Additions, extended
lazy from bpe_cli.kernels.learn.parity import ParityChooser
lazy from bpe_cli.learning.boundaries import keep_boundaries
lazy from bpe_cli.learning.entries import Characters, all_characters
lazy from bpe_cli.learning.limits import Limits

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
        self.entries: list[bytes] = []  # for each new id, `merge left right` or `char c`
        self.min_frequency = max(recipe.options.min_frequency, 1)
        self._occurrence = occurrence
        self._workers = workers
        self._recipe = recipe
        self._known = known = recipe.start
        self._transliteration = letters = recipe.transliteration
        self._table = merge_table(known)
        self._development_units = [text.units for text in developments]
        self._corpus = Corpus()
        self._learner: Learner | None = None
        self._characters: Characters | None = None

        alphabet = compile_alphabet(known, letters.respelling if letters else {})
        start = self._table if known.units.merge_count else None
        self._new_packer = partial(
            Packer, alphabet, start, known.merging.whole_pieces, known.learning.ties_to_first
        )
        self._pack(languages, 0)
        self._has_unknowns = known.has_ids and not (
            known.alphabet.byte_fallback or known.alphabet.bytewise
        )
        # The distinct symbols that the words start as, if they are needed.
        are_needed = recipe.options.total_symbols or self._has_unknowns
        self.first_symbols = self._corpus.symbols() if are_needed else set()
        self._pack([text.pieces for text in developments], len(languages))

    def prepare(self) -> None:
        """Index the pairs. That needs much memory, so the caller can free the counts first."""
        self._learner = interruptibly(self._new_learner)

    def extend(self, count: int) -> list[tuple[bytes, int]]:
        """Learn up to `count` more merges."""
        learned = interruptibly(lambda: self._learn(count))
        merges = [(line, weight // self._occurrence) for line, weight, _ in learned]
        self.merges += merges
        return merges

    def model(self, count: int | None = None) -> Model:
        """Return the known codes with the first `count` new merges or entries, or all of them."""
        if self._known.has_ids:
            return with_entries(self._known, self.entries[:count])
        lines = [line for line, _ in self.merges[:count]]
        if self._transliteration:
            known_lines = self._known.units.merge_lines().split(b"\n")
            lines = self._transliteration.both_spellings(lines, known_lines)
        return self._known.with_merges(b"\n".join([*lines, b""]))

    def result(self, count: int | None) -> Model | Origin:
        """Do as `model` does, but for a published model return its files."""
        if self._known.origin is None:
            return self.model(count)
        entries = [entry.decode().split(" ")[1:] for entry in self.entries[:count]]
        units = list(map("".join, entries))
        merges = [parts for parts in entries if len(parts) == 2]
        recipe = self._recipe
        is_replaced = recipe.options.pattern is not None and recipe.options.scheme is None
        pattern = recipe.start.splitter.splits[0].pattern if is_replaced else None
        return extended(self._known, Additions(units, merges, recipe.specials, pattern))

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
        learner = self._learner
        assert learner is not None
        if self._characters is None:
            learned = learner.learn(count)
            if self._known.numbers_units:
                self.entries += [b"merge " + line for line, _, _ in learned]
            return learned
        # With parity, the characters that one merge brings in can decide who chooses the next.
        step = 1 if self._development_units else count
        learned = []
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
        known = self._known
        ties_to_first = known.learning.ties_to_first
        new_queue = partial(PairQueue, index, least_count, ties_to_first, self._new_limits())
        parity = None
        if languages:
            queues = [new_queue() for _ in range(languages)]
            parity = ParityChooser(index, queues, self._development_units)
        if known.alphabet.byte_fallback:
            self._characters = Characters(index, known, least_count, parity)
        elif self._has_unknowns:
            names = [self._table.name_of(symbol).decode() for symbol in self.first_symbols]
            self.entries = all_characters(index, names, known, max(languages, 1))
        if known.alphabet.marking in (Marking.WORD_START, Marking.SPACES):
            keep_boundaries(index, known)
        shards = self._corpus.plan_positions(least_indexed)
        map_in_order(self._corpus.list_positions, shards, self._workers)
        self._corpus.forget_shards()
        return Learner(index, parity or new_queue())

    def _new_limits(self) -> Callable[[bytes, bytes], bool] | None:
        if self._known.origin is None and self._recipe.options.max_length is None:
            return None
        return Limits(self._recipe, self._table).admit
