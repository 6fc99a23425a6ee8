"""A thread's own cache, which only a long text brings into use, changes no result."""

import random
import re

import pytest
from documents import json_lines, learn_model
from support import read, sample, write

COPIES = 40  # of a passage, which makes a few blocks
GAPS = [" "] * 20 + ["\n", "\n", "\r\n", "\r", "\t", "  ", " \n ", "\n\n", " " * 14]
ALONE = ["--num-workers", 1]


def passage():
    """Its words differ only in length, in NULs or in their last byte, around the longest key."""
    rng = random.Random(0)
    words = sample("en").split()[:300] + sample("ru").split()[:50]
    words += [stem * size + end for stem in "a\0" for size in range(1, 18) for end in ["", *"b\0é"]]
    return "the " + "".join(rng.choice(words) + rng.choice(GAPS) for _ in range(8000)) + "end\n"


@pytest.mark.parametrize("kind", ["chars", "raw", "gpt2", "sentencepiece"])
@pytest.mark.parametrize("as_documents", [False, True])
def test_copies_of_a_passage_give_copies_of_its_result(bpe, kind, as_documents):
    text, commands = passage(), [["apply"], ["count", "--per-record"]]
    if kind == "chars":
        bpe("learn", "-s", 600, "-o", "model", stdin=text)
    else:
        learn_model(bpe, kind)
        commands.append(["apply", "--ids"])
    if as_documents:
        text = json_lines(re.split("[\r\n]" if kind == "chars" else "\n\n", text))
    write("short", text)
    write("long", text * COPIES)
    for command in commands:
        command += ["-c", "model", *ALONE, *["--field", "text"] * as_documents]
        assert bpe(*command, "-i", "long").out == bpe(*command, "-i", "short").out * COPIES


def test_every_unknown_unit_is_counted(bpe):
    write("dictionary", "low 1\n")
    write("text", "low low x\n" * 300_000)
    result = bpe("apply", "-c", "codes", "--ids", "dictionary", "-i", "text", "-o", "ids", *ALONE)
    assert read("ids") == "4 4 3\n" * 300_000
    assert "<unk> in dictionary: 300,000" in result.err


@pytest.mark.parametrize("byte", [b"\xff", b"\x80"])
def test_a_bad_byte_after_a_known_word_is_an_error(bpe, byte):
    text = b"low low\n" * 400_000 + b"low low" + byte + b" low\n"
    result = bpe("apply", "-c", "codes", *ALONE, stdin=text, status=1)
    assert "line 400001: invalid UTF-8" in result.err
