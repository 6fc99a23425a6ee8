"""Chunks and pieces, against the owners' regular expressions."""

import json
import random
import re
import subprocess
import sys

import pytest
import regex
import tiktoken
import tokenizers
from support import ROUNDS

from bpe_cli.errors import BpeError, TextError
from bpe_cli.kernels.split.splitter import list_pieces
from bpe_cli.model import patterns
from bpe_cli.model.patterns import DIGIT_RUNS, DIGITS, Split, for_tokenizers, with_single_digits
from bpe_cli.pipeline.splitting import compile_splits, space_scanner

BATCH_BYTES = 16384  # as in layouts.pxd
TOKEN = b"\xfe\x80\x81\x82"
SINGLE = ["GPT2", "CL100K", "O200K", "LLAMA3", "QWEN", "QWEN35", "TEKKEN"]
KNOWN = {name: [Split(getattr(patterns, name))] for name in SINGLE}
for name in ("GPT2", "CL100K", "O200K"):
    KNOWN[f"{name}-digits"] = [Split(with_single_digits(getattr(patterns, name)))]
KNOWN["r50k"] = [
    Split(r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s")
]
WITHOUT_GAPS = list(KNOWN)  # one split that matches everything, as tiktoken needs
KNOWN |= {
    "SmolLM2": [DIGITS, Split(patterns.GPT2)],
    "digit-runs": [DIGIT_RUNS, Split(patterns.CL100K)],
    "digits-alone": [DIGITS],
    "DeepSeek": [Split(pattern, syntax="onig") for pattern in patterns.DEEPSEEK],
    "DeepSeek-words": [Split(patterns.DEEPSEEK[2])],
    "none": [],
}
WIDE_WHITESPACE = "\x85\xa0\u1680\u2000\u200a\u2028\u2029\u202f\u205f\u3000"
PARTS = [
    [" ", " ", "  ", "    ", "\t"],
    ["\n", "\n", "\r", "\r\n", " "],
    [*"\x0b\x0c", *WIDE_WHITESPACE],
    [*"abzAZ", "foo", "Bar"],
    [*"яЯрǅʰ日ー龥龦あ・\u3040\u0301\u093e𐐀𐐨"],
    [*"019٣½Ⅷ〇", "2024"],
    ["'", "'", *"sStTdmſ", "re", "VE", "ll", "lL", "'s", "'ll", "'ſ"],
    [*"//.,:(_@[`{~—”»😀", "\0", "\x1c", "\x7f", "\u200b", "\ue000", "\U0010ffff"],
]


def random_texts(seed, count):
    """Each is from a few kinds of parts, so that rare neighbours meet."""
    rng = random.Random(seed)
    for _ in range(max(int(count * ROUNDS), 1)):
        kinds = rng.sample(PARTS, rng.randint(1, 5)) + PARTS[: rng.randint(0, 2)]
        yield "".join(rng.choice(rng.choice(kinds)) for _ in range(rng.choice([2, 5, 12, 40])))


def pieces(splits, data, documents=True):
    scanner, cutters, _ = compile_splits(splits, documents)
    return list_pieces(data, scanner, [new() for new in cutters])


def expected(splits, text):
    """By `regex`, for the patterns that it reads as the owners do."""
    parts = [text]
    for split in splits:
        pattern = "(" + split.pattern.replace("+$", r"+\Z") + ")"
        parts = [piece for part in parts for piece in regex.split(pattern, part)]
    return [part.encode() for part in parts if part]


def substrings(texts):
    """A vocabulary in which each piece of these texts is one token."""
    found = {text[i:j] for text in texts for j in range(len(text) + 1) for i in range(j)}
    return sorted(found)


def by_tiktoken(pattern, texts):
    tokens = sorted({*map(str.encode, substrings(texts)), *(bytes([i]) for i in range(256))})
    ranks = {token: rank for rank, token in enumerate(tokens)}
    encoding = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return [[tokens[i] for i in encoding.encode_ordinary(text)] for text in texts]


def by_tokenizers(splits, texts):
    tokens = ["<unk>", *substrings(texts)]
    steps = [
        {
            "type": "Split",
            "pattern": {"Regex": for_tokenizers(split)},
            "behavior": "Isolated",
            "invert": False,
        }
        for split in splits
    ]
    vocabulary = {token: i for i, token in enumerate(tokens)}
    layout = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
    }
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(layout))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    return [[tokens[i].encode() for i in tokenizer.encode(text).ids] for text in texts]


@pytest.mark.parametrize("documents", [False, True])
@pytest.mark.parametrize("name", KNOWN)
def test_records_and_added_tokens(name, documents):
    splits, rng = KNOWN[name], random.Random(name)
    data, wanted = b"", []
    for text in random_texts(name, 1500):
        end = rng.choice([TOKEN, *([b"\xff"] * 2 if documents else [b"\n", b"\r\n"])])
        text = text if documents else text.replace("\n", "\r")
        text = text.rstrip("\r") if end == b"\n" else text
        data += text.encode() + end
        wanted += expected(splits, text) + [TOKEN] * (end == TOKEN)
    assert pieces(splits, data, documents) == wanted


@pytest.mark.parametrize("name", WITHOUT_GAPS)
def test_pieces_are_tiktokens(name):
    texts = list(random_texts(1, 150))
    wanted = by_tiktoken(KNOWN[name][0].pattern, texts)
    assert [pieces(KNOWN[name], text.encode()) for text in texts] == wanted


@pytest.mark.parametrize("name", [name for name in KNOWN if KNOWN[name]])
def test_pieces_are_those_of_tokenizers_and_its_spelling_has_a_kernel(name):
    # tokenizers 1.0 departs from DeepSeek's pattern, and from 0.23, at this unassigned code point.
    texts = [text.replace("\u3040", "") for text in random_texts(2, 150)]
    respelled = [Split(for_tokenizers(split), syntax="onig") for split in KNOWN[name]]
    wanted = by_tokenizers(respelled, texts)
    for splits in (KNOWN[name], respelled):
        assert not compile_splits(splits, True).is_slow
        assert [pieces(splits, text.encode()) for text in texts] == wanted


def test_the_class_of_every_code_point_is_tiktokens():
    # Surrogates are no text, and the planes from 4 to 13 are empty.
    codes = [*range(0xD800), *range(0xE000, 0x40000), *range(0xE0000, 0xE1000), 0xF0000, 0x10FFFF]
    text = "".join(map(chr, codes))
    ranks = {bytes([i]): i for i in range(256)}

    def matching(pattern):
        owner = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
        return set(owner.decode(owner.encode_ordinary(text)))

    def joining(pattern, before, after=""):
        records = {(before + character + after).encode(): character for character in text}
        found = pieces([Split(pattern)], b"\xff".join(records))
        return {records[piece] for piece in found if piece in records}

    assert joining(patterns.TEKKEN, "A", "Aa") == matching(r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]")
    assert joining(patterns.GPT2, "a") == matching(r"\p{L}")
    assert joining(patterns.GPT2, "1") == matching(r"\p{N}")
    assert joining(patterns.GPT2, "\t") == matching(r"\s")
    assert joining(patterns.TEKKEN, "a") == matching(r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]")
    assert joining(patterns.QWEN35, "a") == matching(r"[\p{L}\p{M}]")
    assert joining(patterns.DEEPSEEK[2], "!!") == matching(r"[\p{P}\p{S}\r\n]")


@pytest.mark.parametrize("name", ["GPT2", "CL100K", "O200K", "none"])
@pytest.mark.parametrize("part", ["a,", "a", " ", "\n", "\n  x", "a\n\t\tb", "é "])
def test_batches_of_the_most_chunks_and_the_fewest(name, part):
    text = "x y" + part * (BATCH_BYTES + 1) + "z"
    assert pieces(KNOWN[name], text.encode()) == expected(KNOWN[name], text)


def test_chunks_recur_in_prose_and_code():
    def chunks(pattern, text):
        scanner = compile_splits([Split(pattern)], documents=True).scanner
        return b"|".join(list_pieces(text.encode(), scanner, [])).decode()

    text = "So, да.\n\nIf f(x):\n    go"
    assert chunks(patterns.GPT2, text) == "So|,| да|.|\n|\nIf| f|(x|):|\n   | go"
    assert chunks(patterns.LLAMA3, text) == "So|,| да|.\n\n|If| f|(x|):\n   | go"
    assert chunks(patterns.CL100K, text) == "So|,| да|.\n\n|If| f|(x|):\n|   | go"


@pytest.mark.parametrize("documents", [False, True])
@pytest.mark.parametrize("glued", [b"", b"a\x82\r", bytes(range(256))], ids=len)
def test_cutting_at_spaces(documents, glued):
    rng = random.Random(3)
    parts = [b"a", b"b", b" ", b" ", b"\t", b"\r", b"\n", "т".encode(), TOKEN]
    parts += [b"\xff"] * documents
    for length in [*range(140), 3 * BATCH_BYTES]:
        data = b"".join(rng.choices(parts, k=length))
        cut = b"(?<![ %s])(?= )" % re.escape(glued)
        wanted = [
            chunk
            for record in re.split(b"\xff" if documents else b"\r?\n", data)
            for part in re.split(b"(%s)" % TOKEN, record)
            for chunk in re.split(cut, part)
            if chunk
        ]
        assert list_pieces(data, space_scanner(documents, glued), []) == wanted


@pytest.mark.parametrize("name", ["GPT2", "CL100K", "none"])
def test_a_scanner_loses_no_byte_of_invalid_text(name):
    rng = random.Random(4)
    scanner = compile_splits(KNOWN[name], documents=True).scanner
    for length in [*range(200), 3 * BATCH_BYTES]:
        data = bytes(rng.choices(b"a, \t\n\r\x80\xa0\xc2\xe2\xf4\xfe\xff", k=length))
        chunks = list_pieces(data, scanner, [])
        assert all(chunks) and b"".join(chunks) == data.replace(b"\xff", b"")


OTHERS = [
    r"\p{N}{1,2}+|\s++$|(?i:'s)|\p{L}+|\s|\S",
    r"(?:\p{L}\p{M}*){1,2}+\p{L}|^\s+|[\p{L}&&[^a-z]]+|[\x{3040}-\x{30ff}]+|[\s\S]",
    r" ?[^(\s|[.,!?…。])]+|[\s\S]",  # a set in a set, as BLOOM has
    r"[$^]|[^\s\]]+\z|\d+|[\s\S]",
]


@pytest.mark.parametrize("pattern", OTHERS)
def test_other_patterns_are_read_as_each_owner_reads_them(pattern):
    texts = [*random_texts(5, 150), "a\u0558b \u0558"]  # a letter only in later versions
    ours, onig = [Split(pattern)], [Split(pattern, syntax="onig")]
    assert compile_splits(ours, True).is_slow
    wanted = by_tiktoken(pattern, texts)
    assert [pieces(ours, text.encode()) for text in texts] == wanted
    assert by_tokenizers(ours, texts) == wanted
    assert [pieces(onig, text.encode()) for text in texts] == by_tokenizers(onig, texts)


@pytest.mark.parametrize("pattern", [r"\p{L}+ \p{L}+", "a*", "(?=a)", patterns.CL100K])
@pytest.mark.parametrize("order", [1, -1])
def test_other_patterns_beside_a_known_one(pattern, order):
    splits = [Split(pattern, syntax="onig"), Split(patterns.GPT2)][::order]
    texts = list(random_texts(6, 100))
    wanted = [piece for found in by_tokenizers(splits, texts) for piece in [*found, TOKEN]]
    assert pieces(splits, b"".join(text.encode() + TOKEN for text in texts)) == wanted


@pytest.mark.parametrize("pattern", [r"\d+", r"\p{N}"])
def test_text_that_the_owner_would_drop_is_an_error(pattern):
    with pytest.raises(TextError, match="does not match 'é'") as caught:
        pieces([Split(pattern, keeps_gaps=False)], "1\n٣é".encode(), documents=False)
    assert caught.value.offset == 4


@pytest.mark.parametrize("pattern", ["(", "[a", r"\p{Nothing}", "a{2,1}", "\\", r"\x{110000}"])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(BpeError, match="is no regular expression"):
        compile_splits([Split(pattern)], False)


def test_known_patterns_do_not_import_regex():
    script = f"""
import sys
from bpe_cli.pipeline.splitting import Split, compile_splits
compile_splits({[split for splits in KNOWN.values() for split in splits]!r}, True)
sys.exit("regex" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
