"""What threads share. These races are likeliest on free-threaded Python."""

import random
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from strategies import Runner
from support import write

from bpe_cli import BPE, Tokenizer
from bpe_cli.jobs import counts, rewrites

THREADS = 8


def at_once(work):
    barrier = threading.Barrier(THREADS)

    def run(thread):
        barrier.wait()
        return work(thread)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_no_module_turns_the_gil_on():
    script = """
import importlib, pkgutil, sys, bpe_cli, tqdm
for module in pkgutil.walk_packages(bpe_cli.__path__, "bpe_cli."):
    importlib.import_module(module.name)
bpe_cli.learn([["low lower"]], "out.gz", scheme="raw")
bpe_cli.Tokenizer("out.gz").encode("low")
assert not sys._is_gil_enabled()"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_cache_is_renewed_while_others_read_it(monkeypatch):
    monkeypatch.setattr(rewrites, "FEW_CACHED_WORDS", 16)
    monkeypatch.setattr(rewrites, "MOST_CACHED_WORDS", 16)
    lines = [f"lower {number}" for number in range(3000)]
    expected = [f"low@@ er {'@@ '.join(str(number))}" for number in range(3000)]
    bpe = BPE("codes")
    assert at_once(lambda _: [*map(bpe.segment, lines)]) == [expected] * THREADS


def test_new_characters_are_classified_by_several_threads():
    bpe = BPE(write("c", "#version: 0.2 gpt2\nĠ t\n"))
    lines = [f"a{chr(code)} {chr(code)}1" for code in range(0x2000, 0x3400)]
    results = at_once(lambda _: [*map(bpe.segment, lines)])
    assert results == [[*map(BPE("c").segment, lines)]] * THREADS


def test_no_two_threads_get_the_same_dropout():
    shared, alone = (Tokenizer("codes", dropout=0.5, seed=1) for _ in range(2))
    line, calls = "lower " * 20, 500
    results = at_once(lambda _: [shared.units(line) for _ in range(calls)])
    drawn = [units for result in results for units in result]
    assert sorted(drawn) == sorted(alone.units(line) for _ in range(THREADS * calls))


@pytest.mark.parametrize(
    "command",
    [
        "vocab",
        "learn -s 300",
        "learn -s 300 --scheme paper",
        "learn -s 300 --scheme gpt2",
        "learn -s 300 --scheme raw",
        "learn -s 300 --continue-from codes",
        "learn --vocab-size 300",
        "apply -c codes",
        "apply -c codes --dropout 0.1 --seed 1",
    ],
)
def test_busy_workers_give_the_same_as_one(command, monkeypatch):
    """There is enough text for them to overlap, which is what ThreadSanitizer needs."""
    monkeypatch.setattr(counts, "LEAST_WORKER_BYTES", 1 << 16)
    monkeypatch.setattr(counts, "ALL_WORKERS_BYTES", 0)
    chance = random.Random(1)
    words = ["".join(chance.choices("lowerя日", k=chance.randint(1, 9))) for _ in range(20_000)]
    text = "".join(" ".join(chance.choices(words, k=9)) + "\n" for _ in range(6_000))
    expected = Runner(1 << 20, 1)(*command.split(), text=text)
    assert expected.count("\n") >= 100
    for workers in (2, 7):
        assert Runner(1 << 13, workers)(*command.split(), text=text) == expected
