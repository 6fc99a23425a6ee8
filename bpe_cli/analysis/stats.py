"""The paper's Table 1: how long a text is, and how large its vocabulary, in each segmentation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from bpe_cli.analysis.coverage import id_count
from bpe_cli.errors import BpeError
from bpe_cli.formats.vocabulary import most_frequent
from bpe_cli.jobs.counts import count_units, count_words_and_lines
from bpe_cli.jobs.runner import Job, Text
from bpe_cli.kernels.base.table import WordList
from bpe_cli.kernels.count.counts import count_frequent, count_tokens
from bpe_cli.model.model import Model
from bpe_cli.model.parts import Notation, Splitter
from bpe_cli.model.schemes import CHARS
from bpe_cli.pipeline.segmentation import Segmentation
from bpe_cli.pipeline.words import WordFinder
from bpe_cli.reporter import Reporter
from bpe_cli.streams.workers import map_in_order

# Gowda and May (2020): take the largest vocabulary in which 95% of the types occur 100 times.
FREQUENT = 100
RECOMMENDED_SHARE = 0.95


class Row(NamedTuple):
    segmentation: str
    merges: int | None
    tokens: int
    types: int
    unknown: int | None  # test tokens whose type the training text lacks
    tokens_per_word: float
    frequent_share: float
    ids: int | None


class Candidate(NamedTuple):
    name: str
    segmentation: Callable[[], Segmentation]
    train: WordList
    test: WordList | None
    merges: int | None = None
    ids: int | None = None


def _baselines(
    model: Model, train: WordList, test: WordList | None, shortlist: int
) -> list[Candidate]:
    separator = model.notation.separator if model.alphabet.ends_words else CHARS.notation.separator
    unmerged = CHARS._replace(notation=Notation(separator))
    ngrams = partial(Segmentation.into_ngrams, unmerged)
    lengths = [("characters", 1), ("bigrams", 2), ("trigrams", 3)]
    segmentations: dict[str, Callable[[], Segmentation]] = {
        "words": partial(Segmentation.into_pieces, unmerged),  # which cuts nothing
        **{name: partial(ngrams, length) for name, length in lengths},
        f"bigrams, shortlist {shortlist}": lambda: ngrams(2, most_frequent(train, shortlist)),
    }
    return [Candidate(*baseline, train, test) for baseline in segmentations.items()]


def count_for_models(
    text: Text, models: Sequence[Model], job: Job
) -> tuple[WordList, list[WordList], int]:
    """Read a text once. Return its plain words, its words for each model, and its lines."""
    plain = CHARS._replace(splitter=Splitter(tabs_in_words=models[0].splitter.tabs_in_words))
    keys = [
        (each.splitter, each.normalizer, each.added_tokens, text.documents and each.has_all_units)
        for each in (plain, *models)
    ]
    distinct = dict(zip(keys, (plain, *models), strict=True))
    finders = [WordFinder.of(model, documents) for (*_, documents), model in distinct.items()]
    mark = max(model.unexpected_mark for model in models)
    found, lines = count_words_and_lines(text, finders, job, mark)
    words, *each_words = map(dict(zip(distinct, found, strict=True)).__getitem__, keys)
    return words, each_words, lines


def require_words(words: WordList, text: Text) -> None:
    if not words:
        raise BpeError(f"{text.name}: there are no words to measure")


def compare(
    train_text: Text,
    test_text: Text | None,
    model: Model,
    bpe: Sequence[tuple[str, Model]],
    shortlist: int,
    job: Job,
) -> list[Row]:
    """A row for each baseline and then each of `bpe`. Each text is read once, for its counts.

    The model says how words are found, and how the baselines write their units.
    """
    models = [model, *(each for _, each in bpe)]
    train, trains, _ = count_for_models(train_text, models, job)
    require_words(train, train_text)
    test: WordList | None = None
    tests: Sequence[WordList | None] = [None] * len(models)
    if test_text is not None:
        test, tests, _ = count_for_models(test_text, models, job._replace(reporter=Reporter()))
    words = count_tokens(train)

    def row_of(candidate: Candidate) -> Row:
        segmentation = candidate.segmentation()
        train_units = count_units(candidate.train, segmentation, 1)
        test_units = (
            None if candidate.test is None else count_units(candidate.test, segmentation, 1)
        )
        tokens = count_tokens(train_units)
        return Row(
            segmentation=candidate.name,
            merges=candidate.merges,
            tokens=tokens,
            types=len(train_units),
            unknown=None if test_units is None else count_tokens(test_units, train_units),
            tokens_per_word=tokens / words,
            frequent_share=count_frequent(train_units, FREQUENT) / max(len(train_units), 1),
            ids=candidate.ids,
        )

    candidates = _baselines(model, train, test, shortlist)
    for (name, each), own_train, own_test in zip(bpe, trains[1:], tests[1:], strict=True):
        size = each.units.merge_count, id_count(each)
        segmentation = partial(Segmentation.of, each)
        candidates.append(Candidate(f"BPE {name}", segmentation, own_train, own_test, *size))
    return map_in_order(row_of, candidates, job.workers)


def recommend(rows: Sequence[Row]) -> Row | None:
    """The BPE row with the most merges whose types are still frequent enough to learn."""
    enough = [r for r in rows if r.merges is not None and r.frequent_share >= RECOMMENDED_SHARE]
    return max(enough, key=lambda row: row.merges or 0, default=None)
