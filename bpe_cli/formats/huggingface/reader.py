"""Reading a tokenizer.json as a whole model."""

import itertools
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import msgspec

from bpe_cli.errors import BpeError, TextError, quoted
from bpe_cli.formats.dictionaries.numbering import BLANK, CONTROL_NAMES, checked_ids
from bpe_cli.formats.huggingface import folder
from bpe_cli.formats.huggingface.settings import Json, Settings, read_settings
from bpe_cli.kernels.formats.json_tables import Vocab, add_merges
from bpe_cli.kernels.units.table import Kind, UnitTable
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.model import Model
from bpe_cli.model.parts import (
    END,
    END_OF_TEXT,
    EVERY_BYTE,
    PADDING,
    SPACE_MARK,
    START,
    Controls,
    Marking,
    Origin,
    byte_names,
    byte_spelling,
    glued_bytes,
)
from bpe_cli.model.patterns import Split

# The names of a role's token where no file of the model gives it, the likeliest first.
USUAL_NAMES = {
    "pad": (PADDING, BLANK, "<|pad|>", "<|padding|>", "<｜▁pad▁｜>"),
    "bos": (START, "<bos>", "<|begin_of_text|>", "<｜begin▁of▁sentence｜>", END_OF_TEXT),
    "eos": (END, "<eos>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", END_OF_TEXT),
}
IN_UTF8 = [*range(0xC0), *range(0xC2, 0xF5)]  # the bytes that a text can have


def parse_json(content: bytes | str, parse: Callable[[Any], Any] = msgspec.json.decode) -> Any:
    try:
        return parse(content)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        found = re.fullmatch(r"(?:JSON is malformed: )?(.*?)(?: \(byte (\d+)\))?", str(error), re.S)
        assert found is not None
        offset = int(found[2] or len(content))
        if isinstance(content, str):
            offset = len(content.encode()[:offset].decode(errors="ignore"))
        raise TextError(f"this is not valid JSON: {found[1]}", offset) from None


def parse_settings(content: bytes) -> Json:
    """Leave the model's vocab and merges as JSON, which a kernel reads many times as fast."""
    decode, members = msgspec.json.decode, msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
    try:
        outer = members(content)
        inner = members(outer.pop("model"))
        tables = {key: inner.pop(key) for key in ("vocab", "merges") if key in inner}
        model = {key: decode(json) for key, json in inner.items()} | tables
        return {key: decode(json) for key, json in outer.items()} | {"model": model}
    except KeyError, ValueError:  # this finds the fault's place in the whole file
        return dict(decode(content))


def read_tokenizer(content: bytes, files: Mapping[str, bytes]) -> Model:
    """`files` are the others of its folder, which say what its tokens are for."""
    document = parse_json(content, parse_settings)
    if not isinstance(document.get("model"), dict):
        raise BpeError(
            "this JSON has no model, as a tokenizer.json has; a vocab.json is for --ids, with the "
            "model's merges.txt as the codes"
        )
    try:
        return model_in(document, files)._replace(origin=Origin("huggingface", content, files))
    except TextError:  # invalid UTF-8, whose place in the whole file this finds
        parse_json(content)
        raise


def model_in(document: Json, files: Mapping[str, bytes]) -> Model:
    try:
        if (version := document.get("version", "1.0")) not in ("1.0", "2.0"):
            raise BpeError(f"its version is {quoted(str(version))}, and bpe reads 1.0 and 2.0")
        if "vocab" not in document["model"]:
            raise KeyError("vocab")
        return _with_units(read_settings(document), document, files)
    except BpeError:
        raise
    except AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError:
        raise BpeError("it is not laid out as a tokenizer.json is") from None


def _with_units(settings: Settings, document: Json, files: Mapping[str, bytes]) -> Model:
    model, bpe = settings.model, document["model"]
    vocabulary = read_vocab(msgspec.json.encode(bpe["vocab"]))
    added = _added_tokens(document.get("added_tokens") or [], vocabulary)
    if files:
        ids = ChainMap({token.text: token.id for token in added}, cast(Any, vocabulary))
        added += folder.tokens_beside(ids, files, added)
    beyond = {token.text: token.id for token in added if token.text not in vocabulary}
    if beyond and vocabulary.has_any_id(set(checked_ids(beyond).values())):
        checked_ids(vocabulary.as_dict() | beyond)
    units = _merged_units(msgspec.json.encode(bpe.get("merges")), len(vocabulary) + len(added))
    units.add(((term, -1) for term in settings.terms), Kind.term)

    # Text can become whatever stays in the vocabulary.
    controls = {token.text: token.id for token in added if token.special}
    if not model.alphabet.bytewise:  # these are added tokens only if they are to be found in text
        names = [_control_name(name, units) for name in CONTROL_NAMES]
        is_safe = settings.terms or not model.merging.whole_pieces
        controls |= {name: vocabulary[name] for name in names if is_safe and name in vocabulary}
    fallback = byte_names() if model.alphabet.byte_fallback else []
    byte_ids = {name: vocabulary[name] for name in fallback if name in vocabulary}
    unknown = vocabulary.get(bpe.get("unk_token"))
    if unknown is not None:
        controls[bpe["unk_token"]] = unknown
    if not model.alphabet.ends_words:
        _refuse_merged_stand_ins(units, byte_ids or [bpe.get("unk_token") or ""])
    # The owner gives these to plain text too, wherever a character, a merge or a piece spells one.
    is_whole = model.merging.whole_pieces and not settings.terms
    for name in [] if is_whole else [*controls, *byte_ids]:
        if name[1:] and not units.index(name):
            vocabulary.pop(name, None)
    vocabulary.add_to(units)
    for name in units.lacking_ids():
        raise BpeError(f"its merges need the token {quoted(name)}, which its vocab lacks")
    units.add(byte_ids.items(), Kind.byte)
    units.add(((token.text, token.id) for token in added if not token.special), Kind.added)
    units.add(controls.items(), Kind.control)

    known = controls | {token.text: token.id for token in added}
    named = folder.named_tokens(files) | (document.get("role_to_token") or {})
    pad, bos, eos = (_role(role, named, known, units) for role in USUAL_NAMES)
    model = model._replace(
        units=units, added_tokens=tuple(added), controls=Controls(pad, unknown, bos, eos)
    )
    if model.alphabet.marking is Marking.SPACES:
        return _with_marks(model, settings, vocabulary.as_dict())
    return _with_bytes(model, bpe) if model.alphabet.bytewise else _with_words(model)


def read_vocab(json: bytes) -> Vocab:
    try:
        return Vocab(json)
    except ValueError:  # this names the fault, or keeps the last of two equal names
        return Vocab(msgspec.json.encode(checked_ids(msgspec.json.decode(json))))


def _added_tokens(entries: list[Json], vocabulary: Vocab) -> list[AddedToken]:
    """The owner ignores the ids that are written here, and counts on from the size of the vocab."""
    tokens = {token.text: token for token in map(folder.added_token, entries)}
    following = itertools.count(len(vocabulary) + vocabulary.has_empty_name)
    return [
        token._replace(id=vocabulary[text] if text in vocabulary else next(following))
        for text, token in tokens.items()
    ]


def _merged_units(merges: bytes, expected: int) -> UnitTable:
    """The merges come first, since the encoder is quickest if units are in the order of theirs."""
    units = UnitTable(expected)
    add_merges(b"[]" if merges == b"null" else merges, units)
    if units.has_repeated_merges():  # here the last one counts
        latest = dict.fromkeys(reversed(units.merge_pairs()))
        units = UnitTable(expected)
        units.add_merge_pairs(reversed(latest))
    return units


def _refuse_merged_stand_ins(units: UnitTable, stand_ins: Iterable[str]) -> None:
    """The owner puts these in place of unknown characters before it merges, and we do so after."""
    if named := set(filter(units.index, stand_ins)):
        for name in sorted(named.intersection(itertools.chain(*units.merge_pairs()))):
            raise BpeError(f"bpe cannot run its merges that join the token {quoted(name)}")


def _control_name(name: str, units: UnitTable) -> str:
    """Our export calls `<unk>` `<<unk>>` where the merges make `<unk>` out of text."""
    return _control_name(f"<{name}>", units) if units.index(name) else name


def _role(role: str, named: Json, known: Mapping[str, int], units: UnitTable) -> int | None:
    given = named.get(f"{role}_token")
    usual = [each for name in USUAL_NAMES[role] for each in (_control_name(name, units), name)]
    return next((known[name] for name in ([given] if given else usual) if name in known), None)


def _with_bytes(model: Model, bpe: Json) -> Model:
    spelling = byte_spelling()
    lacking = bytes(byte for byte in IN_UTF8 if not model.units.index(spelling[byte]))
    if lacking and (bpe.get("byte_fallback") or (bpe.get("fuse_unk") and bpe.get("unk_token"))):
        raise BpeError("bpe cannot run its byte_fallback or fuse_unk for the bytes that it lacks")
    if model.controls.unknown is not None:
        return model
    return model._replace(alphabet=model.alphabet._replace(dropped=lacking))


def _with_words(model: Model) -> Model:
    for token in model.added_tokens:
        if not token.special:
            raise BpeError(f"bpe cannot run its added token {quoted(token.text)} between words")
    return model._replace(added_tokens=())


def _with_marks(model: Model, settings: Settings, vocabulary: Mapping[str, int]) -> Model:
    units, splitter = model.units, model.splitter
    for byte, name in enumerate(byte_names() if model.alphabet.byte_fallback else []):
        is_needed = byte in IN_UTF8 and not (byte < 0x80 and units.index(chr(byte)))
        if is_needed and not units.index(name, reserved=True):
            raise BpeError(f"bpe cannot run its byte_fallback without the token {name}")
    glued = glued_bytes(vocabulary, SPACE_MARK in vocabulary)
    if settings.terms:  # our export sets `ignore_merges` only to keep those whole
        model = model._replace(merging=model.merging._replace(whole_pieces=False))
    if model.merging.whole_pieces:  # the pieces must then be exactly the owner's
        glued = EVERY_BYTE
    if settings.cuts_at_marks and (
        glued or splitter.splits or any(SPACE_MARK * 2 in name for name in vocabulary)
    ):
        splitter = splitter._replace(splits=(Split(" [^ ]*"), *splitter.splits))
    return model._replace(splitter=splitter._replace(glued=glued))
