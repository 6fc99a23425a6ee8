"""The files that transformers keeps beside a tokenizer.json, and what they say of its tokens."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from bpe_cli.errors import BpeError
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Input, PathInput

TOKENIZER, VOCABULARY, MERGES = "tokenizer.json", "vocab.json", "merges.txt"
CONFIGURATION, SPECIAL_TOKENS = "tokenizer_config.json", "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
# These do not depend on the merges, so a model that gains some keeps them as they are.
SETTINGS_FILES = [CONFIGURATION, SPECIAL_TOKENS, ADDED_TOKENS, "chat_template.jinja"]
SETTINGS_FILES += ["chat_template.json", "normalizer.json"]
FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def files_beside(source: Input, usual_name: str, files: FileSet) -> dict[str, bytes]:
    """Read the other tokenizer files of a model's folder. A file of another name is in none."""
    if not isinstance(source, PathInput) or os.path.basename(source.path) != usual_name:
        return {}
    names = {*SETTINGS_FILES, TOKENIZER} - {usual_name}
    return read_files(os.path.dirname(source.path), names, files)


def read_files(folder: str, names: Iterable[str], files: FileSet) -> dict[str, bytes]:
    """Read those of these files that the folder has."""
    contents = {}
    for name in names:
        if os.path.isfile(path := os.path.join(folder, name)):
            files.input(path)
            with open(path, "rb") as file:
                contents[name] = file.read()
    return contents


def parsed(files: Mapping[str, bytes], name: str) -> dict[str, Any]:
    """Return the object in one of the files, or an empty one if there is no such file."""
    try:
        return msgspec.json.decode(files.get(name, b"{}").decode("utf-8-sig"), type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BpeError(f"the {name} beside it is damaged: {error}") from None


def added_token(entry: Mapping[str, Any]) -> AddedToken:
    flags = {flag: bool(entry.get(flag)) for flag in FLAGS}
    flags["normalized"] = bool(entry.get("normalized", not flags["special"]))
    if not (isinstance(entry["content"], str) and entry["content"]):
        raise BpeError("one of its added tokens has no content")
    return AddedToken(entry["content"], entry["id"], **flags)


def token_entry(token: AddedToken) -> dict[str, Any]:
    return {"id": token.id, "content": token.text} | {flag: getattr(token, flag) for flag in FLAGS}


def tokens_by_id(tokens: Iterable[AddedToken]) -> dict[str, Any]:
    """Write them as `added_tokens_decoder` has them."""
    return {str(entry.pop("id")): entry for entry in map(token_entry, tokens)}


def named_tokens(files: Mapping[str, bytes]) -> dict[str, str]:
    """Return the token of each setting that names one, such as `eos_token`."""
    settings = parsed(files, SPECIAL_TOKENS) | parsed(files, CONFIGURATION)
    tokens = {
        setting: token.get("content") if isinstance(token, dict) else token
        for setting, token in settings.items()
        if setting.endswith("_token")
    }
    return {setting: token for setting, token in tokens.items() if isinstance(token, str)}


def tokens_beside(
    ids: Mapping[str, int], files: Mapping[str, bytes], known: Sequence[AddedToken] = ()
) -> list[AddedToken]:
    """List the added tokens that only these files have. One that contradicts `ids` is stale."""
    try:
        entries = list(parsed(files, TOKENIZER).get("added_tokens") or [])
        listed = parsed(files, CONFIGURATION).get("added_tokens_decoder")
        entries += [entry | {"id": int(number)} for number, entry in (listed or {}).items()]
        older = parsed(files, ADDED_TOKENS) if listed is None else {}  # as transformers has it
        entries += [{"content": text, "id": n, "special": True} for text, n in older.items()]
        tokens = [added_token(entry) for entry in entries]
        names = {token.text for token in known}
        numbers = set() if all(token.text in ids for token in tokens) else set(ids.values())
        found = []
        for token in tokens:
            fits = ids[token.text] == token.id if token.text in ids else token.id not in numbers
            if fits and token.text not in names and 0 <= token.id < 1 << 31:
                found.append(token)
                names.add(token.text)
                numbers.add(token.id)
    except BpeError:
        raise
    except AttributeError, KeyError, TypeError, ValueError:
        raise BpeError("the added tokens in the files beside it are damaged") from None
    return found
