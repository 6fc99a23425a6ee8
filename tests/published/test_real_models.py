"""Real models on real text, against their owners. scripts/checks/published runs this."""

import functools
import hashlib
import itertools
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
from owners import by_sentencepiece, by_tiktoken, by_tokenizers, train_sentencepiece
from support import COMMAND

from bpe_cli import Tokenizer
from bpe_cli.model import patterns

pytestmark = pytest.mark.published

MODELS, TEXTS, CACHE = (
    Path(os.environ.get(f"BPE_{name}", "missing")).resolve()
    for name in ("MODELS", "TEXTS", "CACHE")
)
PUBLISHED = {
    "cl100k_base.tiktoken": lambda path: by_tiktoken(path, patterns.CL100K),
    "o200k_base.tiktoken": lambda path: by_tiktoken(path, patterns.O200K),
    "llama3.model": lambda path: by_tiktoken(path, patterns.LLAMA3),
    "llama4.model": lambda path: by_tiktoken(path, patterns.O200K),
    "qwen.tiktoken": lambda path: by_tiktoken(path, patterns.QWEN, "NFC"),
    "deepseek.json": by_tokenizers,
    "olmo2.json": by_tokenizers,
    "smollm2/tokenizer.json": by_tokenizers,
    "pythia/tokenizer.json": by_tokenizers,
    "gpt2/tokenizer.json": by_tokenizers,
    "roberta/tokenizer.json": by_tokenizers,
    "whisper/tokenizer.json": by_tokenizers,
    "mistral1.model": by_sentencepiece,
}
# Between them, these change each of SentencePiece's settings that affects encoding.
TRAINED = {
    "defaults": {},
    "bytes": {"byte_fallback": True, "normalization_rule_name": "nfkc_cf", "split_digits": True},
    "spaces": {
        "normalization_rule_name": "identity",
        "add_dummy_prefix": False,
        "remove_extra_whitespaces": False,
        "allow_whitespace_only_pieces": True,
    },
    "suffix": {
        "treat_whitespace_as_suffix": True,
        "user_defined_symbols": ["the", "--", "（", "▁of▁", "20"],
        "control_symbols": ["and", "<2de>"],
        "unk_id": 700,
        "bos_id": -1,
        "eos_id": 0,
        "pad_id": 9,
    },
    "phrases": {
        "split_by_whitespace": False,
        "split_by_unicode_script": False,
        "split_by_number": False,
    },
}
CORPORA = sorted(TEXTS.glob("*.txt"))


@functools.lru_cache(1)
def owner_of(name):
    return PUBLISHED.get(name, by_sentencepiece)(path_of(name))


def path_of(name):
    if name in PUBLISHED:
        return MODELS / name
    if not (path := CACHE / f"{name}.model").exists():
        lines = [line for corpus in CORPORA for line in next(batches(corpus))[:4000]]
        path.write_bytes(train_sentencepiece(lines, vocab_size=12_000, **TRAINED[name]))
    return path


def batches(path):
    with open(path, encoding="utf-8", newline="\n") as file:
        while lines := list(itertools.islice(file, 5000)):
            yield [line.removesuffix("\n") for line in lines]


def digest(*paths):
    digests = []
    for path in paths:
        with open(path, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "-".join(digests)


def check(name, source, write_theirs):
    """Compare the files `ids` and `text`. The owners are slow, so their digests are kept."""
    kept = CACHE / f"{name.replace('/', '-')}-{source}"
    if kept.exists() and kept.read_text() == digest("ids", "text"):
        return
    with open("their ids", "wb") as ids, open("their text", "wb") as text:
        write_theirs(owner_of(name), ids, text)
    kept.write_text(digest("their ids", "their text"))
    for output in ("ids", "text") if kept.read_text() != digest("ids", "text") else ():
        with open(output, "rb") as ours, open(f"their {output}", "rb") as theirs:
            for number, (found, expected) in enumerate(itertools.zip_longest(ours, theirs), 1):
                assert found == expected, f"{output} of record {number}"


@pytest.fixture(autouse=True)
def removed_outputs():
    yield
    for path in Path().iterdir():
        path.unlink()


@pytest.mark.parametrize("corpus", CORPORA, ids=lambda path: path.stem)
@pytest.mark.parametrize("name", [*PUBLISHED, *TRAINED])
def test_every_line_through_the_command(name, corpus):
    def write_theirs(owner, ids, text):
        decimal = list(map(str, range(1 << 18))).__getitem__
        for lines in batches(corpus):
            rows = owner.encode(lines)
            ids.write("".join([" ".join(map(decimal, row)) + "\n" for row in rows]).encode())
            text.write("\n".join([*owner.decode(rows), ""]).encode())

    for command, source, target in [("apply", corpus, "ids"), ("decode", "ids", "text")]:
        arguments = [command, "-c", path_of(name), "--ids", "-i", source, "-o", target]
        subprocess.run([*COMMAND, *arguments], check=True)
    check(name, f"{corpus.name}-{corpus.stat().st_size}", write_theirs)


@pytest.mark.parametrize("name", [*PUBLISHED, *TRAINED])
def test_source_code_as_documents(name):
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    documents = [path.read_bytes().decode() for path in paths]

    def write(encode, decode, ids, text):
        rows = encode(documents)
        ids.writelines(f"{row}\n".encode() for row in rows)
        text.writelines(f"{decoded!r}\n".encode() for decoded in decode(rows))

    ours = Tokenizer(path_of(name))
    with open("ids", "wb") as ids, open("text", "wb") as text:
        write(ours.encode_batch, ours.decode_batch, ids, text)
    source = f"python-{sysconfig.get_python_version()}"
    check(name, source, lambda owner, *files: write(owner.encode, owner.decode, *files))


@pytest.mark.parametrize("name", [name for name in [*PUBLISHED, *TRAINED] if "json" not in name])
def test_conversion_to_a_tokenizer_json(name):
    arguments = ["export", "--to", "huggingface", "-c", path_of(name), "-o", "converted"]
    result = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    if name == "suffix":  # whose control symbol is a plain word
        assert "cannot express" in result.stderr
        return
    lines = [line for corpus in CORPORA for line in next(batches(corpus))]
    rows = Tokenizer(path_of(name)).encode_batch(lines)
    assert by_tokenizers("converted").encode(lines) == rows
    assert Tokenizer("converted").encode_batch(lines) == rows
