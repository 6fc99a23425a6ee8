"""tiktoken's rank files: each token's bytes in base 64, and its rank, which is also its id.

The file holds no pattern and no special tokens. Those of well-known files are found by a digest.
"""

import hashlib
from collections.abc import Callable, Iterable
from typing import NamedTuple
lazy import base64

from bpe_cli.errors import BpeError, OptionError, TextError, quoted
from bpe_cli.formats.merges import derive_merges, merges_that_fire
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.formats.rank_lines import parse_ranks
from bpe_cli.kernels.scan.lines import count_lines
from bpe_cli.kernels.units.table import Kind, UnitTable
from bpe_cli.model import patterns, schemes
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.model import Model
from bpe_cli.model.normalizers import UnicodeForm
from bpe_cli.model.parts import END_OF_TEXT, Controls, Merging, Origin, byte_spelling
from bpe_cli.pipeline.spelling import compile_alphabet


class Known(NamedTuple):
    """What a rank file's owner keeps beside it."""

    preset: Model
    specials: Callable[[], dict[str, int]]
    end: str = END_OF_TEXT
    start: str = ""
    padding: str = ""


def _from(first: int, *names: str | Iterable[str]) -> dict[str, int]:
    """Number these tokens in turn. A string has several, and each gets its `<|` and `|>`."""
    bare = [each for part in names for each in (part.split() if isinstance(part, str) else part)]
    return {f"<|{name}|>": number for number, name in enumerate(bare, first)}


def _reserved(kind: str, first: int, stop: int) -> list[str]:
    return [f"{kind}reserved_special_token_{number}" for number in range(first, stop)]


def _cl100k() -> dict[str, int]:
    tokens = _from(100257, "endoftext fim_prefix fim_middle fim_suffix")
    return tokens | _from(100276, "endofprompt")


def _llama3() -> dict[str, int]:
    return _from(
        128000,
        "begin_of_text end_of_text",
        _reserved("", 0, 2),
        "finetune_right_pad_id step_id start_header_id end_header_id",
        "eom_id eot_id python_tag image",
        _reserved("", 2, 246),
    )


def _llama4() -> dict[str, int]:
    return _from(
        200000,
        "begin_of_text end_of_text fim_prefix fim_middle fim_suffix",
        "header_start header_end eom eot step",
        _reserved("text_post_train_", 0, 6),
        "python_start python_end finetune_right_pad",
        _reserved("text_post_train_", 8, 69),
        "image_start image_end",
        _reserved("vision_", 0, 2),
        "tile_x_separator tile_y_separator",
        _reserved("vision_", 2, 6),
        "image vision_reserved_special_token_6 patch",
        _reserved("vision_", 7, 1048),
        _reserved("reasoning_", 0, 8),
        "reasoning_thinking_start reasoning_thinking_end",
        _reserved("", 0, 904),
    )


def _qwen() -> dict[str, int]:
    return _from(151643, "endoftext im_start im_end", (f"extra_{n}" for n in range(205)))


_LLAMA_ENDS = "<|end_of_text|>", "<|begin_of_text|>"
_GPT2 = Known(schemes.GPT2, lambda: {END_OF_TEXT: 50256})
# By the SHA-256 of the file.
KNOWN = {
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930": _GPT2,  # r50k_base
    "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069": _GPT2,  # p50k_base
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7": Known(
        schemes.CL100K, _cl100k
    ),
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d": Known(
        schemes.O200K, lambda: {END_OF_TEXT: 199999, "<|endofprompt|>": 200018}
    ),
    "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55": Known(
        schemes.byte_level("byte-level", patterns.LLAMA3),
        _llama3,
        *_LLAMA_ENDS,
        "<|finetune_right_pad_id|>",
    ),
    "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed": Known(
        schemes.O200K, _llama4, *_LLAMA_ENDS, "<|finetune_right_pad|>"
    ),
    "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186": Known(
        schemes.byte_level("byte-level", patterns.QWEN)._replace(normalizer=(UnicodeForm("nfc"),)),
        _qwen,
    ),
}


def read_ranks(content: bytes, preset: Model | None) -> Model:
    known = KNOWN.get(hashlib.sha256(content).hexdigest())
    if known is None:  # as it would be if a checkout had not changed its line ends
        tidied = b"\n".join(content.strip().splitlines()) + b"\n"
        known = KNOWN.get(hashlib.sha256(tidied).hexdigest())
    if known is None and preset is None:
        raise BpeError(
            "a rank file does not say how text is split, and this is none that bpe knows; "
            "give --scheme gpt2, cl100k or o200k, or was it cut short?"
        )
    model = known.preset if known else preset
    assert model is not None
    if not model.alphabet.bytewise:
        raise OptionError("scheme", f"{model.scheme} does not fit a rank file, which is byte-level")
    units = _parse(content, model)
    for byte, name in byte_spelling().items():
        if not units.index(name):
            raise BpeError(f"it has no token for the byte 0x{byte:02X}; was it cut short?")
    derive_merges(units)
    specials = known.specials() if known else {}
    units.add(specials.items(), Kind.control)
    names = (known.padding, "", known.start, known.end) if known else ()
    return model._replace(
        units=units,
        added_tokens=tuple(AddedToken(*token, special=True) for token in specials.items()),
        merging=Merging(one_at_a_time=True, whole_pieces=True),
        controls=Controls(*map(specials.get, names)),
        origin=Origin("tiktoken", content),
    )


def _parse(content: bytes, model: Model) -> UnitTable:
    alphabet, text = compile_alphabet(model), Buffer(content)
    units = UnitTable(count_lines(text, len(content)) + 4096)
    if parse_ranks(text, alphabet, units):
        return units
    # Each line is padded with zeros for sorting, since any of them may still be malformed.
    lines = sorted(content.splitlines(), key=lambda line: line.strip().split(b" ")[-1].zfill(12))
    units = UnitTable()
    try:
        if not parse_ranks(Buffer(b"\n".join(lines)), alphabet, units):
            raise BpeError("expected a token in base 64, a space and its rank on each line")
    except TextError as error:
        raise BpeError(str(error)) from None
    return units


def rank_file(model: Model) -> bytes:
    """Write the model's ranks, if they alone give its ids."""
    if not model.alphabet.bytewise:
        raise BpeError(
            f"tiktoken cannot express the {model.scheme} scheme, which is not byte-level"
        )
    ids = {name: number for name, number, _ in model.units.rows(Kind.normal)}
    firing = merges_that_fire(model)
    if not model.has_ids:
        names = dict.fromkeys([*model.fixed_units, *(left + right for left, right in firing)])
        ids = {name: number for number, name in enumerate(names)}
    ranked = sorted((number, name) for name, number in ids.items() if number >= 0)
    if problem := _problem(model, ranked, firing):
        raise BpeError(f"tiktoken cannot express this model: {problem}")
    byte_of = {ord(name): byte for byte, name in byte_spelling().items()}
    return b"".join(
        b"%s %d\n" % (base64.b64encode(name.translate(byte_of).encode("latin-1")), number)
        for number, name in ranked
    )


def _problem(model: Model, ranked: list[tuple[int, str]], firing: list[tuple[str, str]]) -> str:
    """A rank is an id too, so the merges that tiktoken would work out must be the model's own."""
    if model.normalizer or model.splitter.steps:
        return "it rewrites text before it splits it"
    if len(model.splitter.splits) != 1:
        return "it does not split text with exactly one pattern"
    for token in model.added_tokens:
        if not token.special:
            return f"the added token {quoted(token.text)} is not special"
    units = UnitTable(len(ranked))
    units.add((name, number) for number, name in ranked)
    if not all(map(units.index, model.fixed_units)):
        return "it lacks some bytes"
    derive_merges(units)
    if units.merge_pairs() != firing:
        return "its ids are not in the order of its merges"
    if not model.merging.whole_pieces and len(ranked) > 256 + len(firing):
        return "it has tokens that no merge makes, which tiktoken would write"
    return ""
