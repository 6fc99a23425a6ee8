"""The target of scripts/checks/fuzz: a model's file is refused with a message, or else it runs.

No fuzzer would guess a whole valid file. So the first byte chooses a reader, and what valid parts
stand around the other bytes.
"""

import base64
import contextlib
import ctypes
import io
import json
import os
import re
import sys
import traceback
import warnings
from pathlib import Path

import sentencepiece

from bpe_cli import BpeError, Tokenizer, learn
from bpe_cli.formats import charsmap, sentencepiece_schema
from bpe_cli.model.normalizers import SentencePieceRules
from bpe_cli.pipeline.normalizing import normalized

TEXT = "low lower, löw <2de>low 日本 日本 ▁ 12"
ODD_TEXT = "ab  e\u0301\t<s> 'LL\r\n\0ａ😀 "
RULES = [("ab", "b a"), ("e\u0301", "é"), ("\t", ""), ("日本", "▁1"), ("ａ", "a")]
BYTES = b"".join(b"%s %d\n" % (base64.b64encode(bytes([byte])), byte) for byte in range(256))


def raw_codes(kept, data):
    try:
        tokenizer = Tokenizer(io.BytesIO(kept + data))
    except BpeError as error:
        # Only a file that is no text at all, or has lost its header, is refused as a whole.
        assert not kept or re.search(", line |UTF-|archive", str(error)), error
        return
    if kept:
        units = list(tokenizer.vocabulary)[355:]
        text = " ".join([TEXT, *(unit.lstrip("▁") or "x" for unit in units)])
        for dropout in (0, 0.5):
            ids = tokenizer.encode(text, dropout=dropout, seed=1)
            assert min(ids) > 3
            assert tokenizer.decode(ids) == text


def published(content, more_text="", **options):
    with contextlib.suppress(BpeError):
        tokenizer = Tokenizer(io.BytesIO(content), **options)
        text = " ".join([TEXT, ODD_TEXT, more_text, *list(tokenizer.vocabulary)[-20:]])
        for dropout in (0, 0.5):
            ids = tokenizer.encode(text, dropout=dropout, seed=1)
            assert len(ids) == len(tokenizer.offsets(text, dropout=dropout, seed=1))
            tokenizer.decode(ids)
            tokenizer.decode(tokenizer.units(text, dropout=dropout, seed=1))


def rules(data):
    text = (TEXT + ODD_TEXT + data[-40:].decode(errors="ignore")).encode()
    with contextlib.suppress(BpeError):
        settings = SentencePieceRules(data, ("<2de>",), True, len(data) % 2 == 0, False)
        normalized([text], (settings,))[0].decode()
    with contextlib.suppress(BpeError):
        charsmap.rules_in(data)


def pieces():
    proto = sentencepiece_schema.parse_proto()
    proto.trainer_spec.model_type, proto.normalizer_spec.name = sentencepiece_schema.BPE, "identity"
    types = {"<unk>": 2, "<s>": 3, "<2de>": 4, "ow": 5}
    for number, name in enumerate([*types, "lo", "▁lo", "▁▁", "▁", "l", "o", "w", "a", "b"]):
        proto.pieces.add(piece=name, score=-number, type=types.get(name, 1))
    return proto


def layout(pre_tokenizer, **model):
    vocab = {name: number for number, name in enumerate(["<unk>", *"▁Ġlow", "lo", "low"])}
    model |= {"vocab": vocab, "merges": ["l o", ["lo", "w"]], "unk_token": "<unk>"}
    added = [{"id": 8, "content": "<s>", "special": True}, {"id": 9, "content": "  ", "lstrip": 1}]
    parts = {"added_tokens": added, "normalizer": {"type": "NFKC"}, "pre_tokenizer": pre_tokenizer}
    return json.dumps(parts | {"model": model}, ensure_ascii=False).encode()


def targets():
    """Yield the name, the function and a valid input of each."""
    learn([[TEXT]], work / "codes", scheme="raw", min_frequency=1, glossary_file=[["<2de>"]])
    lines = (work / "codes").read_bytes().splitlines(keepends=True)
    for cut in (0, 1, 259, 355, 357, len(lines)):
        kept = b"".join(lines[:cut])
        yield "raw", lambda data, kept=kept: raw_codes(kept, data), b"".join(lines[cut : cut + 40])
    yield (
        "ranks",
        lambda data: published(BYTES + data, scheme="cl100k"),
        b"bG8= 256\nbG93 258\nIGxv 257\n",
    )
    yield "sentencepiece", published, pieces().SerializeToString()
    yield "json", published, layout({"type": "ByteLevel"}, ignore_merges=True)
    yield "json", published, layout({"type": "Metaspace", "replacement": "▁"}, fuse_unk=True)
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=RULES).serialized_model_proto()
    yield (
        "rules",
        rules,
        sentencepiece_schema.parse_proto(compiled).normalizer_spec.precompiled_charsmap,
    )


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)
def check(address, size):
    try:
        if data := ctypes.string_at(address, size):
            TARGETS[data[0] % len(TARGETS)](data[1:])
    except BaseException:
        traceback.print_exc()
        os.abort()  # libFuzzer then saves the input
    return 0


warnings.simplefilter("ignore")
sentencepiece.set_min_log_level(2)
work = Path(sys.argv.pop(1))
chosen = [target for target in targets() if os.environ.get("BPE_READER") in (None, target[0])]
_, TARGETS, seeds = zip(*chosen, strict=True)
(work / "seeds").mkdir(exist_ok=True)
for choice, seed in enumerate(seeds):
    TARGETS[choice](seed)  # which loads the kernels, so that libFuzzer sees their coverage
    (work / "seeds" / str(choice)).write_bytes(bytes([choice]) + seed)
arguments = [os.fsencode(each) for each in [*sys.argv, work / "seeds"]]
argv = ctypes.pointer((ctypes.c_char_p * (len(arguments) + 1))(*arguments))
argc = ctypes.c_int(len(arguments))
ctypes.CDLL(None).LLVMFuzzerRunDriver(ctypes.byref(argc), ctypes.byref(argv), check)
