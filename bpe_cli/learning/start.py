"""The model that learning starts from: a scheme without merges, or a model to continue."""

import os

from bpe_cli.errors import OptionError, quoted
from bpe_cli.formats.codes import fits_codes, lists_units
from bpe_cli.model.model import Model
from bpe_cli.model.normalizers import FORMS, UnicodeForm
from bpe_cli.model.parts import END_OF_TEXT, Marking
from bpe_cli.model.patterns import Split
from bpe_cli.model.schemes import DEFAULT, named_pattern, preset
from bpe_cli.options import (
    ModelOptions,
    given_options,
    load_codes,
    load_glossary,
    load_model,
    refuse_unsupported,
)
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet
lazy from bpe_cli.formats.extension import empty_tokenizer, with_whole_folder
lazy from bpe_cli.learning.entries import with_terms
lazy from bpe_cli.learning.recipe import LearnOptions

MODEL_OPTIONS = {"separator", "glossaries", "glossary_file", "tabs_in_words"}


def load_start(options: LearnOptions, files: FileSet, reporter: Reporter) -> Model:
    is_new = options.continue_from is None
    model = (_new_model if is_new else _continued_model)(options, files, reporter)
    given = given_options(options)
    stores_terms = lists_units(model) and model.origin is None
    refuse_unsupported(model, given - {"glossary_file"} if stores_terms else given)
    _refuse_for_format(model, given, stores_terms)
    if options.split_digits and not (is_new and model.alphabet.bytewise):
        if stores_terms and not (is_new or model.learning.split_digits):
            raise OptionError("split_digits", "cannot be added to codes that were learned without")
        model = model._replace(learning=model.learning._replace(split_digits=True))
    if options.normalize is not None:
        model = _normalizing(model, options.normalize, is_new)

    shared = ModelOptions(model, **{name: getattr(options, name) for name in given & MODEL_OPTIONS})
    if stores_terms:
        return with_terms(model, load_glossary(shared, files, reporter).terms)
    model = load_model(shared, files, reporter)
    return model if model.units else model.with_merges(b"")  # which adds the fixed units


def new_specials(model: Model, options: LearnOptions) -> list[str]:
    """List the special tokens that follow the new units."""
    if isinstance(options.special, str):
        raise TypeError("special must be a list of tokens, not one string")
    is_new = options.continue_from is None and model.origin is not None
    old = {token.text for token in model.added_tokens if token.special}
    tokens = [token for token in options.special or [END_OF_TEXT] * is_new if token not in old]
    for token in tokens:
        if not token or "\0" in token:
            raise OptionError("special", "needs tokens that are not empty, and hold no NUL")
        if model.units.index(token) or model.units.index(token, reserved=True):
            raise OptionError("special", f"names {quoted(token)}, which is another unit already")
    return list(dict.fromkeys(tokens))


def _new_model(options: LearnOptions, files: FileSet, reporter: Reporter) -> Model:
    name = options.scheme or DEFAULT.scheme
    in_pattern = options.split_digits and preset(name).alphabet.bytewise
    splitting = ModelOptions(scheme=name, pattern=options.pattern, split_digits=in_pattern)
    model = load_codes(None, splitting, files, reporter)
    if not model.alphabet.bytewise or (fits_codes(model) and not options.special):
        return model
    return empty_tokenizer(model)


def _continued_model(options: LearnOptions, files: FileSet, reporter: Reporter) -> Model:
    """A byte-level `scheme` says how a rank file or a merges.txt splits text, as in `apply`."""
    source, splitting = options.continue_from, ModelOptions()
    if options.scheme is not None and preset(options.scheme).alphabet.bytewise:
        splitting = ModelOptions(
            scheme=options.scheme, pattern=options.pattern, split_digits=options.split_digits
        )
    model = load_codes(source, splitting, files, reporter)
    if options.scheme not in (None, model.scheme):
        raise OptionError("scheme", f"is not needed: the model has the scheme {model.scheme}")
    if model.origin is None:
        if options.pattern is not None or not fits_codes(model):
            option = min(given_options(options) & {"pattern", "split_digits"}, default="scheme")
            raise OptionError(option, "changes the pattern, which codes cannot hold")
        return model
    origin = model.origin
    if origin.is_folder and isinstance(source, str | os.PathLike):
        model = with_whole_folder(model, source, files)
    elif origin.files:
        reporter.warn(
            f"the result lacks the settings in the files beside {model.ids_from}, such as which "
            "token ends a text; continue from the folder to keep them"
        )
    if options.pattern is not None and options.scheme is None:
        return _with_pattern(model, named_pattern(options.pattern))
    if model.alphabet.marking is Marking.SPACES and origin.format == "huggingface":
        return _with_rules_of_units(model)
    return model


def _with_pattern(model: Model, pattern: str) -> Model:
    if not model.alphabet.bytewise:
        raise OptionError("pattern", f"does not go with the {model.scheme} scheme")
    if model.splitter.steps:
        raise OptionError("pattern", "cannot go with the model's add_prefix_space")
    return model._replace(splitter=model.splitter._replace(splits=(Split(pattern),)))


def _with_rules_of_units(model: Model) -> Model:
    """A tokenizer.json has lost SentencePiece's settings, so digits join if any old ones do."""
    pairs = (f"{number:02}" for number in range(100))
    split_digits = not any(map(model.units.index, pairs))
    return model._replace(
        learning=model.learning._replace(by_script=True, split_digits=split_digits)
    )


def _refuse_for_format(model: Model, given: set[str], stores_terms: bool) -> None:
    if "normalize" in given and not stores_terms:
        raise OptionError("normalize", f"does not go with the {model.scheme} scheme, only with raw")
    refused = set()
    if not model.has_all_units:
        refused |= {"split_digits", "special"} | (set() if model.has_ids else {"max_length"})
    for option in sorted(given & refused):
        raise OptionError(option, f"does not go with the {model.scheme} scheme")
    if model.origin is None and "special" in given:
        problem = f"does not go with {model.scheme} codes, which hold none"
        if stores_terms:
            raise OptionError("special", f"{problem}; keep tags whole with", "glossary_file")
        raise OptionError("special", problem)
    for option in sorted(given & {"glossaries", "glossary_file", "tabs_in_words", "transliterate"}):
        if model.origin is not None:
            raise OptionError(option, f"is something that {model.ids_from} cannot hold")


def _normalizing(model: Model, form: str, is_new: bool) -> Model:
    if form not in FORMS:
        raise OptionError("normalize", f"must be {' or '.join(FORMS)}, not {form!r}")
    if not is_new and model.normalizer != (UnicodeForm(form),):
        raise OptionError("normalize", f"{form} is not what the codes were learned with")
    return model._replace(normalizer=(UnicodeForm(form),))
