"""The parts of a model as tokenizer.json spells them, both ways. The units are not among them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from bpe_cli.errors import BpeError, quoted
from bpe_cli.model import patterns
from bpe_cli.model.model import Model
from bpe_cli.model.normalizers import (
    SentencePieceRules,
    Spaces,
    Step,
    UnicodeForm,
    writes_space_for_mark,
)
from bpe_cli.model.parts import (
    DEFAULT_SEPARATOR,
    END_OF_WORD,
    SPACE_MARK,
    Alphabet,
    Marking,
    Merging,
    Notation,
    Splitter,
)
from bpe_cli.model.patterns import Split
lazy from bpe_cli.formats.huggingface import rules
lazy from bpe_cli.formats.merges import merges_that_fire

Json = dict[str, Any]

SYNTAXES = {"oniguruma": "onig", "fancy_regex": "tiktoken"}
GPT2_SPLIT = Split(patterns.GPT2, keeps_gaps=False)
WORD_GAPS = {r"[ \t\r\n]+": False, r"[ \r\n]+": True}  # and whether tabs are then in words
# These leave one space between words, since tokenizers 1.0 takes no Split before a Metaspace. One
# may stay at the start, where it becomes the first word's mark.
ONE_SPACE, NO_LAST_SPACE = (r"[ \t\r\n]{2,}|[\t\r\n]", " "), (r" \z", "")
NO_OUTER_SPACES = (r"\A | \z", "")
# Text is never merged from an ASCII letter or digit into a `>`, so a cut there changes nothing.
BEFORE_BRACKET = "[0-9A-Za-z]"


class Settings(NamedTuple):
    model: Model  # without units
    terms: tuple[str, ...] = ()
    cuts_at_marks: bool = False


def settings_of(model: Model) -> Json:
    """Write the model's normalizer, pre_tokenizer and decoder, and the options of its BPE."""
    forms: list[Json] = [
        {"type": step.name.upper()} for step in model.normalizer if type(step) is UnicodeForm
    ]
    options: Json = {"ignore_merges": True} if model.merging.whole_pieces else {}
    marking = model.alphabet.marking
    if marking is Marking.BYTES:
        return _settings(forms, _byte_level_steps(model), _byte_level(True), options)
    if marking is Marking.END_GLUED:
        gaps = next(key for key, tabs in WORD_GAPS.items() if tabs == model.splitter.tabs_in_words)
        decoder = {"type": "BPEDecoder", "suffix": END_OF_WORD}
        return _settings(
            [], [_split(gaps, "Removed")], decoder, {"end_of_word_suffix": END_OF_WORD}
        )
    if marking is Marking.END_ALONE:
        raise BpeError("Hugging Face cannot express the paper's scheme, where </w> stands alone")
    steps: list[Json] = []
    options = {"byte_fallback": model.alphabet.byte_fallback}
    if marking is Marking.WORD_START:
        # With "first", the text after a token that the user adds later gains no space.
        metaspace = {"replacement": SPACE_MARK, "prepend_scheme": "first", "split": True}
        steps.append({"type": "Metaspace", **metaspace})
        forms += [
            {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}
            for pattern, content in (ONE_SPACE, NO_LAST_SPACE)
        ]
    elif model.normalizer and isinstance(model.normalizer[0], SentencePieceRules):
        forms, options["fuse_unk"] = rules.steps_for(model.normalizer[0]), True
    else:
        raise BpeError("Hugging Face cannot express this model with other ids than its own")
    if terms := [term.replace(" ", SPACE_MARK) for term in model.glossary.terms]:
        steps.append(_split(_term_pattern(terms), "Isolated"))
        options["ignore_merges"] = True
    decoders = [
        {"type": "Replace", "pattern": {"String": SPACE_MARK}, "content": " "},
        *[{"type": "ByteFallback"}] * model.alphabet.byte_fallback,
        {"type": "Fuse"},
        *[{"type": "Strip", "content": " ", "start": 1, "stop": 0}] * model.notation.strips_prefix,
    ]
    return _settings(forms, steps, {"type": "Sequence", "decoders": decoders}, options)


def _settings(normalizers: list[Json], steps: list[Json], decoder: Json, options: Json) -> Json:
    def sequence(key: str, parts: list[Json]) -> Json | None:
        return {"type": "Sequence", key: parts} if parts[1:] else parts[0] if parts else None

    return {
        "normalizer": sequence("normalizers", normalizers),
        "pre_tokenizer": sequence("pretokenizers", steps),
        "decoder": decoder,
        "model": {"type": "BPE", **options},
    }


def splits_alike(one: Model, other: Model) -> bool:
    """Whether two byte-level models have the same patterns, once tokenizer.json spells them."""
    are_plain = all(each.alphabet.bytewise and not each.splitter.steps for each in (one, other))
    return are_plain and _byte_level_steps(one) == _byte_level_steps(other)


def _byte_level_steps(model: Model) -> list[Json]:
    if model.splitter.splits == (GPT2_SPLIT,):
        return [_byte_level(True)]
    splits = [_split(patterns.for_tokenizers(each), "Isolated") for each in model.splitter.splits]
    return [*splits, _byte_level(False)]


def _byte_level(use_regex: bool) -> Json:
    return {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": use_regex,
    }


def _split(pattern: str, behavior: str) -> Json:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}


def _term_pattern(terms: Sequence[str]) -> str:
    """`ignore_merges` takes any piece whole that has an id, so `<s>` after a term loses its `>`."""
    longest_first = sorted(terms, key=len, reverse=True)
    term = "|".join(re.sub(r"[\\.+*?()|[\]{}^$]", r"\\\g<0>", term) for term in longest_first)
    return rf"{term}|(?<={BEFORE_BRACKET})>(?={term}|\z)"


def read_settings(document: Json) -> Settings:
    """Read layout 1.0 or 2.0, and refuse by name whatever would give other ids than ours."""
    bpe = document["model"]
    kind = bpe.get("type") or (
        "BPE" if "merges" in bpe else "Unigram" if "unk_id" in bpe else "WordPiece"
    )
    if kind != "BPE":
        raise BpeError(f"its model is {kind}, and bpe runs only BPE")
    for option in ("dropout", "continuing_subword_prefix"):
        if bpe.get(option):
            _refuse(option)
    steps = _flat(document.get("pre_tokenizer"), "pretokenizers")
    rewrites = _flat(document.get("normalizer"), "normalizers")
    normalizer = _read_rules(rewrites, steps) or list(_read_normalizer(rewrites))
    if first := document.get("piece_normalizer"):  # layout 2.0 has this apart from the splits
        steps.insert(0, {"split": False, "prepend_scheme": first.get("prepend")} | first)
    merging = Merging(one_at_a_time=True, whole_pieces=bool(bpe.get("ignore_merges")))
    model = Model("", Splitter(), Alphabet(Marking.BYTES), Notation(), tuple(normalizer))
    model = model._replace(merging=merging)
    if bpe.get("end_of_word_suffix"):
        return Settings(_read_words(model, steps, bpe))
    if bpe.get("byte_level") or any(step["type"] == "ByteLevel" for step in steps):
        return Settings(_read_byte_level(model, steps))
    return _read_marks(model, steps, document)


def _flat(part: Json | None, key: str) -> list[Json]:
    if part and part["type"] == "Sequence":
        return [step for each in part[key] for step in _flat(each, key)]
    return [part] if part else []


def _pattern(step: Json) -> tuple[str, str | None]:
    """Return a step's pattern, and its syntax, which is None for a plain string."""
    ((kind, pattern),) = step["pattern"].items()
    if isinstance(pattern, dict):
        return pattern["pattern"], SYNTAXES[pattern["syntax"]]
    return "" + pattern, "onig" if kind == "Regex" else None


def _read_rules(rewrites: list[Json], steps: list[Json]) -> list[Step]:
    """Recognise the normaliser of a SentencePiece model that we converted."""

    def gist(step: Json) -> tuple[object, ...]:
        pattern = _pattern(step)[0] if step["type"] == "Replace" else step.get("prepend")
        return step["type"], pattern, step.get("content")

    found = list(map(gist, rewrites))
    patterns_in = [_pattern(step)[1] for step in rewrites if step["type"] == "Replace"]
    if not any(patterns_in) or found[-1] != ("Replace", " ", SPACE_MARK):
        return []
    terms = _terms_in(_pattern(steps[0])[0]) if steps and steps[0]["type"] == "Split" else ()
    for settings, written in rules.candidates(rewrites, terms):
        if list(map(gist, written)) == found:
            return [settings]
    return []


def _read_normalizer(steps: list[Json]) -> Iterator[Step]:
    def replaces(position: int) -> tuple[str, str] | None:
        step: Json = steps[position] if position < len(steps) else {"type": None}
        return (_pattern(step)[0], step["content"]) if step["type"] == "Replace" else None

    while steps:
        kind, taken = steps[0]["type"], 1
        if kind in ("NFC", "NFKC"):
            yield UnicodeForm(kind.lower())
        elif replaces(0) == (" ", SPACE_MARK):
            yield Spaces(marks=True)
        elif steps[0].get("prepend") == SPACE_MARK and replaces(1) == (" ", SPACE_MARK):
            yield Spaces("always", marks=True)
            taken = 2
        elif replaces(0) == ONE_SPACE and replaces(1) in (NO_LAST_SPACE, NO_OUTER_SPACES):
            yield Spaces(collapse=True)
            taken = 2
        else:
            _refuse(f"normalizer {kind}")
        steps = steps[taken:]


def _read_words(model: Model, steps: list[Json], bpe: Json) -> Model:
    if bpe["end_of_word_suffix"] != END_OF_WORD:
        _refuse("end_of_word_suffix")
    for option in ("byte_fallback", "fuse_unk", "ignore_merges", "byte_level"):
        if bpe.get(option):
            _refuse(f"{option} with an end_of_word_suffix")
    if model.normalizer:
        _refuse("normalizer with an end_of_word_suffix")
    step = steps[0] if len(steps) == 1 else {}
    is_ours = step.get("behavior") == "Removed" and not step.get("invert")
    if not is_ours or _pattern(step)[0] not in WORD_GAPS:
        _refuse("pre_tokenizer with an end_of_word_suffix")
    return model._replace(
        scheme="chars",
        splitter=Splitter(tabs_in_words=WORD_GAPS[_pattern(step)[0]]),
        alphabet=Alphabet(Marking.END_GLUED),
        notation=Notation(DEFAULT_SEPARATOR),
    )


def _read_byte_level(model: Model, steps: list[Json]) -> Model:
    if any(map(writes_space_for_mark, model.normalizer)):
        _refuse(f"normalizer that writes {SPACE_MARK} before ByteLevel")
    splits: list[Split] = []
    prefix: tuple[Step, ...] = ()
    for position, step in enumerate(steps):
        kind = step["type"]
        if kind == "PrefixSpace" or (kind == "ByteLevel" and step.get("add_prefix_space", True)):
            if position:
                _refuse("pre_tokenizer's add_prefix_space after a split")
            prefix = (Spaces("missing"),)
        if kind == "ByteLevel":
            if steps[position + 1 :]:
                _refuse(f"pre_tokenizer {steps[position + 1]['type']} after ByteLevel")
            splits += [GPT2_SPLIT] * bool(step.get("use_regex", True))
        elif kind != "PrefixSpace":
            splits.append(_read_split(step))
    splitter = Splitter(keeps_spaces=True, steps=prefix, splits=tuple(splits))
    return model._replace(scheme="byte-level", splitter=splitter)


def _read_split(step: Json) -> Split:
    if step["type"] == "Digits":
        return patterns.DIGITS if step.get("individual_digits") else patterns.DIGIT_RUNS
    if step["type"] != "Split":
        _refuse(f"pre_tokenizer {step['type']}")
    pattern, syntax = _pattern(step)
    behavior = step.get("behavior", "Isolated")
    if behavior != "Isolated" and not (behavior == "Removed" and step.get("invert")):
        _refuse(f"pre_tokenizer Split with the behavior {behavior}")
    if pattern == patterns.GPT2:  # which leaves no gaps, in either syntax
        return GPT2_SPLIT
    return Split(
        pattern if syntax else re.escape(pattern), behavior == "Isolated", syntax or "onig"
    )


def _read_marks(model: Model, steps: list[Json], document: Json) -> Settings:
    has_marks = any(map(writes_space_for_mark, model.normalizer))
    splitter, cuts_at_marks = Splitter(keeps_spaces=True), False
    terms: tuple[str, ...] = ()
    for position, step in enumerate(steps):
        kind, behavior = step["type"], step.get("behavior")
        pattern = _pattern(step) if kind == "Split" and not step.get("invert") else ("", None)
        if kind == "Metaspace" and position == 0:
            splitter = splitter._replace(steps=(_read_metaspace(step),))
            has_marks, cuts_at_marks = True, step.get("split", True)
        elif has_marks and pattern == (SPACE_MARK, None) and behavior == "MergedWithNext":
            cuts_at_marks = True
        elif has_marks and pattern == (" ", None):
            continue  # no space is left for it to find
        elif has_marks and kind == "Digits":
            splitter = splitter._replace(splits=(*splitter.splits, _read_split(step)))
        elif not (has_marks and behavior == "Isolated" and (terms := _terms_in(pattern[0]))):
            _refuse(f"pre_tokenizer {kind}")
    if not has_marks:
        raise BpeError(
            f"its BPE is not byte-level, and marks words with neither {SPACE_MARK} nor "
            f"{END_OF_WORD}; bpe cannot run its pre_tokenizer"
        )
    bpe, decoders = document["model"], _flat(document.get("decoder"), "decoders")
    strips_prefix = any(
        step.get("start")
        or (step["type"] == "Metaspace" and _read_metaspace(step).prefix != "never")
        for step in decoders
    )
    model = model._replace(
        scheme="sentencepiece",
        splitter=splitter,
        alphabet=Alphabet(
            Marking.SPACES, bool(bpe.get("byte_fallback")), bool(bpe.get("fuse_unk"))
        ),
        notation=Notation(strips_prefix=strips_prefix),
    )
    return Settings(model, terms, cuts_at_marks)


def _read_metaspace(step: Json) -> Spaces:
    if step.get("replacement") != SPACE_MARK:
        _refuse(f"Metaspace with the replacement {quoted(str(step.get('replacement')))}")
    if step.get("whitespace_match", "only_space") != "only_space":
        _refuse("Metaspace's whitespace_match")
    scheme = step.get("prepend_scheme") or (
        "always" if step.get("add_prefix_space", True) else "never"
    )
    return Spaces({"always": "missing", "first": "first", "never": "never"}[scheme], marks=True)


def _terms_in(pattern: str) -> tuple[str, ...]:
    """Return the terms of a pattern that `settings_of` wrote, and none for any other."""
    escaped = re.findall(r"(?:\\.|[^\\|])+", pattern.partition(f"|(?<={BEFORE_BRACKET})>")[0])
    terms = tuple(re.sub(r"\\(.)", r"\1", term) for term in escaped)
    return terms if _term_pattern(terms) == pattern else ()


def _refuse(part: str) -> NoReturn:
    raise BpeError(f"bpe cannot run its {part}, so the ids would differ")


def first_difference(theirs: Model, codes: Model, is_older: bool) -> str | None:
    """Name a part in which a tokenizer.json's model would cut otherwise than the codes do.

    An older one is a model that the codes continue, so it may lack merges and terms.
    """
    if codes.alphabet.marking in (Marking.END_ALONE, Marking.SPACES):
        return "model"
    ours = read_settings(settings_of(codes)).model
    if codes.alphabet.bytewise:
        ours = ours._replace(merging=codes.merging)

    def prefixes(model: Model) -> list[bool]:
        """The prefixes "first" and "missing" differ only after added tokens, so they are equal."""
        return [
            isinstance(step, Spaces) and step.prefix != "never" for step in model.splitter.steps
        ]

    def splitting(model: Model) -> tuple[object, ...]:
        splits = [patterns.for_tokenizers(split) for split in model.splitter.splits]
        return model.alphabet.marking, model.splitter.tabs_in_words, splits, prefixes(model)

    is_same = {
        "normalizer": theirs.normalizer == ours.normalizer,
        "pre_tokenizer": splitting(theirs) == splitting(ours),
        "byte_fallback": theirs.alphabet.byte_fallback == ours.alphabet.byte_fallback,
        "alphabet": not theirs.alphabet.dropped,
        "unk_token": is_older or codes.has_all_units or theirs.controls.unknown is not None,
        "ignore_merges": theirs.merging.whole_pieces == codes.merging.whole_pieces,
        "added tokens": codes.splitter.keeps_spaces or all(t.special for t in theirs.added_tokens),
    }
    if not is_older and all(is_same.values()):
        is_same["terms"] = {*theirs.glossary.terms} == {*codes.glossary.terms} or any(
            codes.given_glossary
        )
        is_same["merges"] = theirs.units.merge_lines() == codes.units.merge_lines() or (
            theirs.units.merge_pairs() == merges_that_fire(codes)
        )
        if codes.has_all_units and not codes.alphabet.bytewise:
            rows = theirs.units.rows()
            is_same["characters"] = all(codes.units.index(row[0]) for row in rows if not row[0][1:])
    return next((part for part, same in is_same.items() if not same), None)
