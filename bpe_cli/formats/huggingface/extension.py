"""Appending units to a tokenizer.json, and bringing the rest of its folder up to date."""

import itertools
import os
import re
from collections.abc import Sequence

import msgspec

from bpe_cli.errors import BpeError, quoted
from bpe_cli.formats.extension import Additions
from bpe_cli.formats.huggingface import folder
from bpe_cli.formats.huggingface.reader import parse_settings, read_vocab
from bpe_cli.formats.huggingface.settings import Json, settings_of
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.model import Model
from bpe_cli.model.normalizers import UnicodeForm
from bpe_cli.model.parts import Origin, spelled_in_bytes
from bpe_cli.pipeline.segmentation import Segmentation
from bpe_cli.streams.fileset import FileSet
lazy from bpe_cli.formats.huggingface.writer import tokenizer_document, transformers_folder

MODEL_CONFIGURATION = "config.json"  # GPT-2's and RoBERTa's tokenizer class is named only there


def other_files(path: str | os.PathLike[str], files: FileSet) -> dict[str, bytes]:
    names = [folder.VOCABULARY, folder.MERGES, MODEL_CONFIGURATION]
    return folder.read_files(os.fspath(path), names, files)


def write_tokenizer_folder(origin: Origin, path: str, files: FileSet) -> None:
    """A config.json that is there already describes the weights beside it, and so it stays."""
    contents = {**origin.files, folder.TOKENIZER: origin.content}
    if os.path.exists(os.path.join(path, MODEL_CONFIGURATION)):
        contents.pop(MODEL_CONFIGURATION, None)
    files.write_folder(path, contents)


def extended_tokenizer(model: Model, additions: Additions) -> Origin:
    """The old vocab and merges are copied as JSON, since parsing them would be slow."""
    origin = model.origin
    assert origin is not None
    is_own = origin.format == "huggingface"
    document = parse_settings(origin.content) if is_own else tokenizer_document(model, {})
    bpe = document["model"]
    vocabulary, merges = (msgspec.json.encode(bpe.get(table)) for table in ("vocab", "merges"))

    # Hugging Face would renumber an added token that is not in `vocab`, to follow the new units.
    old = read_vocab(vocabulary) if model.added_tokens else ()
    moved = [token for token in model.added_tokens if token.text not in old]
    new = {token.text: token.id for token in moved}
    ids = itertools.count(model.units.id_limit())
    new.update(zip(additions.units, ids, strict=False))
    specials = [AddedToken(text, next(ids), special=True) for text in additions.specials]
    new.update((token.text, token.id) for token in specials)
    _refuse_as_text([*moved, *specials], model)
    vocabulary = _appended(vocabulary, new)
    are_strings = re.match(rb'\[\s*"', merges)
    merges = _appended(
        merges, [*map(" ".join, additions.merges)] if are_strings else additions.merges
    )
    bpe |= {"vocab": msgspec.Raw(vocabulary), "merges": msgspec.Raw(merges)}

    entries = document.get("added_tokens") or []
    listed = {entry["content"] for entry in entries}
    # Without its folder, the file must itself hold the tokens that only the other files had.
    beside = [token for token in model.added_tokens if token.text not in listed]
    added = specials if origin.is_folder else beside + specials
    document["added_tokens"] = entries + list(map(folder.token_entry, added))
    if additions.pattern is not None:
        document["pre_tokenizer"] = _pre_tokenizer(model, additions.pattern, document)
    files = _updated_files(model, additions, specials, vocabulary) if origin.is_folder else {}
    return Origin("huggingface", msgspec.json.encode(document) + b"\n", files, origin.is_folder)


def _refuse_as_text(tokens: Sequence[AddedToken], model: Model) -> None:
    """Some added tokens are plain text at times, which must not then find them in `vocab`."""
    has_form = any(isinstance(step, UnicodeForm) for step in model.normalizer)
    texts = [
        token.text
        for token in tokens
        if token.special or token.single_word or (has_form and not token.normalized)
    ]
    if model.alphabet.bytewise:
        names = zip(texts, spelled_in_bytes(texts), strict=True)
        found = [text for text, name in names if model.units.index(name)]
    else:
        found = [text for text in texts if len(text) == 1]
    if texts and model.merging.whole_pieces:
        splitter = model.splitter._replace(steps=())
        pieces = Segmentation.into_pieces(Model("", splitter, model.alphabet)).segmenter()
        found += [text for text in texts if len(pieces.segment_text(text, None).split()) < 2]
    if found:
        raise BpeError(
            f"a tokenizer.json cannot hold the added token {quoted(found[0])} beside new units, "
            "since plain text would then get its id"
        )


def _appended(table: bytes, more: object) -> bytes:
    """Add members to a JSON object, or items to an array."""
    added = msgspec.json.encode(more)
    if re.fullmatch(rb"null|.\s*.", table):
        return added
    return b"%s,%s" % (table[:-1].rstrip(), added[1:]) if more else table


def _pre_tokenizer(model: Model, pattern: str, document: Json) -> Json:
    if document.get("version") == "2.0":
        regex = {"pattern": pattern, "syntax": "fancy_regex"}
        return {"type": "Split", "pattern": {"Regex": regex}}
    steps: Json = settings_of(model)["pre_tokenizer"]
    return steps


def _updated_files(
    model: Model, additions: Additions, specials: Sequence[AddedToken], vocabulary: bytes
) -> dict[str, bytes]:
    assert model.origin is not None
    files = dict(model.origin.files)
    if folder.VOCABULARY in files:
        files[folder.VOCABULARY] = vocabulary
    if folder.MERGES in files:
        lines = "".join(f"{left} {right}\n" for left, right in additions.merges)
        files[folder.MERGES] = files[folder.MERGES].rstrip(b"\r\n") + b"\n" + lines.encode()
    settings = folder.parsed(files, folder.CONFIGURATION)
    changes: Json = {}
    if additions.pattern is not None:
        # A class of the model's own would put its own pattern in the place of the file's.
        settings = folder.parsed(transformers_folder(model), folder.CONFIGURATION)
        changes["tokenizer_class"] = "PreTrainedTokenizerFast"
    listed = settings.get("added_tokens_decoder")
    if specials and listed is not None:  # then transformers knows no others
        changes["added_tokens_decoder"] = listed | folder.tokens_by_id(specials)
    if changes:
        files[folder.CONFIGURATION] = msgspec.json.format(msgspec.json.encode(settings | changes))
    return files
