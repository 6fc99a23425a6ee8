"""Reading a model from whatever holds one. A file is recognised by its content."""

import io
import os
import re
from codecs import BOM_UTF8

from bpe_cli.errors import BpeError, OptionError, TextError, UsageError
from bpe_cli.model.model import Model
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Input, ObjectInput, Source
lazy from bpe_cli.formats.codes import codes_file, fits_codes, read_codes
lazy from bpe_cli.formats.huggingface.folder import TOKENIZER, files_beside
lazy from bpe_cli.formats.huggingface.reader import read_tokenizer
lazy from bpe_cli.formats.huggingface.settings import splits_alike
lazy from bpe_cli.formats.huggingface.writer import huggingface_tokenizer
lazy from bpe_cli.formats.sentencepiece import read_sentencepiece
lazy from bpe_cli.formats.tiktoken import read_ranks

LARGEST_FILE = 1 << 30
OPENING_BYTES = 4096

# How the files open. No codes do so: their first line is a header, or two symbols.
JSON = rb'\s*\{\s*"[^"\n]*"\s*:\s*[-"\[{0-9ntf]'
SENTENCEPIECE = rb"(?s)(?!\n\n\n[\t-\xff])\n[\x02-\x7f]\n[\x01-\x7f]|\n[\x80-\xff].\n"
RANKS = rb"\s*(?:[\w+/]{2}==|[\w+/]{3}=|(?:[\w+/]{4})+={0,2}|[\w+/]{6,}=+) +\d+ *(?:[\r\n]|$)"
RANK_OF_A_BYTE = rb"(?<![^\r\n])[\w+/]{2}== +\d+ *(?:[\r\n]|$)"
GIT_LFS = b"version https://git-lfs"


def read_model(source: Source, preset: Model | None, files: FileSet, reporter: Reporter) -> Model:
    """`preset` is the scheme that the user named, for a file that does not say how to split."""
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)
    if isinstance(source, str | os.PathLike) and is_folder:
        source = os.path.join(source, TOKENIZER)
    opened = files.input(source)
    content, as_text = _read(opened)
    if as_text is not None:
        return read_codes(as_text, preset, reporter)
    try:
        model = _read_published(content, opened, preset, files)
    except TextError as error:
        line = content.count(b"\n", 0, error.offset) + 1
        raise BpeError(f"{opened.name}, line {line}: {error}") from None
    except UsageError:
        raise
    except BpeError as error:
        raise BpeError(f"{opened.name}: {error}") from None
    if preset is not None and (preset.scheme, preset.splitter) != (model.scheme, model.splitter):
        if not splits_alike(preset, model):
            raise OptionError("scheme", f"is not needed: {opened.name} says how it splits text")
        model = model._replace(scheme=preset.scheme)
    assert model.origin is not None
    origin = model.origin._replace(is_folder=is_folder, merge_count=model.units.merge_count)
    return model._replace(ids_from=opened.name, origin=origin)


def model_file(model: Model) -> bytes:
    """Write a model as the kind of file that it came from, if that can hold it."""
    if model.origin is None:
        return codes_file(model) if fits_codes(model) else huggingface_tokenizer(model)
    if model.units.merge_count == model.origin.merge_count:
        return model.origin.content
    return huggingface_tokenizer(model)


def _read_published(content: bytes, source: Input, preset: Model | None, files: FileSet) -> Model:
    if re.match(JSON, content):
        return read_tokenizer(content, files_beside(source, TOKENIZER, files))
    if re.match(SENTENCEPIECE, content):
        return read_sentencepiece(content)
    return read_ranks(content, preset)


def _read(source: Input) -> tuple[bytes, Input | None]:
    """Return a published model's bytes; or else an input from which the codes can be read."""
    content = io.BytesIO()
    chunk = memoryview(bytearray(1 << 20))
    with source.open(may_be_binary=SENTENCEPIECE) as read_into:
        while count := read_into(chunk):
            if content.tell() + count > LARGEST_FILE:
                raise BpeError(f"{source.name}: it is over the limit of 1 GiB for a model")
            content.write(chunk[:count])
    data = content.getvalue().removeprefix(BOM_UTF8)
    if data.startswith(GIT_LFS):
        raise BpeError(
            f"{source.name}: this is a Git LFS pointer, and not the codes; run `git lfs pull`"
        )
    if data[:1] in b"\n{ \r\t" and (re.match(SENTENCEPIECE, data) or re.match(JSON, data)):
        return data, None
    if not data.startswith(b"#") and _has_ranks(data[:OPENING_BYTES]):
        return data, None
    content.seek(0)
    as_text = ObjectInput(content)
    as_text.name = source.name
    return b"", as_text


def _has_ranks(opening: bytes) -> bool:
    """A vocabulary's words can look like base 64 too, but none has padding."""
    return bool(re.match(RANKS, opening) and re.search(RANK_OF_A_BYTE, opening))
