"""Learning codes: count the inputs, weigh them, and merge until the goal is reached."""

from collections.abc import Sequence

from bpe_cli.errors import BpeError, TextError
from bpe_cli.formats.codes import lists_units
from bpe_cli.jobs.counts import count_units, count_words, count_words_and_lines
from bpe_cli.jobs.runner import Job, Text
from bpe_cli.kernels.base.table import WordList
from bpe_cli.kernels.count.counts import count_tokens
from bpe_cli.learning.goals import merge_symbols, merge_to_ids, merge_to_size
from bpe_cli.learning.recipe import DEFAULT_SYMBOLS, Recipe
from bpe_cli.learning.sequence import Development, MergeSequence
from bpe_cli.learning.weights import weigh
from bpe_cli.model.model import Model
from bpe_cli.model.parts import Marking
from bpe_cli.pipeline.segmentation import Segmentation
from bpe_cli.pipeline.words import WordFinder


def learn(recipe: Recipe, job: Job) -> Model:
    are_weighed = recipe.options.temperature != 1 or recipe.options.parity
    texts = recipe.text.each_input() if are_weighed else [recipe.text]
    counts = [_count(text, recipe.start, job) for text in texts]
    sequence = _start(counts, recipe, job)
    if recipe.options.vocab_size is None or lists_units(recipe.start):
        counts.clear()  # not needed again, and the learner can use their memory
    return _reach_goal(sequence, counts, recipe, job)


def learn_jointly(recipe: Recipe, job: Job) -> tuple[Model, Sequence[WordList]]:
    """The codes, and the vocabulary of each input when segmented with them."""
    counts = [_count(text, recipe.start, job) for text in recipe.text.each_input()]
    model = _reach_goal(_start(counts, recipe, job), counts, recipe, job)
    segmentation = Segmentation.of(model)
    vocabularies = []
    for source, words in zip(recipe.text.inputs, counts, strict=True):
        try:
            vocabularies.append(count_units(words, segmentation, job.workers))
        except TextError as error:
            raise BpeError(f"{source.name}: {error}") from None
    return model, vocabularies


def _finder(text: Text, model: Model) -> WordFinder:
    """Unless whitespace is text to the model, a document's line ends only separate words."""
    return WordFinder.of(model, text.documents and model.splitter.keeps_spaces)


def _count(text: Text, model: Model, job: Job) -> WordList:
    words = count_words(text, _finder(text, model), job, model.unexpected_mark)
    if not words:
        raise BpeError(
            f"{text.name}: there are no words to learn from; did an earlier command fail?"
        )
    return words


def _start(counts: Sequence[WordList], recipe: Recipe, job: Job) -> MergeSequence:
    splitting = Segmentation.into_pieces(recipe.start)

    def pieces_of(words: WordList) -> WordList:
        if not splitting.before:
            return words
        return count_units(words, splitting, job.workers, skip_protected=True)

    if not recipe.options.parity:
        words, occurrence = weigh(counts, recipe.options.temperature)
        return MergeSequence([pieces_of(words)], occurrence, recipe, job.workers)
    merging = Segmentation.of(recipe.start)
    developments = [
        Development(pieces_of(words), count_tokens(count_units(words, merging, job.workers)))
        for words in _count_parallel(recipe.development, recipe.start, job)
    ]
    return MergeSequence(list(map(pieces_of, counts)), 1, recipe, job.workers, developments)


def _count_parallel(texts: Text, model: Model, job: Job) -> list[WordList]:
    counts, lengths = [], []
    for text in texts.each_input():
        (words,), lines = count_words_and_lines(text, [_finder(text, model)], job)
        if not words:
            raise BpeError(f"{text.name}: the development text has no words")
        counts.append(words)
        lengths.append(lines)
        if lines != lengths[0]:
            raise BpeError(
                f"{text.name} has {lines:,} lines and {texts.inputs[0].name} has {lengths[0]:,}, "
                "but development texts must be translations of each other, line by line"
            )
    return counts


def _reach_goal(
    sequence: MergeSequence, counts: Sequence[WordList], recipe: Recipe, job: Job
) -> Model:
    options, model = recipe.options, recipe.start
    if options.vocab_size is None:
        symbols = DEFAULT_SYMBOLS if options.symbols is None else options.symbols
        return merge_symbols(sequence, symbols, options.total_symbols, job.reporter)
    if lists_units(model):
        return merge_to_ids(sequence, options.vocab_size, len(model.units), job.reporter)
    words, _ = weigh(counts)

    def units_of(learned: Model) -> int:
        return len(count_units(words, Segmentation.of(learned), job.workers))

    # A symbol can be two units, `ab@@` and `ab`, and a merge can have two spellings.
    slope = 2 if model.alphabet.marking is Marking.END_ALONE or any(model.glossary) else 1
    slope *= 2 if recipe.transliteration else 1
    return merge_to_size(sequence, options.vocab_size, units_of, slope, job.reporter)
