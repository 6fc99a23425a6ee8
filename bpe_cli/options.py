"""From options to a Model. Every command and API call comes this way, so all refuse alike."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple

from bpe_cli.errors import BpeError, OptionError, quoted
from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.kernels.units.table import Kind
from bpe_cli.model.glossary import Glossary
from bpe_cli.model.model import Model
from bpe_cli.model.parts import DEFAULT_SEPARATOR, SPACE_MARK, Marking
from bpe_cli.model.schemes import DEFAULT, preset
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Source
lazy from bpe_cli.formats.dictionaries.reader import read_dictionary, with_dictionary
lazy from bpe_cli.formats.dictionaries.writer import unreadable_units
lazy from bpe_cli.formats.models import read_model
lazy from bpe_cli.formats.terms import read_terms
lazy from bpe_cli.formats.vocabulary import read_units
lazy from bpe_cli.kernels.count.counts import any_ends_in, table_of, words_of
lazy from bpe_cli.pipeline.glossaries import check_glossary
lazy from bpe_cli.pipeline.segmentation import Segmentation
lazy from bpe_cli.pipeline.words import WordFinder

TOOLKIT_NAMES = ["fairseq", "marian", "sockeye", "joeynmt", "opennmt", "eole"]
TOOLKIT_NAMES += ["eole-src", "eole-tgt"]


class ModelOptions(NamedTuple):
    """They are named like the options of `bpe apply`. A `Source` is a path, a file or its lines."""

    codes: Source | Model | None = None  # None for no merges
    merges: int = -1
    scheme: str | None = None
    pattern: str | None = None
    split_digits: bool = False
    separator: str = DEFAULT_SEPARATOR
    vocabulary: Source | Set[str] | None = None  # a set holds the units themselves
    vocabulary_threshold: int | None = None
    glossaries: Sequence[str] = ()
    glossary_file: Sequence[Source] = ()
    tabs_in_words: bool = False
    ids: Source | Mapping[str, int] | Literal[True] | None = None  # True for the model's own
    toolkit: str | None = None
    allow_special: bool = False


def given_options(options: Any) -> set[str]:
    """Name the fields of a NamedTuple that are not at their defaults."""
    return {
        name
        for name, default in options._field_defaults.items()
        if getattr(options, name) not in (default, [])
    }


def refuse_unsupported(model: Model, given: set[str]) -> None:
    """Refuse the options, of applying or of learning, that mean nothing for the model's parts."""
    refused = set()
    if not model.alphabet.ends_words:
        refused |= {"glossaries", "glossary_file", "separator", "tabs_in_words", "transliterate"}
    if model.splitter.keeps_spaces:
        refused |= {"dict_input"}
    else:
        refused |= {"allow_special"}
    if model.alphabet.bytewise:
        refused |= {"vocabulary"}
    elif not model.alphabet.ends_words:
        refused |= {"total_symbols"}
    for option in sorted(given & refused):
        has_terms = option.startswith("glossar") and model.alphabet.marking is Marking.WORD_START
        hint = "; its terms are stored when it is learned, from" if has_terms else ""
        problem = f"does not go with the {model.scheme} scheme{hint}"
        raise OptionError(option, problem, "glossary_file" if has_terms else "")


def load_model(options: ModelOptions, files: FileSet, reporter: Reporter) -> Model:
    return load_models([options.codes], options, files, reporter)[0]


def load_models(
    sources: Sequence[Source | Model | None],
    options: ModelOptions,
    files: FileSet,
    reporter: Reporter,
) -> list[Model]:
    """Load each of these codes, all with the other options. Each file is read once."""
    if not Scanner().is_within_word(options.separator):
        raise OptionError("separator", "holds whitespace, so the text could not be decoded")
    if options.separator.isdecimal():  # `-s` is a number of merges in `learn`
        reporter.warn(f"the separator is {options.separator}; for a number of merges, give -m")
    if options.toolkit not in (None, *TOOLKIT_NAMES):
        raise OptionError("toolkit", f"must be one of {', '.join(TOOLKIT_NAMES)}")
    models = [load_codes(source, options, files, reporter) for source in sources]
    for model in models:
        refuse_unsupported(model, given_options(options))
    glossary = load_glossary(options, files, reporter)
    vocabulary = _load_vocabulary(options, files, reporter)
    models = [_configured(model, options, glossary, vocabulary) for model in models]
    return [_with_ids(model, options, files, reporter) for model in models]


def load_codes(
    source: Source | Model | None, options: ModelOptions, files: FileSet, reporter: Reporter
) -> Model:
    """Read the model, as far as the options for its scheme and size decide it."""
    if options.merges < -1:
        raise OptionError("merges", "must be -1, for all, or more")
    if isinstance(source, Model):
        return source.first(options.merges)
    named = None
    if options.scheme is not None:
        named = preset(options.scheme, options.pattern, options.split_digits)
        if options.pattern is not None:
            WordFinder.of(named)  # to refuse a bad pattern now, since an export never compiles it
    elif needing := given_options(options) & {"pattern", "split_digits"}:
        raise OptionError(min(needing), "needs", "scheme")
    if source is None:
        if needing := given_options(options) & {"ids", "merges", "vocabulary"}:
            raise OptionError(min(needing), "needs", "codes")
        return named or DEFAULT
    return read_model(source, named, files, reporter).first(options.merges)


def _configured(
    model: Model, options: ModelOptions, glossary: Glossary, vocabulary: WordTable | None
) -> Model:
    model = model._replace(vocabulary=vocabulary, allow_special=options.allow_special)
    if model.alphabet.ends_words:
        tabs_in_words = options.tabs_in_words or model.splitter.tabs_in_words
        model = model._replace(
            notation=model.notation._replace(separator=options.separator),
            splitter=model.splitter._replace(tabs_in_words=tabs_in_words),
            given_glossary=glossary,
        )
    if options.toolkit is not None and model.alphabet.byte_fallback:
        model = model._replace(avoided=unreadable_units(model, options.toolkit))
    elif options.toolkit is not None and options.ids in (None, True):
        raise OptionError("toolkit", "needs a model with byte fallback, or a dictionary in", "ids")
    _refuse_words(model)
    return model


def _with_ids(model: Model, options: ModelOptions, files: FileSet, reporter: Reporter) -> Model:
    if options.ids is True and not model.has_ids:
        raise OptionError(
            "ids", f"needs a dictionary, since codes of the {model.scheme} scheme hold no ids"
        )
    if options.ids is not None and options.ids is not True:
        model = with_dictionary(model, read_dictionary(options.ids, model, options.toolkit, files))
        rows = model.units.rows(Kind.normal) if model.alphabet.byte_fallback else []
        if lacking := sum(number < 0 for _, number, _ in rows):
            reporter.note(f"units of the codes that {model.ids_from} has no id for: {lacking:,}")
    if options.allow_special and not any(token.special for token in model.added_tokens):
        raise OptionError("allow_special", "needs a model or a dictionary with special tokens")
    return model


def load_glossary(options: ModelOptions, files: FileSet, reporter: Reporter) -> Glossary:
    if isinstance(options.glossaries, str):
        raise TypeError("glossaries must be a list of patterns, not one string")
    scanner = Scanner(options.tabs_in_words)
    terms = []
    for source in files.inputs(options.glossary_file):
        if not (found := read_terms(source, scanner)):
            reporter.warn(f"{source.name} has no terms, so it protects nothing")
        terms += found
    glossary = Glossary(tuple(options.glossaries), tuple(terms))
    if glossary.patterns:
        check_glossary(glossary, scanner)
    return glossary


def _load_vocabulary(options: ModelOptions, files: FileSet, reporter: Reporter) -> WordTable | None:
    source, threshold = options.vocabulary, options.vocabulary_threshold
    if source is None:
        if threshold is not None:
            reporter.warn("--vocabulary-threshold does nothing without --vocabulary")
        return None
    if not isinstance(source, Set):
        return read_units([files.input(source)], threshold, is_filter=True)
    if threshold is not None:
        raise OptionError("vocabulary_threshold", "needs counts, and a set of units has none")
    if not Scanner(tabs_in_words=True).is_within_word("".join(source)):
        raise BpeError("the vocabulary holds whitespace, so these are lines and not units")
    if not (vocabulary := table_of(source)):
        raise BpeError("the vocabulary is empty; use None for no filter")
    return vocabulary


def _refuse_words(model: Model) -> None:
    """A vocabulary of whole words, or with another separator, would shred the text."""
    if model.vocabulary is None:
        return
    if not model.alphabet.ends_words:
        if not any(SPACE_MARK in unit for unit in words_of(model.vocabulary)):
            raise BpeError(
                f"no vocabulary entry that is used starts with {SPACE_MARK}. "
                "Was it counted on unsegmented text, or in another scheme?"
            )
        return
    separator = model.notation.separator
    if any_ends_in(model.vocabulary, separator.encode()):
        return
    segmenter = Segmentation.of(model._replace(vocabulary=None)).segmenter()
    for entry in words_of(model.vocabulary):
        if segmenter.segment_text(entry, None) != entry:
            raise BpeError(
                f"no vocabulary entry that is used ends in {quoted(separator)}, and the "
                f"codes would cut {quoted(entry)}. Was it counted on unsegmented text, or with "
                "another separator?"
            )
