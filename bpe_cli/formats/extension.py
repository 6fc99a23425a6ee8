"""Adding units to a tokenizer.json or a SentencePiece model, and changing nothing else in it.

The result is the model's files and not a Model, because most callers only write them.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from bpe_cli.model.model import Model
from bpe_cli.model.parts import Origin
from bpe_cli.streams.fileset import FileSet
lazy from bpe_cli.formats.huggingface.extension import extended_tokenizer, other_files
lazy from bpe_cli.formats.huggingface.reader import read_tokenizer
lazy from bpe_cli.formats.huggingface.writer import huggingface_tokenizer
lazy from bpe_cli.formats.sentencepiece import read_sentencepiece
lazy from bpe_cli.formats.sentencepiece_extension import extended_sentencepiece


class Additions(NamedTuple):
    """The units take the ids after the model's highest, and the special tokens follow them."""

    units: Sequence[str]
    merges: Sequence[Sequence[str]]  # each a left and a right part
    specials: Sequence[str] = ()
    pattern: str | None = None  # it replaces the model's own


def empty_tokenizer(preset: Model) -> Model:
    """Make a tokenizer.json of only the bytes, since learning a new one is extending that."""
    content = huggingface_tokenizer(preset.with_merges(b""))
    return read_origin(Origin("huggingface", content))._replace(scheme=preset.scheme)


def with_whole_folder(model: Model, path: str | os.PathLike[str], files: FileSet) -> Model:
    """Read those files of the model's folder that only writing it again needs."""
    assert model.origin is not None
    contents = {**model.origin.files, **other_files(path, files)}
    return model._replace(origin=model.origin._replace(files=contents))


def extended(model: Model, additions: Additions) -> Origin:
    assert model.origin is not None
    if model.origin.format == "sentencepiece":
        return Origin("sentencepiece", extended_sentencepiece(model.origin.content, additions))
    return extended_tokenizer(model, additions)


def read_origin(origin: Origin) -> Model:
    if origin.format == "sentencepiece":
        model = read_sentencepiece(origin.content)
    else:
        model = read_tokenizer(origin.content, origin.files)
    origin = origin._replace(merge_count=model.units.merge_count)
    return model._replace(ids_from="the model", origin=origin)
