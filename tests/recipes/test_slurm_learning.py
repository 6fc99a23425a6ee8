"""The cluster script's options. Run these with scripts/checks/slurm."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from documents import json_lines, some_documents
from support import DATA, ROOT, read, sample, write

pytestmark = pytest.mark.slurm

LANGUAGES = ["en", "ru"]


def test_raw_codes_with_parity_equal_one_machine(bpe):
    for language in LANGUAGES:
        os.mkdir(language)
        lines = sample(language).splitlines(keepends=True)
        write(f"{language}/0", "".join(lines[:16]))
        write(f"{language}/1", "".join(lines[16:]))
        write(f"dev.{language}", "".join(lines[:9]))
    options = ["-s", "150", "--scheme", "raw", "--parity", "dev.en", "--parity", "dev.ru"]
    command = [sys.executable, ROOT / "scripts/slurm.py", *options, "work", *LANGUAGES]
    subprocess.run(command, check=True, timeout=600)

    texts = [DATA / f"sample.{language}" for language in LANGUAGES]
    assert read("work/codes") == bpe("learn", "-i", *texts, *options).out
    assert read("work/codes") != bpe("learn", "-i", *texts, *options[:4]).out
    segmented = read("work/segmented/ru/0") + read("work/segmented/ru/1")
    assert segmented == bpe("apply", "-c", "work/codes", stdin=sample("ru")).out

    os.utime("dev.ru")
    again = subprocess.run(command, check=True, timeout=600, capture_output=True, text=True).stderr
    assert "count: 0 of 4" in again and "learn: 1 of 1" in again


def test_each_shard_of_documents_becomes_a_token_file(bpe):
    def run(*options):
        command = [sys.executable, ROOT / "scripts/slurm.py", "--field", "text", *options, "web"]
        return subprocess.run(command, check=True, timeout=600, capture_output=True, text=True)

    os.mkdir("web")
    shards = ["web/1.jsonl", "web/2.jsonl"]
    for seed, shard in enumerate(shards):
        # In a file of counts, a word that starts with U+FEFF loses it as a byte-order mark.
        write(shard, json_lines(text for text in some_documents(20, seed) if "\ufeff" not in text))
    learning = ["-s", "150", "--scheme", "raw"]
    run(*learning, "--to", "bin", "first")
    assert read("first/codes") == bpe("learn", *learning, "--field", "text", "-i", *shards).out

    applying = ["-c", "first/codes", "--to", "megatron"]
    assert run(*applying, "second").stderr == "apply: 2 of 2 tasks to run\n"
    bpe("apply", *applying, "--field", "text", "-i", shards[1], "-o", "alone")
    for name in ("first/tokens/web/2.jsonl.bin", "second/tokens/web/2.jsonl.bin"):
        assert Path(name).read_bytes() == Path("alone.bin").read_bytes()
    assert Path("second/tokens/web/2.jsonl.idx").read_bytes() == Path("alone.idx").read_bytes()
    os.remove("second/tokens/web/1.jsonl.idx")
    assert "apply: 1 of 2" in run(*applying, "second").stderr

    run("-c", "first/codes", "--to", "fairseq", "third")
    numbered = ["-c", "first/codes", "--ids", "third/dict.txt", "--field", "text"]
    bpe("apply", *numbered, "--to", "fairseq", "-i", shards[1], "-o", "alone")
    ids = Path("third/tokens/web/2.jsonl.bin").read_bytes()
    assert ids == Path("alone.bin").read_bytes() and ids.endswith(b"\2\0")
