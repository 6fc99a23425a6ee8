"""What the tests of normalisers and of added tokens share."""

import json
import random
import re

from support import ROUNDS
from tokenizers import Tokenizer

from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.pipeline.normalizing import compile_normalizing

END_OF_DOCUMENT = b"\xff"


def seeded(count):
    return map(random.Random, range(max(round(count * ROUNDS), 1)))


def some_text(rng, parts, most=12):
    return "".join(rng.choices(parts, k=rng.randrange(most)))


def mark(index):
    return bytes([0xFE, *(0x80 | index >> shift & 63 for shift in (12, 6, 0))])


def compiled(normalizer=(), steps=(), added=(), allow_special=True, documents=False):
    return compile_normalizing(normalizer, steps, added, allow_special, documents)()


def rewrite(normalizing, data):
    """What lies in the buffer after the block must not count, so it is made to matter."""
    results = set()
    for stale in (b"\n", b"\x80\x81\x81", "\u0301".encode(), b" "):
        block = Buffer(data + stale)
        block.size = len(data)
        results.add(normalizing.rewrite(block).read())
    text, origins = normalizing.origins(block)
    assert results == {text.read()}
    assert len(origins) == text.size + 1
    assert list(origins) == sorted(origins)
    assert origins[-1] == len(data)
    return results.pop()


def check_records(rng, make, expected, texts):
    """A block of the texts, as documents and as lines, becomes what `expected` makes of each."""
    block = b"".join(text.encode() + END_OF_DOCUMENT for text in texts)
    results = rewrite(make(documents=True), block).split(END_OF_DOCUMENT)
    assert list(zip(texts, results[:-1], strict=True)) == [(text, expected(text)) for text in texts]

    lines = [text.replace("\n", "") for text in texts]
    ends = [b"\r\n" if line.endswith("\r") else rng.choice([b"\n", b"\r\n"]) for line in lines]
    if lines[-1] and rng.random() < 0.5:
        ends[-1] = b""
    block = b"".join(line.encode() + end for line, end in zip(lines, ends, strict=True))
    results = re.findall(b".*\n|.+", rewrite(make(documents=False), block))
    for line, end, result in zip(lines, ends, results, strict=True):
        normal = expected(line)
        if end and normal.endswith(b"\r"):
            end = b"\r\n"
        assert result == (normal + end or b"\n"), line


def by_tokenizers(normalizer=None, pre_tokenizer=None, added=(), allow_special=True):
    """A function that gives the text which tokenizers hands to its model, with our marks."""
    vocab = {f"<0x{byte:02X}>": byte for byte in range(256)}
    tokens = [token._asdict() for token in added]
    for token in tokens:
        token["content"] = token.pop("text")
    layout = {
        "version": "1.0",
        "added_tokens": tokens,
        "normalizer": normalizer,
        "pre_tokenizer": pre_tokenizer,
        "model": {"type": "BPE", "vocab": vocab, "merges": [], "byte_fallback": True},
    }
    tokenizer = Tokenizer.from_str(json.dumps(layout)).compile()
    spelled = {byte: bytes([byte]) for byte in range(256)}
    spelled |= {token.id: mark(index) for index, token in enumerate(added)}

    def expected(text):
        ids = tokenizer.encode(text, encode_special_tokens=not allow_special).ids
        return b"".join(map(spelled.get, ids))

    return expected
