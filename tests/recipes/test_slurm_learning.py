"""The cluster script's options for learning. Run these with scripts/checks/slurm."""

import os
import subprocess
import sys

import pytest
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
