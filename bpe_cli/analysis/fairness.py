"""What each input costs in each model, and how evenly that cost falls on the inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from bpe_cli.analysis.coverage import id_count, splits_a_character, unknown_test, vocabulary_size
from bpe_cli.analysis.measures import gini, renyi_efficiency
from bpe_cli.analysis.stats import count_for_models, require_words
from bpe_cli.errors import BpeError, TextError
from bpe_cli.jobs.counts import count_units
from bpe_cli.jobs.runner import Job, Text
from bpe_cli.kernels.base.table import WordList, WordTable
from bpe_cli.kernels.count.counts import add_counts, count_characters, count_tokens, count_types
from bpe_cli.kernels.count.frequency_list import FrequencyList
from bpe_cli.model.model import Model
from bpe_cli.pipeline.segmentation import Segmentation


class Size(NamedTuple):
    """Of a text, by the usual rules for words, so that it is the same for every model."""

    lines: int
    words: int
    characters: int


class Row(NamedTuple):
    codes: str
    merges: int
    input: str | None  # None for all the inputs together
    lines: int
    words: int
    characters: int
    tokens: int
    tokens_per_line: float
    tokens_per_word: float
    characters_per_token: float
    unknown_share: float | None  # of the tokens
    types: int
    vocabulary_share: float | None
    renyi_efficiency: float | None
    cost: float | None = None  # tokens per line, over those of the cheapest input
    gini: float | None = None
    ids: int | None = None
    partial_share: float | None = None  # of byte-level tokens that split a character


class Costs(NamedTuple):
    """In one model."""

    inputs: list[Row]
    total: Row


def compare(
    inputs: Sequence[tuple[str, Text]], models: Sequence[tuple[str, Model]], job: Job
) -> list[Costs]:
    """Both come with their names. Each input is read once, and its words are then forgotten."""
    meters = [_Meter(name, model) for name, model in models]
    sizes = []
    for name, text in inputs:
        size, each_words = _read(text, [meter.model for meter in meters], job)
        sizes.append(size)
        for meter, words in zip(meters, each_words, strict=True):
            try:
                meter.add(name, size, words, job.workers)
            except TextError as error:
                raise BpeError(f"{text.name}: {error}") from None
    total = Size(*map(sum, zip(*sizes, strict=True)))
    return [meter.costs(total) for meter in meters]


def _read(text: Text, models: Sequence[Model], job: Job) -> tuple[Size, list[WordList]]:
    """Return the text's size, and its words as each model finds them."""
    words, each_words, lines = count_for_models(text, models, job)
    require_words(words, text)
    return Size(lines, count_tokens(words), count_characters(words)), each_words


class _Meter:
    """Measures one input after another with one model."""

    def __init__(self, name: str, model: Model) -> None:
        self.model = model
        self._name = name
        self._segmentation = Segmentation.of(model)
        self._is_unknown = unknown_test(model)
        self._vocabulary_size = vocabulary_size(model)
        self._rows: list[Row] = []
        self._all_units = WordTable()

    def add(self, name: str, size: Size, words: WordList, workers: int) -> None:
        units = count_units(words, self._segmentation, workers)
        self._rows.append(self._row(name, size, units))
        add_counts(self._all_units, units)

    def costs(self, total_size: Size) -> Costs:
        cheapest = min(row.tokens_per_line for row in self._rows)
        rows = [row._replace(cost=row.tokens_per_line / cheapest) for row in self._rows]
        total = self._row(None, total_size, self._all_units)
        if len(rows) > 1 and are_parallel(rows):
            total = total._replace(gini=gini([row.tokens for row in rows]))
        return Costs(rows, total)

    def _row(self, name: str | None, size: Size, units: WordTable) -> Row:
        entries, tokens = FrequencyList(units).entries(), count_tokens(units)
        unknown_share = vocabulary_share = partial_share = None
        if self.model.alphabet.bytewise:
            partial_share = sum(n for unit, n in entries if splits_a_character(unit)) / tokens
        if self._is_unknown is not None:
            unknown_share = sum(count for unit, count in entries if self._is_unknown(unit)) / tokens
        if self._vocabulary_size is not None:
            vocabulary_share = count_types(units, self.model.vocabulary) / self._vocabulary_size
        return Row(
            self._name,
            self.model.units.merge_count,
            name,
            *size,
            tokens=tokens,
            tokens_per_line=tokens / size.lines,
            tokens_per_word=tokens / size.words,
            characters_per_token=size.characters / tokens,
            unknown_share=unknown_share,
            types=len(units),
            vocabulary_share=vocabulary_share,
            renyi_efficiency=renyi_efficiency([count for _, count in entries]),
            ids=id_count(self.model),
            partial_share=partial_share,
        )


def are_parallel(rows: Sequence[Row]) -> bool:
    """Whether the inputs can be translations of each other."""
    return len({row.lines for row in rows}) == 1
