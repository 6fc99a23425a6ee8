"""The libraries that own the published formats, behind one interface."""

import base64
import io
import json
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import sentencepiece
import tiktoken
import tokenizers


class Owner(NamedTuple):
    encode: Callable  # from a list of texts to their lists of ids
    decode: Callable  # and back
    units: Callable | None = None  # from one text to what the owner writes for it
    decode_all: Callable | None = None  # as `decode`, but it keeps special tokens


def ranks_in(path):
    lines = Path(path).read_bytes().splitlines()
    return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}


def by_tiktoken(path, pattern, form=None):
    encoding = tiktoken.Encoding(
        "ranks", pat_str=pattern, mergeable_ranks=ranks_in(path), special_tokens={}
    )

    def encode(text):
        return encoding.encode_ordinary(unicodedata.normalize(form, text) if form else text)

    return Owner(
        lambda texts: list(map(encode, texts)), lambda rows: list(map(encoding.decode, rows))
    )


def by_tokenizers(path, allow_special=False):
    """It works with tokenizers 0.23 too, which transformers needs."""
    tokenizer, options = tokenizers.Tokenizer.from_file(str(path)), {"add_special_tokens": False}
    if hasattr(tokenizer, "compile"):
        tokenizer = tokenizer.compile()
        options["encode_special_tokens"] = not allow_special
    else:
        tokenizer.encode_special_tokens = not allow_special
    return Owner(
        lambda texts: [list(each.ids) for each in tokenizer.encode_batch(texts, **options)],
        lambda rows: [tokenizer.decode(ids, True) for ids in rows],
        decode_all=lambda rows: [tokenizer.decode(ids, False) for ids in rows],
    )


def by_sentencepiece(path):
    processor = sentencepiece.SentencePieceProcessor(str(path), num_threads=1)
    return Owner(
        processor.encode,
        lambda rows: list(map(processor.decode, rows)),
        lambda text: processor.encode(text, out_type=str),
    )


def train_sentencepiece(lines, **settings):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        **{"model_type": "bpe", "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
        | settings,
    )
    return model.getvalue()


def write_json(path, document):
    Path(path).write_text(json.dumps(document, ensure_ascii=False), "utf-8")
    return path
