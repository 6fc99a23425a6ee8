"""The job of learning codes: count the inputs, weigh them, and merge until it is time to stop."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bpe_cli.codes import Codes
from bpe_cli.counting import count_units, count_words
from bpe_cli.errors import BpeError
from bpe_cli.kernels.counts import add_counts, count_tokens
from bpe_cli.kernels.table import WordTable
from bpe_cli.merging import MergeSequence
from bpe_cli.reading import Job
from bpe_cli.schemes import CHARS, DEFAULT_SEPARATOR, NewCutter
from bpe_cli.segmentation import Segmentation, bpe_segmentation, piece_segmentation
from bpe_cli.streams.inputs import Input
from bpe_cli.streams.workers import interruptibly

if TYPE_CHECKING:
    from bpe_cli.transliteration import Transliteration

MOST_MERGES = 16_000_000  # so that codes in two spellings stay within what a MergeTable holds
MERGES_PER_REPORT = 2000
WEIGHT_ONE = 256  # temperature weights are whole multiples of 1/256, so counts stay exact
INPUT_STRIDE = 1 << 44  # keeps the first-seen offsets of separately counted inputs in order


class Recipe(NamedTuple):
    """Everything that decides which codes are learned."""

    symbols: int = 10_000
    min_frequency: int = 2
    total_symbols: bool = False
    vocab_size: int | None = None  # instead of `symbols`
    known: Codes = Codes(CHARS, b"")  # the scheme, and any merges to continue from
    dict_input: bool = False
    tabs_in_words: bool = False
    separator: str = DEFAULT_SEPARATOR
    glossary: Sequence[NewCutter] = ()
    transliteration: "Transliteration | None" = None
    temperature: float = 1.0

    def segmentation(self, codes: Codes) -> Segmentation:
        return bpe_segmentation(codes, self.separator, self.glossary)


def learn(inputs: Sequence[Input], recipe: Recipe, job: Job) -> Codes:
    groups = [inputs] if recipe.temperature == 1 else [[source] for source in inputs]
    return _learn_from_counts([_count(group, recipe, job) for group in groups], recipe, job)


def learn_jointly(
    inputs: Sequence[Input], recipe: Recipe, job: Job
) -> tuple[Codes, list[WordTable]]:
    """The codes, and the vocabulary of each input when segmented with them."""
    counts = [_count([source], recipe, job) for source in inputs]
    codes = _learn_from_counts(counts, recipe, job)
    segmentation = recipe.segmentation(codes)
    return codes, [count_units(words, segmentation, job.workers) for words in counts]


def _count(inputs: Sequence[Input], recipe: Recipe, job: Job) -> WordTable:
    scheme = recipe.known.scheme
    separator = recipe.separator if scheme.marks_units else ""
    scanner = scheme.scanner(recipe.tabs_in_words)
    words = count_words(inputs, scanner, job, recipe.dict_input, separator)
    if not words:
        names = ", ".join(source.name for source in inputs)
        raise BpeError(f"{names}: there are no words to learn from; did an earlier command fail?")
    return words


def _learn_from_counts(counts: Sequence[WordTable], recipe: Recipe, job: Job) -> Codes:
    words, unit = interruptibly(lambda: _weigh(counts, recipe.temperature))
    splitting = piece_segmentation(recipe.known.scheme, recipe.glossary)
    pieces = count_units(words, splitting, job.workers, False) if splitting.before else words
    respelling = recipe.transliteration.respelling if recipe.transliteration else None
    sequence = MergeSequence(pieces, recipe.known, respelling, recipe.min_frequency * unit)
    if recipe.vocab_size is None:  # free the tables, so that the learner can use their memory
        del counts, pieces
        words = WordTable()

    def codes_of(count: int) -> Codes:
        lines = [line for line, _ in sequence.merges[:count]]
        if recipe.transliteration:
            lines = recipe.transliteration.both_spellings(lines, recipe.known.lines.split(b"\n"))
        return recipe.known._replace(lines=recipe.known.lines + b"\n".join([*lines, b""]))

    def report(start: int, stop: int) -> None:
        merges = sequence.merges[start:stop]
        job.reporter.merged(start, merges if unit == 1 else [(m, n // unit) for m, n in merges])

    if recipe.vocab_size is None:
        return codes_of(_merge_symbols(sequence, recipe, job, report))

    def units_after(count: int) -> int:
        return len(count_units(words, recipe.segmentation(codes_of(count)), job.workers))

    count = _merge_to_size(sequence, recipe.vocab_size, units_after, job)
    report(0, count)
    return codes_of(count)


def _weigh(counts: Sequence[WordTable], temperature: float) -> tuple[WordTable, int]:
    """Add up the inputs' counts. Also return what one occurrence in the largest input weighs."""
    if len(counts) == 1:
        return counts[0], 1
    unit, weights = 1, [1] * len(counts)
    if temperature != 1:
        sizes = [max(count_tokens(words), 1) for words in counts]
        unit = WEIGHT_ONE
        weights = [round(unit * (size / max(sizes)) ** (1 / temperature - 1)) for size in sizes]
    total = WordTable()
    for position, (words, weight) in enumerate(zip(counts, weights, strict=True)):
        add_counts(total, words, min(max(weight, 1), 2**64 - 1), position * INPUT_STRIDE)
    return total, unit


def _merge_symbols(
    sequence: MergeSequence, recipe: Recipe, job: Job, report: Callable[[int, int], None]
) -> int:
    wanted = recipe.symbols
    if recipe.total_symbols:
        characters = sequence.alphabet_size()
        wanted = max(wanted - characters, 0)
        job.reporter.note(f"characters take {characters} symbols, which leaves {wanted} merges")
    done = 0
    with job.reporter.progress("merging", wanted, "merge") as advance:
        while done < wanted:
            if done == MOST_MERGES:
                raise BpeError(f"the codes would have more than the limit of {done:,} merges")
            added = sequence.extend(min(wanted - done, MERGES_PER_REPORT))
            if added == 0:
                break
            report(done, done + added)
            advance(added)
            done += added
    if done < wanted:
        job.reporter.note(
            f"learned {done} of {wanted} merges, since no other pair reaches a frequency of "
            f"{max(recipe.min_frequency, 1)}. The codes are complete and ready to use."
        )
    return done


def _merge_to_size(
    sequence: MergeSequence, size: int, units_after: Callable[[int], int], job: Job
) -> int:
    """A number of merges that gives exactly `size` distinct units.

    Units are counted by really segmenting the words, so this holds for any scheme and options. A
    merge of the default scheme adds at most one unit, so a step of the shortfall is safe. Other
    schemes can overshoot, as can the steps that grow when merges stop adding units: then bisect.
    """
    low = high = 0
    low_units = high_units = units_after(0)
    if low_units > size:
        raise BpeError(
            f"a vocabulary of {size} is too small: before any merge it has {low_units} units"
        )
    with job.reporter.progress("merging", size, "unit") as advance:
        advance(low_units)
        steps = 0
        while high_units < size:
            low, low_units = high, high_units
            step = min(max(size - low_units, 2**steps >> 10), MOST_MERGES - low)
            high += sequence.extend(step)
            if high == low:
                raise BpeError(
                    f"a vocabulary of {size} is out of reach: after {low} merges it has "
                    f"{low_units} units, and no other pair reaches --min-frequency"
                )
            high_units = units_after(high)
            advance(min(high_units, size) - low_units)
            steps += 1
    while high_units != size:
        if high == low + 1:
            raise BpeError(
                f"no number of merges gives a vocabulary of exactly {size}: "
                f"merge {high} takes it from {low_units} to {high_units} units"
            )
        middle = (low + high) // 2
        units = units_after(middle)
        if units < size:
            low, low_units = middle, units
        else:
            high, high_units = middle, units
    return high
