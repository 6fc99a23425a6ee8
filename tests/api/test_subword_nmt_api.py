import doctest
import io
import logging
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import naive
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    examples,
    texts,
)
from subword_nmt import apply_bpe
from support import DATA, HEADER, TOY_CODES, merges_in, read, sample, write

from bpe_cli import BPE, BpeError, decode, learn_bpe, read_vocabulary
from bpe_cli.api import subword_nmt


@pytest.fixture(autouse=True)
def never_prints(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def test_the_examples_in_the_docstrings():
    assert doctest.testmod(subword_nmt, verbose=False) == (0, 2)


def test_codes_from_a_path_or_an_open_file():
    with open("codes", encoding="utf-8") as text, open("codes", "rb") as binary:
        for codes in ("codes", Path("codes"), text, text, binary, io.StringIO(TOY_CODES)):
            assert BPE(codes).segment("lower") == "low@@ er"


@pytest.mark.parametrize("line", ["", "\n", "  lower   low \r\n", "lower", " ", "xer lowerx\n"])
def test_the_same_results_as_subword_nmt(line):
    arguments = (3, "|", {"lo|", "w"}, ["er"])
    ours, theirs = BPE("codes", *arguments), apply_bpe.BPE(io.StringIO(TOY_CODES), *arguments)
    assert ours.process_line(line) == theirs.process_line(line)
    assert ours.segment(line) == theirs.segment(line)
    tokens = line.strip("\r\n").split(" ")
    assert ours.segment_tokens(tokens) == theirs.segment_tokens(tokens)


def test_assigning_a_vocabulary_takes_effect():
    bpe = BPE("codes")
    assert bpe.segment("low") == "low"
    bpe.vocab = read_vocabulary(io.StringIO("lo@@ 5\nlow 1\n"), 2)
    assert (bpe.vocab, bpe.segment("low")) == ({"lo@@"}, "lo@@ w")
    bpe.vocab = None
    assert bpe.segment("low") == "low"


def test_what_wrappers_of_subword_nmt_expect():
    class Text(str):
        pass

    with open(write("v", "lo@@ 5\ner 5\n"), encoding="utf-8") as file:
        bpe = BPE("codes", separator=Text("@@"), vocab=file)
    assert bpe.process_line(Text("lower")) == "lo@@ w@@ er"
    bpe.glossaries = [Text("owe")]
    assert (bpe.glossaries, bpe.segment("lower")) == (("owe",), "l@@ owe@@ r")
    assert bpe.bpe_codes == apply_bpe.BPE(io.StringIO(TOY_CODES)).bpe_codes
    assert BPE("codes", tabs_in_words=True).segment("low\tlow") == "low@@ \t@@ low"


def test_dropout_follows_random_and_leaves_no_trace():
    bpe, line = BPE("codes"), "lower " * 50
    random.seed(3)
    first, second = bpe.segment(line, 0.5), bpe.segment(line, dropout=0.5)
    random.seed(3)
    assert bpe.segment(line, 0.5) == first != second
    assert bpe.segment_tokens(["low"], 1) == ["l@@", "o@@", "w"]
    assert bpe.segment("lower") == "low@@ er"


def test_pickling_keeps_every_setting():
    bpe = BPE("codes", 3, "|", glossaries=[r"\d+"])
    bpe.vocab = {"lo|"}
    Path("codes").unlink()
    assert pickle.loads(pickle.dumps(bpe)).segment("lower42") == "lo| w| e| r| 42"


@pytest.mark.parametrize(
    "codes, expected",
    [
        ("#version: 0.2 gpt2\nl o\n", "lo Ġ lo w"),
        ("#version: 0.1\nl o\n", "lo lo@@ w"),
        ("#version: 0.2\nl o\n", "l@@ o lo@@ w"),
    ],
    ids=["gpt2", "paper", "chars"],
)
def test_pickling_keeps_the_scheme(codes, expected):
    """The merges are the same, so the scheme cannot be told from them."""
    assert pickle.loads(pickle.dumps(BPE(io.StringIO(codes)))).segment("lo low") == expected


@examples(10)
@given(st.lists(texts(["lower"]), min_size=4, max_size=8))
def test_shared_by_threads(lines):
    bpe = BPE("codes", glossaries=["w+e"])
    expected = [naive.segment(line, merges_in(TOY_CODES), glossaries=["w+e"]) for line in lines]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bpe.process_line, lines * 50)) == expected * 50


@pytest.mark.posix("fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_used_after_a_fork():
    bpe = BPE("codes")
    bpe.segment("low")
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(bpe.segment("low lower")))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert results.get() == bpe.segment("low lower") == "low low@@ er"


def test_learn_bpe_takes_paths_files_and_lines(bpe):
    expected = bpe("learn", "-s", 50, stdin=sample("de")).out
    for source in (DATA / "sample.de", io.StringIO(sample("de")), sample("de").splitlines()):
        codes = io.StringIO()
        learn_bpe(source, codes, 50)
        assert codes.getvalue() == expected
    learn_bpe(DATA / "sample.de", Path("out"), 50, num_workers=3)
    assert read("out") == expected


def test_learn_bpe_options(caplog):
    caplog.set_level(logging.INFO)
    learn_bpe(["xy xy"], "out", 9)  # logs nothing
    learn_bpe(["ab 3", "cd 2"], "out", 9, 3, verbose=True, is_dict=True, total_symbols=True)
    assert read("out") == HEADER + "a b</w>\n"
    assert caplog.messages == ["pair 0: a b</w> -> ab</w> (frequency 3)"]


def test_learn_bpe_will_not_overwrite_an_open_corpus():
    with open(write("text", "ab ab"), encoding="utf-8") as text, pytest.raises(BpeError):
        learn_bpe(text, "text", 5)
    assert read("text") == "ab ab"


def test_decode():
    assert decode("lo| w er|", separator="|") == "low er"
    assert decode("Hello Ġworld", scheme="gpt2") == "Hello world"


@pytest.mark.parametrize(
    "call, error",
    [
        (lambda: BPE("missing"), FileNotFoundError),
        (lambda: BPE(write("c", HEADER + "abc\n")), BpeError),
        (lambda: BPE("codes", vocab=set()), BpeError),
        (lambda: BPE("codes", glossaries="abc"), TypeError),
        (lambda: BPE("codes", vocab=["lo@@ 5\n"]), BpeError),
        (lambda: BPE("codes", vocab={"lower"}), BpeError),
        (lambda: BPE("codes").segment_tokens("a b"), TypeError),
        (lambda: BPE("codes").segment("a", 1.5), ValueError),
        (lambda: BPE("codes").segment("\ud800"), ValueError),
        (lambda: BPE("codes", separator="@").segment("a@"), BpeError),
        (lambda: read_vocabulary(["a 1"], 2), BpeError),
        (lambda: learn_bpe([], io.StringIO(), 5), BpeError),
        (lambda: learn_bpe("codes", "codes", 5), BpeError),
    ],
)
def test_failures_are_exceptions(call, error):
    with pytest.raises(error):
        call()
