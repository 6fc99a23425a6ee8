"""The paper's Table 1: how long a text is, and how large its vocabulary, in each segmentation."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap
from typing import NamedTuple

from bpe_cli.errors import BpeError
from bpe_cli.formats.vocabulary import most_frequent
from bpe_cli.jobs.counts import count_units, count_words
from bpe_cli.jobs.runner import Job, Text
from bpe_cli.kernels.base.table import WordList
from bpe_cli.kernels.count.counts import count_frequent, count_tokens
from bpe_cli.model.codes import Codes
from bpe_cli.model.model import Model
from bpe_cli.model.schemes import CHARS
from bpe_cli.model.segmentation import Segmentation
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


class Candidate(NamedTuple):
    name: str
    merges: int | None
    segmentation: Callable[[], Segmentation]


def _baselines(model: Model, train: WordList, shortlist: int) -> list[Candidate]:
    unmerged = Model(Codes(CHARS), model.separator)
    ngrams = partial(Segmentation.into_ngrams, unmerged)
    lengths = [("characters", 1), ("bigrams", 2), ("trigrams", 3)]
    return [
        Candidate("words", None, partial(Segmentation.into_pieces, unmerged)),  # cuts nothing
        *(Candidate(name, None, partial(ngrams, length)) for name, length in lengths),
        Candidate(
            f"bigrams, shortlist {shortlist}",
            None,
            lambda: ngrams(2, most_frequent(train, shortlist)),
        ),
    ]


def _bpe_candidate(name: str, model: Model) -> Candidate:
    return Candidate(f"BPE {name}", model.codes.size, partial(Segmentation.of, model))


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
    train = count_words(train_text, model.scanner(), job, model.unexpected_mark)
    require_words(train, train_text)
    test = None if test_text is None else count_words(test_text, model.scanner(), job)
    words = count_tokens(train)

    def row_of(candidate: Candidate) -> Row:
        segmentation = candidate.segmentation()
        train_units = count_units(train, segmentation, 1)
        test_units = None if test is None else count_units(test, segmentation, 1)
        tokens = count_tokens(train_units)
        return Row(
            segmentation=candidate.name,
            merges=candidate.merges,
            tokens=tokens,
            types=len(train_units),
            unknown=None if test_units is None else count_tokens(test_units, train_units),
            tokens_per_word=tokens / words,
            frequent_share=count_frequent(train_units, FREQUENT) / len(train_units),
        )

    candidates = [*_baselines(model, train, shortlist), *starmap(_bpe_candidate, bpe)]
    return map_in_order(row_of, candidates, job.workers)


def recommend(rows: Sequence[Row]) -> Row | None:
    """The BPE row with the most merges whose types are still frequent enough to learn."""
    enough = [r for r in rows if r.merges is not None and r.frequent_share >= RECOMMENDED_SHARE]
    return max(enough, key=lambda row: row.merges or 0, default=None)
