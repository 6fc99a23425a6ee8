"""From learning options to a Recipe, for the commands and the API alike."""

from collections.abc import Sequence
from typing import NamedTuple

from bpe_cli.errors import OptionError, UsageError
from bpe_cli.jobs.runner import Text
from bpe_cli.learning.start import load_start, new_specials
from bpe_cli.learning.transliteration import Transliteration, iso_9, read_transliteration
from bpe_cli.model.model import Model
from bpe_cli.model.parts import DEFAULT_SEPARATOR
from bpe_cli.options import given_options
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Source

DEFAULT_SYMBOLS = 10_000
CONFLICTS = [
    ("vocab_size", "symbols"),
    ("vocab_size", "total_symbols"),
    ("continue_from", "total_symbols"),
    ("parity", "temperature"),
]


class LearnOptions(NamedTuple):
    """Named like the options of `bpe learn`."""

    symbols: int | None = None
    total_symbols: bool = False
    vocab_size: int | None = None
    min_frequency: int = 2
    dict_input: bool = False
    scheme: str | None = None
    continue_from: Source | None = None
    temperature: float = 1.0
    transliterate: Source | None = None
    separator: str = DEFAULT_SEPARATOR
    glossaries: Sequence[str] = ()
    glossary_file: Sequence[Source] = ()
    tabs_in_words: bool = False
    columns: Sequence[int] = ()
    field: str | None = None
    whole: bool = False
    split_digits: bool = False
    parity: Sequence[Source] = ()
    pattern: str | None = None
    special: Sequence[str] = ()
    max_length: int | None = None
    normalize: str | None = None


class Recipe(NamedTuple):
    """Everything that decides which codes are learned."""

    text: Text
    start: Model  # the scheme, the glossary, and any merges to continue from
    options: LearnOptions
    transliteration: Transliteration | None
    development: Text  # for parity, an input for each of the text's; or else none
    specials: Sequence[str]  # the special tokens that the model gains


def load_recipe(
    sources: Sequence[Source], options: LearnOptions, files: FileSet, reporter: Reporter
) -> Recipe:
    _check(options, len(sources))
    start = load_start(options, files, reporter)
    transliteration = None
    if options.transliterate == "iso9":
        transliteration = iso_9()
    elif options.transliterate is not None:
        transliteration = read_transliteration(files.input(options.transliterate))
    text = Text.checked(
        files.inputs(sources),
        options.columns,
        options.tabs_in_words,
        options.dict_input,
        options.field,
        options.whole,
    )
    development = text._replace(inputs=files.inputs(options.parity), is_counts=False)
    return Recipe(text, start, options, transliteration, development, new_specials(start, options))


def _check(options: LearnOptions, input_count: int) -> None:
    if not input_count:
        raise UsageError("learning needs at least one input")
    given = given_options(options)
    for option, other in CONFLICTS:
        if {option, other} <= given:
            raise OptionError(option, "does not go with", other)
    if options.symbols is not None and options.symbols < 0:
        raise OptionError("symbols", "must not be negative")
    if options.vocab_size is not None and options.vocab_size < 1:
        raise OptionError("vocab_size", "must be at least 1")
    if options.max_length is not None and options.max_length < 1:
        raise OptionError("max_length", "must be at least 1")
    if not options.temperature > 0:
        raise OptionError("temperature", "must be above 0")
    if "temperature" in given and input_count < 2:
        raise OptionError("temperature", "weighs inputs against each other, so it needs several")
    if options.parity and len(options.parity) != input_count:
        raise OptionError(
            "parity",
            f"needs a development text for each of the {input_count} inputs, "
            f"but has {len(options.parity)}",
        )
