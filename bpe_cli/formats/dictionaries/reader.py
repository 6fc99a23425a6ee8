"""Reading a dictionary, and checking it against the codes."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from bpe_cli.errors import BpeError, OptionError, TextError, UsageError, quoted
from bpe_cli.formats.dictionaries.line_formats import eole_list, read_line_dictionary
from bpe_cli.formats.dictionaries.numbering import (
    MASK,
    Numbering,
    by_name,
    checked_ids,
    numbering_of,
    with_ids,
)
from bpe_cli.formats.models import GIT_LFS, SENTENCEPIECE
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.model import Model
from bpe_cli.model.parts import DEFAULT_SEPARATOR, END_OF_WORD, SPACE_MARK
from bpe_cli.pipeline.spelling import written_strings
from bpe_cli.streams.blocks import read_blocks
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Input, Source
lazy from bpe_cli.formats.huggingface import folder, reader, settings

# What people give as a dictionary by mistake, by how the file opens.
OTHER_FILES = {rb"#version: ": "codes", SENTENCEPIECE: "a SentencePiece model"}
OTHER_FILES |= {GIT_LFS: "a Git LFS pointer"}
# A unit can start with a brace or a bracket too, but its count or a line end then follows it.
JSON = r'\s*\{\s*"(?:[^"\\\n]|\\.)*"\s*:(?! *[0-9]+ *\n(?!\s*[,}]))'
JSON += r'|\s*(?:\{\w+: \d+,|\[\s*"[^\n]*",|\{\s*\}\s*$|\[[\d, ]*\]\s*$|\{\s*,\s*$)'
# Marian writes U+007F so. That is not UTF-8, so no text matches the unit, for Marian or for us.
MARIANS_DELETE = b"\xc1\xbf"
SAMPLED_UNITS = 100
FEWEST_TO_JUDGE = 50


class Dictionary(NamedTuple):
    numbering: Numbering
    added: tuple[AddedToken, ...] = ()  # if the file says which tokens to look for in a text
    files: Mapping[str, bytes] = {}  # the tokenizer files of a Hugging Face model, by name
    toolkit_note: str = ""  # if two toolkits would number the file differently


def with_dictionary(model: Model, dictionary: Dictionary) -> Model:
    added = dictionary.added if model.splitter.keeps_spaces else ()
    return with_ids(model, dictionary.numbering, added)._replace(
        toolkit_note=dictionary.toolkit_note
    )


def read_dictionary(
    source: Source | Mapping[str, int],
    model: Model | None,
    toolkit: str | None,
    files: FileSet,
    is_older: bool = False,
) -> Dictionary:
    """Number it as its owner does. An older one is from before the model was continued."""
    opened = None if isinstance(source, Mapping) else files.input(source)
    name = "the ids" if opened is None else opened.name
    text = "" if opened is None else _read_text(opened)
    try:
        if isinstance(source, Mapping):
            ids = {unit: number.__index__() for unit, number in source.items()}
            dictionary = Dictionary(by_name(checked_ids(ids), model))
        elif opened is not None and re.match(JSON, text):
            dictionary = _read_json(text, opened, model, toolkit, files, is_older)
        else:
            numbering, note = read_line_dictionary(text, model, toolkit)
            dictionary = Dictionary(numbering, toolkit_note=note and f"{name} {note}")
        if model is not None:
            _refuse_other_codes(dictionary.numbering, model)
    except TextError as error:
        line = text.count("\n", 0, error.offset) + 1
        hint = "; it was taken for a dictionary, and not for the text" if line == 1 else ""
        raise BpeError(f"{name}, line {line}: {error}{hint}") from None
    except UsageError:
        raise
    except BpeError as error:
        raise BpeError(f"{name}: {error}") from None
    return dictionary._replace(numbering=dictionary.numbering._replace(name=name))


def _read_text(source: Input) -> str:
    parts: list[str] = []
    for block in read_blocks([source], inner_boms=True):
        data = block.text.read()
        for pattern, description in [] if parts else OTHER_FILES.items():
            if re.match(pattern, data):
                raise BpeError(f"{source.name}: this is {description}, and not a dictionary of ids")
        if MARIANS_DELETE in data:
            block.text.load(data.replace(MARIANS_DELETE, b"<DEL>"))
        parts.append(block.decoded())
    text = "".join(parts)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read_json(
    text: str,
    source: Input,
    model: Model | None,
    toolkit: str | None,
    files: FileSet,
    is_older: bool,
) -> Dictionary:
    document = reader.parse_json(text)
    if not isinstance(document, dict):
        document = {}
    if isinstance(document.get("src"), list):
        return Dictionary(eole_list(_side(document, toolkit), model))
    if not isinstance(document.get("model"), dict):
        beside = folder.files_beside(source, folder.VOCABULARY, files)
        added = folder.tokens_beside(checked_ids(document), beside)
        return _with_added_tokens(document, added, model)._replace(files=beside)
    if model is None:
        raise OptionError("keep_ids", "is a tokenizer.json, whose units depend on", "codes")
    beside = folder.files_beside(source, folder.TOKENIZER, files)
    theirs = reader.model_in(document, beside)
    if part := settings.first_difference(theirs, model, is_older):
        raise BpeError(
            f"bpe would not reproduce its {part} with these {model.scheme} codes, so ids would "
            "differ; give it in their place"
        )
    numbering = numbering_of(theirs._replace(notation=model.notation, ids_from=source.name))
    return Dictionary(numbering, theirs.added_tokens, {**beside, folder.TOKENIZER: text.encode()})


def _with_added_tokens(
    ids: dict[str, int], added: list[AddedToken], model: Model | None
) -> Dictionary:
    """Where no file lists a vocab.json's added tokens, its controls are those."""
    numbering = by_name(ids | {token.text: token.id for token in added}, model)
    names = {token.id: token.text for token in added if token.special}
    controls = {**numbering.control_names, **names}
    ids = {unit: number for unit, number in numbering.ids.items() if number not in names}
    # RoBERTa has GPT-2's <|endoftext|> among its tokens, but never looks for it.
    added += [
        AddedToken(name, number, special=True)
        for number, name in controls.items()
        if number not in names and (number in numbering.controls or name == MASK)
    ]
    return Dictionary(numbering._replace(ids=ids, control_names=controls), tuple(added))


def _side(checkpoint: dict[str, Any], toolkit: str | None) -> list[str]:
    """An eole checkpoint has a list of units for the source, and another for the target."""
    sides = {"eole-src": checkpoint["src"], "eole-tgt": checkpoint.get("tgt", checkpoint["src"])}
    if toolkit not in sides and sides["eole-src"] != sides["eole-tgt"]:
        raise BpeError(
            "this eole checkpoint numbers its source and its target differently; "
            "give --toolkit eole-src or eole-tgt"
        )
    units = sides.get(toolkit or "", sides["eole-src"])
    if not (isinstance(units, list) and set(map(type, units)) == {str}):
        raise BpeError("expected a list of units for each side, as an eole checkpoint has")
    return units


def _refuse_other_codes(numbering: Numbering, model: Model) -> None:
    """Either may hold far more than the other, such as more languages or more merges. But the
    smaller one must be largely within the larger."""
    ours = written_strings(model).listed()
    sample = [unit.decode() for unit in ours[:: 1 + len(ours) // SAMPLED_UNITS]]
    sample = _longer(sample, model)
    if len(sample) >= FEWEST_TO_JUDGE and 2 * len(numbering.ids.keys() & sample) >= len(sample):
        return
    theirs, made = _longer(numbering.ids, model), _longer(map(bytes.decode, ours), model)
    shared = len(set(theirs).intersection(made))
    if shared and 2 * shared >= min(len(theirs), len(made)) and shared >= min(len(theirs), 5):
        return
    _refuse_other_notation(numbering, model)
    smaller = min(len(theirs), model.units.merge_count)
    can_tell = model.has_all_units or model.notation.separator
    if can_tell and smaller >= FEWEST_TO_JUDGE and 3 * shared < smaller:
        raise BpeError(
            f"the codes make only {shared:,} of its {len(theirs):,} longer units; "
            f"is it for other codes?{_advice(model)}"
        )


def _longer(units: Any, model: Model) -> list[str]:
    """Characters, bytes and controls need no merge, so they say nothing about the codes."""
    separator = model.notation.separator
    return [u for u in units if len(u.removesuffix(separator)) > 1 and u[0] + u[-1] != "<>"]


def _refuse_other_notation(numbering: Numbering, model: Model) -> None:
    """Name the cause of a misfit, if the marks on the units show it."""
    units = "\n".join(["", *numbering.ids, ""])
    own = model.boundary_mark
    counts = {own: units.count(own + "\n" if model.alphabet.ends_words else "\n" + own)}
    others = {mark: units.count("\n" + mark) for mark in (SPACE_MARK, "Ġ")}
    others |= {mark: units.count(mark + "\n") for mark in (DEFAULT_SEPARATOR, END_OF_WORD)}
    counts |= {mark: count for mark, count in others.items() if mark != own}
    usual = max(counts, key=counts.__getitem__)
    if usual == END_OF_WORD:
        raise BpeError(
            f"it spells units as merges do, such as `low{END_OF_WORD}`, and so does not say how "
            "its model splits text; give that model's tokenizer.json"
        )
    if model.alphabet.bytewise and 2 * sum(map(str.isdecimal, numbering.ids)) > len(numbering.ids):
        raise BpeError(
            "its units are numbers, as in the dict.txt of fairseq's RoBERTa and BART, which "
            "renumbers GPT-2's ids; give the model's vocab.json or tokenizer.json"
        )
    if usual != own:
        found = f"its units are marked with {quoted(usual)}"
    elif not counts[own] and len(numbering.ids) >= FEWEST_TO_JUDGE:
        found = "its units are not marked"
    else:
        return
    raise BpeError(
        f"{found}, but these {model.scheme} codes write {quoted(own)}; "
        f"is it for another scheme or separator?{_advice(model)}"
    )


def _advice(model: Model) -> str:
    """The merges of a byte-level model of DNA or proteins look like any others."""
    is_unmarked = (
        model.alphabet.ends_words and END_OF_WORD.encode() not in model.units.merge_lines()
    )
    return " If they are byte-level merges, give --scheme gpt2." if is_unmarked else ""
