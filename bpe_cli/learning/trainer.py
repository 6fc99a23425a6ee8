"""Learning codes: count the inputs, weigh them, and merge until the goal is reached."""

from collections.abc import Sequence

from bpe_cli.errors import BpeError, TextError
from bpe_cli.jobs.counts import count_units, count_words, count_words_and_lines
from bpe_cli.jobs.runner import Job, Text
from bpe_cli.kernels.base.table import WordList
from bpe_cli.kernels.count.counts import count_characters, count_tokens
from bpe_cli.learning.goals import merge_symbols, merge_to_ids, merge_to_size
from bpe_cli.learning.recipe import DEFAULT_SYMBOLS, Recipe
from bpe_cli.learning.sequence import Development, MergeSequence
from bpe_cli.learning.weights import weigh
from bpe_cli.model import patterns
from bpe_cli.model.model import Model
from bpe_cli.model.parts import EVERY_BYTE, Marking, Origin
from bpe_cli.pipeline.segmentation import Segmentation
from bpe_cli.pipeline.words import SLOW_PATTERN, WordFinder
lazy from bpe_cli.formats.extension import read_origin

SHORT_PIECES = 3  # characters on average; GPT-2's pattern leaves English 4.6, and Hindi 1.5


def learn(recipe: Recipe, job: Job) -> Model | Origin:
    """Return codes, or the files of a published model or of a new tokenizer.json."""
    are_weighed = recipe.options.temperature != 1 or recipe.options.parity
    texts = recipe.text.each_input() if are_weighed else [recipe.text]
    counts = [_count(text, _for_learning(recipe.start), job) for text in texts]
    sequence, advice = _start(counts, recipe, job)
    if recipe.options.vocab_size is None or recipe.start.numbers_units:
        counts.clear()  # not needed again, and the learner can use their memory
    return sequence.result(_reach_goal(sequence, counts, advice, recipe, job))


def learn_jointly(recipe: Recipe, job: Job) -> tuple[Model | Origin, Sequence[WordList]]:
    """Also return the vocabulary of each input when segmented with the result."""
    counts = [_count(text, _for_learning(recipe.start), job) for text in recipe.text.each_input()]
    sequence, advice = _start(counts, recipe, job)
    learned = sequence.result(_reach_goal(sequence, counts, advice, recipe, job))
    segmentation = Segmentation.of(as_model(learned))
    vocabularies = []
    for source, words in zip(recipe.text.inputs, counts, strict=True):
        try:
            vocabularies.append(count_units(words, segmentation, job.workers))
        except TextError as error:
            raise BpeError(f"{source.name}: {error}") from None
    return learned, vocabularies


def as_model(learned: Model | Origin) -> Model:
    if isinstance(learned, Model):
        return learned
    return read_origin(learned)


def _for_learning(model: Model) -> Model:
    """Make the changes that steer the new merges, and that the result must not keep."""
    splitter = model.splitter
    if model.alphabet.bytewise and model.learning.split_digits:
        splitter = splitter._replace(splits=(*splitter.splits, patterns.DIGITS))
    if model.learning.space_ends_word:  # any new unit may gain the space after it
        splitter = splitter._replace(glued=EVERY_BYTE)
    # Each unknown character is about to get an id, so parity counts it as a unit.
    return model._replace(splitter=splitter, alphabet=model.alphabet._replace(fuses_unknowns=False))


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


def _start(counts: Sequence[WordList], recipe: Recipe, job: Job) -> tuple[MergeSequence, str]:
    """Cut the words into pieces for the learner. Also return what to say if the pairs run out."""
    model = _for_learning(recipe.start)
    splitting = Segmentation.into_pieces(model)
    if splitting.words.is_slow:
        job.reporter.note(SLOW_PATTERN)

    def pieces_of(words: WordList) -> WordList:
        if not splitting.before:
            return words
        return count_units(words, splitting, job.workers, skip_protected=True)

    if not recipe.options.parity:
        words, occurrence = weigh(counts, recipe.options.temperature)
        pieces = [pieces_of(words)]
        return MergeSequence(pieces, occurrence, recipe, job.workers), _advice(pieces, model)
    merging = Segmentation.of(model)
    developments = [
        Development(pieces_of(words), count_tokens(count_units(words, merging, job.workers)))
        for words in _count_parallel(recipe.development, model, job)
    ]
    pieces = list(map(pieces_of, counts))
    return MergeSequence(pieces, 1, recipe, job.workers, developments), _advice(pieces, model)


def _advice(pieces: Sequence[WordList], model: Model) -> str:
    """Say what to do when the pairs run out. More text cannot help if its pieces are tiny."""
    ready = "The model is" if model.origin else "The codes are"
    ready += " complete and ready to use."
    if not model.alphabet.bytewise:
        return ready
    length = sum(map(count_characters, pieces)) / max(sum(map(count_tokens, pieces)), 1)
    if length >= SHORT_PIECES:
        return ready
    return (
        "The model's pattern leaves nothing more to merge, because it cuts this text into pieces "
        f"of {length:.1f} characters on average; --pattern o200k replaces it. {ready}"
    )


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
    sequence: MergeSequence, counts: Sequence[WordList], advice: str, recipe: Recipe, job: Job
) -> int | None:
    """Return how many of the sequence's merges or entries to keep, or None for all."""
    options, model = recipe.options, recipe.start
    sequence.prepare()
    if options.vocab_size is None:
        symbols = DEFAULT_SYMBOLS if options.symbols is None else options.symbols
        merge_symbols(sequence, symbols, options.total_symbols, advice, job.reporter)
        return None
    if model.numbers_units:
        fixed = (model.units.id_limit() or len(model.units)) + len(recipe.specials)
        return merge_to_ids(sequence, options.vocab_size, fixed, advice, job.reporter)
    words, _ = weigh(counts)

    def units_of(learned: Model) -> int:
        return len(count_units(words, Segmentation.of(learned), job.workers))

    # A symbol can be two units, `ab@@` and `ab`, and a merge can have two spellings.
    slope = 2 if model.alphabet.marking is Marking.END_ALONE or any(model.glossary) else 1
    slope *= 2 if recipe.transliteration else 1
    return merge_to_size(sequence, options.vocab_size, units_of, slope, job.reporter)
