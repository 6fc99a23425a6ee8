"""Writing a tokenizer.json, alone or in a folder for transformers."""

import itertools
import json
import re
import string
from collections.abc import Mapping, Sequence
from typing import NoReturn

from bpe_cli.errors import BpeError, OptionError, quoted
from bpe_cli.formats.dictionaries.numbering import (
    MASK,
    Numbering,
    numbering_for_export,
    numbering_of,
    placeholder,
    units_of,
    with_ids,
)
from bpe_cli.formats.dictionaries.reader import Dictionary
from bpe_cli.formats.huggingface import folder
from bpe_cli.formats.huggingface.reader import parse_json
from bpe_cli.formats.huggingface.settings import BEFORE_BRACKET, Json, settings_of
from bpe_cli.formats.merges import Merge, merges_that_fire, refuse_glossary, refuse_idle_merges
from bpe_cli.kernels.units.table import Kind
from bpe_cli.model.model import Model
from bpe_cli.model.parts import (
    CONTROLS,
    DEFAULT_SEPARATOR,
    END,
    END_OF_WORD,
    PADDING,
    UNKNOWN,
    Controls,
    Marking,
)

LONGEST_TIED_RUN = 64
TOKEN_SETTINGS = dict(
    zip(CONTROLS, ["pad_token", "unk_token", "bos_token", "eos_token"], strict=True)
)


def huggingface_tokenizer(
    model: Model, alphabet: Sequence[str] = (), kept: Dictionary | None = None
) -> bytes:
    """Codes without ids get some for the characters of the merges and of the `alphabet`."""
    model, files = _numbered(model, alphabet, kept, [])
    return _json(tokenizer_document(model, files))


def transformers_folder(
    model: Model, alphabet: Sequence[str] = (), kept: Dictionary | None = None
) -> dict[str, bytes]:
    """Return the files that AutoTokenizer reads, by name."""
    # A model that was trained without padding pads with its end token, and so needs no new id.
    controls = kept.numbering.controls if kept else model.controls
    needed = [END] if controls.end is not None else [UNKNOWN, END, PADDING]
    model, files = _numbered(model, alphabet, kept, needed)
    document = tokenizer_document(model, files)
    tokens = {number: token for token, number in document["model"]["vocab"].items()}
    tokens |= {token.id: token.text for token in model.added_tokens}
    roles = numbering_of(model).roles()
    roles.setdefault(PADDING, roles[END])
    if model.alphabet.bytewise:  # which needs none, but transformers names one for GPT-2 too
        unknown = model.units.id_of(UNKNOWN, reserved=True)
        roles.setdefault(UNKNOWN, roles[END] if unknown is None else unknown)
    named = {TOKEN_SETTINGS[control]: tokens[number] for control, number in roles.items()}
    if model.units.id_of(MASK, reserved=True) is not None:
        named["mask_token"] = MASK
    if (document["post_processor"] or {}).get("type") == "RobertaProcessing":
        named |= {f"{role}_token": document["post_processor"][role][0] for role in ("cls", "sep")}

    configuration = {"tokenizer_class": "PreTrainedTokenizerFast", **named}
    is_new = not (model.added_tokens and (kept or model.origin))
    if is_new:  # then `</s>` in a text stays text, and each text ends with one
        configuration["split_special_tokens"] = True
        if not model.alphabet.bytewise and document["post_processor"] is None:
            document["post_processor"] = _ending_with(tokens[roles[END]], roles[END])
    configuration |= {"clean_up_tokenization_spaces": False}
    configuration |= {"model_input_names": ["input_ids", "attention_mask"]}
    configuration |= folder.named_tokens(files)
    configuration |= {
        setting: value
        for setting, value in folder.parsed(files, folder.CONFIGURATION).items()
        if value is not None or setting not in named
    }
    # With this, transformers ignores the older files of a checkpoint that is in the same folder.
    configuration["added_tokens_decoder"] = folder.tokens_by_id(model.added_tokens)
    kept_files = {name: files[name] for name in folder.SETTINGS_FILES if name in files}
    new_files = {folder.TOKENIZER: _json(document), folder.CONFIGURATION: _json(configuration, 2)}
    return new_files | kept_files | new_files


def _json(document: Json, indent: int | None = None) -> bytes:
    return json.dumps(document, ensure_ascii=False, indent=indent).encode() + b"\n"


def _ending_with(token: str, number: int) -> Json:
    first, second = ({"Sequence": {"id": text, "type_id": 0}} for text in "AB")
    end = {"SpecialToken": {"id": token, "type_id": 0}}
    return {
        "type": "TemplateProcessing",
        "single": [first, end],
        "pair": [first, end, second, end],
        "special_tokens": {token: {"id": token, "ids": [number], "tokens": [token]}},
    }


def _numbered(
    model: Model, alphabet: Sequence[str], kept: Dictionary | None, controls: list[str]
) -> tuple[Model, Mapping[str, bytes]]:
    """Give every unit and these controls an id. Also return the files whose settings stay."""
    if model.has_all_units and alphabet:
        raise OptionError(
            "alphabet_from", f"does not go with {model.scheme} codes, which have every byte"
        )
    if model.origin is not None and kept is None:
        files = dict(model.origin.files)
        if model.origin.format == "huggingface":
            files[folder.TOKENIZER] = model.origin.content
        if controls and set(controls) - numbering_of(model).roles().keys():
            raise BpeError(f"{model.ids_from} names no end token, which transformers needs")
        return model, files
    old = kept.numbering if kept else None
    if model.has_ids:
        numbering = numbering_for_export(model, old)
    else:
        if old is None and model.alphabet.ends_words:  # no unit is ever seen with its separator
            model = model._replace(notation=model.notation._replace(separator=DEFAULT_SEPARATOR))
            old = Numbering({}, Controls(unknown=0), {0: UNKNOWN})
        units = units_of(model, "".join(alphabet))
        if kept and UNKNOWN in units and (unknown := kept.numbering.controls.unknown) is not None:
            # A toolkit takes the word `<unk>` for unknown, and has no other id for it.
            old = kept.numbering._replace(ids={UNKNOWN: unknown, **kept.numbering.ids})
        numbering = (old or Numbering({})).extended(units)
    numbering = numbering.having(controls if model.alphabet.bytewise else [UNKNOWN, *controls])
    added = (
        kept.added if kept and (model.alphabet.bytewise or folder.TOKENIZER in kept.files) else ()
    )
    return with_ids(model, numbering, added), kept.files if kept else {}


def tokenizer_document(model: Model, files: Mapping[str, bytes]) -> Json:
    original: Json = parse_json(files.get(folder.TOKENIZER, b"{}"))
    if model.origin is not None and original:  # only its units and merges can have changed
        document, merges = original, model.units.merge_pairs()
        if not (model.merging.whole_pieces or model.glossary.terms):
            document["model"].pop("ignore_merges", None)
    else:
        merges, settings = _expressible_merges(model), settings_of(model)
        post_processor = original.get("post_processor")  # RoBERTa's adds <s> and </s>
        document = {
            "version": "1.0",
            "added_tokens": [],
            "truncation": None,
            "padding": None,
            "normalizer": settings["normalizer"],
            "post_processor": post_processor if original.get("version") != "2.0" else None,
        } | settings
        if post_processor and document["post_processor"] is None:
            document["post_processor"] = _older_template(post_processor, model)
    tokens = _tokens(model)
    bpe = document["model"]
    if model.controls.unknown is not None and not model.alphabet.bytewise:
        bpe["unk_token"] = tokens[model.controls.unknown]
    added = model.added_tokens
    if "vocab" in bpe:  # those that came after it stay there, or "\n" could be taken for "Ċ"
        added = tuple(sorted(added, key=lambda token: token.id))
        beyond = {token.text for token in added if not model.units.index(token.text)}
        beyond -= bpe["vocab"].keys()
        while tokens and tokens[-1] in beyond:
            tokens.pop()
    document["added_tokens"] = list(map(folder.token_entry, added))
    document["model"] = bpe | {"vocab": dict(zip(tokens, itertools.count())), "merges": merges}
    return document


def _older_template(template: Json, model: Model) -> Json:
    """Layout 2.0 has only ids in a post-processor, where 1.0 names each token."""
    names = numbering_of(model).names()
    specials: Json = {}

    def items(steps: list[Json]) -> list[Json]:
        found = []
        for step in steps:
            type_id = step.get("type_id", 0)
            if "seq" in step:
                found.append({"Sequence": {"id": step["seq"], "type_id": type_id}})
            for number in step.get("ids", []):
                name = names[number]
                specials[name] = {"id": name, "ids": [number], "tokens": [name]}
                found.append({"SpecialToken": {"id": name, "type_id": type_id}})
        return found

    if template["type"] != "TemplateProcessing":
        return template
    single, pair = items(template["single"]), items(template["pair"])
    return template | {"single": single, "pair": pair, "special_tokens": specials}


def _tokens(model: Model) -> list[str]:
    """Spell each id. Added tokens are listed too, or Hugging Face would renumber them."""
    rows = [row for row in model.units.rows() if row[1] >= 0]
    tokens: dict[int, str] = {}
    foreign, control = Kind.foreign, Kind.control
    for name, number, kind in rows:
        if kind == foreign and _would_be_written(name, model):
            tokens[number] = placeholder(name)
        elif kind != control:
            tokens.setdefault(number, name)
    ids = {token: number for number, token in tokens.items()}
    is_added = {token.text for token in model.added_tokens}
    for name, number, kind in rows:
        if kind == control and number not in tokens:
            while name in ids and name not in is_added:  # the merges make it out of text
                name = f"<{name}>"
            tokens[number], ids[name] = name, number
    return Numbering(ids, name=model.ids_from or "").names()


def _would_be_written(token: str, model: Model) -> bool:
    """Whether Hugging Face would find in some text a token that the codes do not have."""
    is_cut = re.fullmatch(f"<.*{BEFORE_BRACKET}>", token)
    return not model.alphabet.bytewise and (
        len(token) == 1 or bool(model.glossary.terms and not is_cut)
    )


def _expressible_merges(model: Model) -> list[Merge]:
    refuse_glossary(model, "Hugging Face")
    if model.alphabet.marking is Marking.SPACES:
        return _merges_of_pieces(model)
    if model.merging.one_at_a_time:  # as Hugging Face does
        return model.units.merge_pairs()
    merges, terms = merges_that_fire(model), model.glossary.terms
    if terms:  # it then takes any piece whole that has an id
        refuse_idle_merges(model, merges, "Hugging Face, with terms,")
    used: set[str] = set()
    for left, right in merges:
        if problem := _problem(left, right, used, model.alphabet.ends_words, bool(terms)):
            raise BpeError(f"Hugging Face cannot express {quoted(f'{left} {right}')}: {problem}")
        used |= {left, right}
    return merges


def _merges_of_pieces(model: Model) -> list[Merge]:
    """Put a SentencePiece model's merges in one order, where it has scores that can be equal."""

    def refuse(what: str, name: str, why: str) -> NoReturn:
        raise BpeError(f"Hugging Face cannot express the {what} {quoted(name)}: {why}")

    units, has_terms = model.units, bool(model.glossary.terms)
    kinds = {name: kind for name, number, kind in units.rows() if number >= 0}
    ranked = list(zip(units.merge_ranks(), units.merge_pairs(), strict=True))
    while ranked and kinds["".join(ranked[-1][1])] == Kind.unused:  # it would be undone at once
        ranked.pop()
    merges: list[Merge] = []
    for _, group in itertools.groupby(ranked, key=lambda merge: merge[0]):
        tied = sorted((pair for _, pair in group), key=lambda pair: -len("".join(pair)))
        if tied[1:] and not _leftmost_is_first(tied):
            refuse("piece", "".join(tied[0]), "another has the same score")
        merges += tied
    for left, right in merges:
        for name in (left + right, left, right):
            if kinds.get(name) != Kind.normal:
                refuse("piece", left + right, f"it needs {quoted(name)}, which is no normal piece")
        if problem := _problem(left, right, set(), False, has_terms):
            refuse("piece", left + right, problem)
    made = {left + right for left, right in merges}
    for name, kind in kinds.items():
        if kind == Kind.foreign and " " in name:
            refuse("user-defined symbol", name, "it has a space")
        if name[1:] and kind in (Kind.control, Kind.unused, Kind.normal):
            is_written = name not in made and _would_be_written(name, model)
        else:
            is_written = kind == Kind.control
        if is_written:
            refuse("piece", name, "it would write it for plain text")
    known = all(map(units.index, string.ascii_letters + string.digits)) or units.index(">")
    if has_terms and not (known or model.alphabet.byte_fallback):
        refuse("unknown character", ">", "with terms, it must cut before it")
    return merges


def _leftmost_is_first(tied: list[Merge]) -> bool:
    """Whether these only join runs of one character, as in Llama 2, and this order suits them."""
    longest = "".join(tied[0])
    if len(set("".join(itertools.chain(*tied)))) > 1 or len(longest) > LONGEST_TIED_RUN:
        return False
    ranks = {merge: rank for rank, merge in enumerate(tied)}
    for length in range(3 * len(longest)):
        parts = [longest[0]] * length
        while found := [
            (ranks[p], i) for i, p in enumerate(itertools.pairwise(parts)) if p in ranks
        ]:
            if min(found) != found[0]:
                return False
            start = found[0][1]
            parts[start : start + 2] = [parts[start] + parts[start + 1]]
    return True


def _problem(
    left: str, right: str, used: set[str], ends_words: bool, has_terms: bool
) -> str | None:
    if left + right in used:  # it would merge that pair too soon, between two of another
        return "its result is used before this merge makes it"
    if ends_words and (
        END_OF_WORD in left + right.removesuffix(END_OF_WORD)
        or (left + right).endswith(END_OF_WORD) != right.endswith(END_OF_WORD)
    ):
        return f"it would decode the literal {END_OF_WORD} as a space"
    if has_terms and right == ">" and re.fullmatch(BEFORE_BRACKET, left[-1]):
        return "with terms, it must cut there to keep control tokens out of text"
    return None
