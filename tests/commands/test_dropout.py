import io
import math
import random
from collections import Counter

import pytest
from strategies import (
    Runner,
)
from subword_nmt import apply_bpe
from support import HEADER, sample, write

CODES = HEADER + "a a\na b\nab a\naa aa\nb a</w>\naa b\naba ba</w>\nab ab\n"


@pytest.mark.parametrize("word, probability", [("aaaaab", 0.1), ("abababa", 0.3), ("aabaaba", 0.7)])
def test_the_same_distribution_as_subword_nmt(bpe, word, probability):
    draws = 20_000
    options = ["-c", write("c", CODES), "--dropout", probability, "--seed", 1]
    lines = bpe("apply", *options, stdin=f"{word}\t{word}\n" * (draws // 2)).out
    ours = Counter(lines.replace("\t", "\n").splitlines())
    random.seed(1)
    original = apply_bpe.BPE(io.StringIO(CODES))
    theirs = Counter(original.segment(word, probability) for _ in range(draws))

    # A two-sample chi-squared test, at about p = 0.0001 by the Wilson-Hilferty approximation.
    splits = [split for split, count in (ours + theirs).items() if count >= 10]
    statistic = sum((ours[s] - theirs[s]) ** 2 / (ours[s] + theirs[s]) for s in splits)
    freedom = len(splits) - 1
    spread = 2 / (9 * freedom)
    assert freedom >= 4
    assert statistic < freedom * (1 - spread + 3.72 * math.sqrt(spread)) ** 3


def test_a_seed_gives_the_same_bytes_for_any_blocks_and_workers(bpe):
    text = sample("en") * 3
    bpe("learn", "-o", "c", stdin=text)
    options = ["apply", "-c", "c", "--dropout", 0.1, "--seed"]
    expected = bpe(*options, 1, stdin=text).out
    runs = [Runner(size, workers) for size in (1, 200, 1 << 20) for workers in (1, 2, 7)]
    assert {run(*options, 1, text=text) for run in runs} == {expected}
    assert bpe(*options, -2, stdin=text).out != expected
    assert len(set(expected.splitlines())) > 64  # a repeated line is drawn afresh


def test_a_line_does_not_depend_on_the_others(bpe):
    options = ["apply", "-c", "codes", "--dropout", 0.5, "--seed", 7]
    line = "lower " * 30
    results = {
        bpe(*options, stdin=f"{first}\n{line}").out.split("\n")[1] for first in ("", "low x")
    }
    results.add(bpe(*options, "-i", write("a", "l"), write("b", line)).out.split("\n")[1])
    assert len(results) == 1


def test_without_a_seed_runs_differ(bpe):
    runs = {bpe("apply", "-c", "codes", "--dropout", 0.5, stdin="lower " * 99).out for _ in "ab"}
    assert len(runs) == 2


def test_the_extremes(bpe):
    options = ["apply", "-c", "codes", "--glossaries", "er", "--dropout"]
    assert bpe(*options, 0, stdin="lower").out == "low@@ er"
    assert bpe(*options, 1, stdin="lower").out == "l@@ o@@ w@@ er"
