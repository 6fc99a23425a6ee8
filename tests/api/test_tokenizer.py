"""bpe_cli.Tokenizer and bpe_cli.learn, against the commands."""

import json
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from unittest import mock

import naive
import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_texts import codes_and_texts
from strategies import Runner
from support import DATA, read, sample, write

import bpe_cli
from bpe_cli import BpeError, Tokenizer
from bpe_cli.api import tokenizer as tokenizer_module

SAMPLES = [DATA / "sample.en", DATA / "sample.de"]
LINES = (sample("en") + sample("de") + sample("ru")).splitlines()
run = Runner()


def ids_by_line(text):
    return [[*map(int, line.split())] for line in text.split("\n")[:-1]]


@pytest.fixture
def raw():
    return bpe_cli.learn(SAMPLES, "raw", scheme="raw", vocab_size=700)


@pytest.fixture(params=["raw", "chars", "paper", "gpt2"])
def options(request):
    """Codes of each scheme, with a dictionary that lacks some units."""
    units = bpe_cli.learn(SAMPLES, "learned", scheme=request.param, symbols=200).units
    seen = dict.fromkeys(unit for line in LINES[:64] for unit in units(line))
    numbered = {unit: n for n, unit in enumerate(["<pad>", "<unk>", "<s>", "</s>", *seen])}
    return {"codes": "learned", "ids": write("ids.json", json.dumps(numbered))}


@given(codes_and_texts(), st.sampled_from([0, 0.3]), st.sampled_from([1, 20, 1 << 18]))
def test_every_method_agrees_with_the_command(case, dropout, task_bytes):
    codes, text = case
    lines = text.split("\n")
    command = ["apply", "-c", write("raw", codes), "--dropout", dropout, "--seed", 7]
    units = [naive.WORD.findall(line) for line in run(*command, text=text + "\n").split("\n")[:-1]]
    ids = ids_by_line(run(*command, "--ids", text=text + "\n"))

    def new():
        return Tokenizer("raw", dropout=dropout, seed=7, num_workers=3)

    assert list(map(new().units, lines)) == units
    assert list(map(new().encode, lines)) == ids
    with mock.patch.object(tokenizer_module, "TASK_BYTES", task_bytes):
        assert new().encode_batch(line + "\n" for line in lines) == ids
        flat, offsets = new().encode_batch(lines, flat=True)
    assert [flat[start:end].tolist() for start, end in pairwise(offsets)] == ids

    tokenizer = new()
    for line, line_units, line_ids in zip(lines, units, ids, strict=True):
        assert tokenizer.decode(line_ids) == " ".join(naive.WORD.findall(line.lstrip("\ufeff")))
        for unit, (start, end) in zip(line_units, tokenizer.offsets(line), strict=True):
            if unit.startswith("<0x"):
                assert (end - start, int(unit[3:5], 16) in line[start].encode()) == (1, True)
            else:
                assert line[start:end] == unit.removeprefix("▁")


def test_a_dictionary_numbers_any_scheme(options):
    tokenizer = Tokenizer(**options)
    written = run("apply", "-c", "learned", "--ids", "ids.json", text="\n".join([*LINES, ""]))
    assert tokenizer.encode_batch(LINES) == ids_by_line(written)
    numbered = json.loads(read("ids.json"))
    assert tokenizer.vocabulary == numbered
    assert len(tokenizer) == len(numbered)
    assert (tokenizer.pad_id, tokenizer.unk_id, tokenizer.bos_id, tokenizer.eos_id) == (0, 1, 2, 3)
    assert tokenizer.encode(LINES[-1]) == [numbered.get(u, 1) for u in tokenizer.units(LINES[-1])]
    assert tokenizer.decode([2, *tokenizer.encode(LINES[0]), 3, 0]) == LINES[0]


def test_dropout_stays_inside_the_dictionary(options):
    tokenizer = Tokenizer(**options, dropout=0.5)
    known = LINES[:64]
    dropped = tokenizer.encode_batch(known, seed=1)
    assert dropped != tokenizer.encode_batch(known, dropout=0)
    assert list(map(tokenizer.decode, dropped)) == known
    units = tokenizer.units(known[0], seed=1)
    assert [tokenizer.vocabulary[unit] for unit in units] == dropped[0]
    assert len(tokenizer.offsets(known[0], seed=1)) == len(units)


def test_seeds(raw):
    def draws(tokenizer, **seed):
        return [tokenizer.encode(LINES[0], dropout=0.3, **seed) for _ in range(2)]

    first, second = draws(raw, seed=1)
    assert first == second != draws(raw, seed=2)[0]
    seeded = draws(Tokenizer("raw", seed=1))
    assert seeded == draws(Tokenizer("raw", seed=1))
    assert seeded[0] != seeded[1]
    random.seed(1)
    unseeded = draws(raw)
    random.seed(1)
    assert unseeded == draws(raw) != draws(raw)


def test_offsets_in_other_schemes():
    assert Tokenizer("codes").offsets("\ufeffä  lower") == [(1, 2), (4, 7), (7, 9)]
    gpt2 = Tokenizer(["#version: 0.2 gpt2", "Ġ l"])
    assert gpt2.offsets("ä lo") == [(0, 1), (0, 1), (1, 3), (3, 4)]


def test_the_options_of_apply():
    def units(text="lower", **options):
        return " ".join(Tokenizer("codes", **options).units(text))

    assert units(merges=1, separator="~") == "lo~ w~ e~ r"
    assert units(scheme="paper") == "low@@ e@@ r"
    assert units(vocabulary=["low@@ 5", "er 1"], vocabulary_threshold=2) == "low@@ e@@ r"
    assert units(glossaries=["we"]) == units(glossary_file=write("terms", "we")) == "l@@ o@@ we@@ r"
    assert units("a\tb", tabs_in_words=True) == "a@@ \t@@ b"


def test_columns(raw):
    tokenizer, row = Tokenizer("raw", columns=[3, 1]), "the\t0.87\t\ufeffand"
    assert tokenizer.units(row) == ["▁the", "▁and"]
    assert tokenizer.offsets(row) == [(0, 3), (10, 13)]
    assert tokenizer.encode_batch([row, row]) == [tokenizer.encode(row)] * 2
    assert tokenizer.encode(row) == raw.encode("the and")
    with pytest.raises(BpeError, match="text 1: there is no column 3"):
        tokenizer.encode_batch([row, "a\tb"])


def test_numpy_shares_the_flat_buffers_and_decodes(raw):
    flat = raw.encode_batch(LINES * 300, flat=True)
    ids, offsets = numpy.asarray(flat.ids), numpy.asarray(flat.offsets)
    assert (ids.dtype, offsets.dtype, len(offsets)) == ("int32", "int64", 300 * len(LINES) + 1)
    assert raw.decode(ids[offsets[-2] :]) == LINES[-1]
    ids[0] = 5
    assert flat.ids[0] == 5
    assert [part.tolist() for part in raw.encode_batch([], flat=True)] == [[], [0]]


def test_it_pickles_and_is_shared_by_threads(options):
    tokenizer = Tokenizer(**options)
    expected = tokenizer.encode_batch(LINES)
    assert pickle.loads(pickle.dumps(tokenizer)).encode_batch(LINES) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tokenizer.encode_batch, [LINES * 40] * 8)) == [expected * 40] * 8


@pytest.mark.posix("fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_forks(options):
    tokenizer = Tokenizer(**options)
    expected = tokenizer.encode_batch(LINES)
    assert tokenizer.encode_batch(LINES * 40) == expected * 40  # on threads, before the fork

    def child():
        assert tokenizer.encode_batch(LINES * 40) == expected * 40

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    assert process.exitcode == 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda raw: Tokenizer("codes").units("a\nb"), BpeError, "several lines"),
        (lambda raw: raw.encode_batch("ab"), TypeError, "list of lines"),
        (lambda raw: raw.encode_batch(["a", None]), TypeError, "NoneType"),
        (lambda raw: raw.encode("a", dropout=2), BpeError, "dropout must be"),
        (lambda raw: raw.decode([700]), BpeError, "'700' is not an id"),
        (lambda raw: raw.decode([2**70]), BpeError, "is not an id"),
        (lambda raw: raw.decode(["▁nonsense"]), BpeError, "'▁nonsense' is not a unit"),
        (lambda raw: raw.encode("a", dropout=0.1, seed=0.37), TypeError, "seed must be an integer"),
        (lambda raw: raw.decode([1.5]), TypeError, "float"),
        (lambda raw: Tokenizer("codes").encode("a"), BpeError, "ids must name a dictionary"),
        (lambda raw: Tokenizer("raw", separator="~"), BpeError, "separator does not go"),
        (lambda raw: bpe_cli.learn(SAMPLES, size=5), TypeError, "size"),
        (lambda raw: bpe_cli.learn(SAMPLES, symbols=5, vocab_size=5), BpeError, "does not go"),
        (lambda raw: Tokenizer("raw", merges=-5), BpeError, "merges must be"),
        (lambda raw: Tokenizer("absent"), FileNotFoundError, "'absent'$"),
        (lambda raw: bpe_cli.learn([]), BpeError, "at least one input"),
    ],
)
def test_mistakes(raw, call, error, message):
    with pytest.raises(error, match=message):
        call(raw)


@pytest.mark.parametrize(
    "options",
    [
        {"symbols": 150, "total_symbols": True, "min_frequency": 3, "separator": "~"},
        {"scheme": "raw", "vocab_size": 500, "split_digits": True, "glossary_file": "terms"},
        {"symbols": 50, "parity": SAMPLES, "continue_from": "codes", "glossaries": ["th."]},
        {"symbols": 50, "temperature": 3, "transliterate": "iso9", "columns": [1]},
    ],
)
def test_learn_writes_what_joint_learn_does(bpe, options):
    write("terms", "the\n")
    tokenizer = bpe_cli.learn(SAMPLES, "ours", write_vocabulary=["a", "b"], **options)
    tokenizer.save("saved")
    flags = []
    for name, value in options.items():
        values = [] if value is True else value if isinstance(value, list) else [value]
        flags += ["--" + name.replace("_", "-"), *values]
    codes = bpe("joint-learn", "-i", *SAMPLES, "--write-vocabulary", "c", "d", *flags).out
    assert [read(name) for name in ("ours", "saved", "a", "b")] == [
        codes,
        codes,
        read("c"),
        read("d"),
    ]
    units = [unit for line in sample("en").splitlines() for unit in tokenizer.units(line)]
    assert naive.vocabulary(" ".join(units)) == read("a")


def test_subword_nmt_shapes_drop_a_byte_order_mark_too():
    assert bpe_cli.BPE("codes").process_line("\ufefflow \ufeff\n") == "low \ufeff\n"
    assert bpe_cli.decode("\ufefflo@@ w") == "low"


@pytest.mark.parametrize("largest", [9, 9_999_999, 10_000_000, 2**31 - 1])
def test_ids_of_any_size_and_units_of_any_length(largest):
    """Small ids and short units have quicker paths, to write and to decode."""
    ids = {"<unk>": 0} | {"a" * size: size for size in range(1, 9)}
    ids |= {"b" * size: 100 + size for size in range(12, 20)} | {"c": largest}
    write("codes", "#version: 0.2\na a</w>\n")
    write("ids.json", json.dumps(ids))
    assert (
        run("apply", "-c", "codes", "--ids", "ids.json", text="c a c\n")
        == f"{largest} 1 {largest}\n"
    )
    tokenizer, words = Tokenizer("codes", ids=ids), [*ids, *ids][1:]
    assert tokenizer.decode([ids[word] for word in words]) == " ".join(words)
    for absent in (10, 10**6, 2**31, 2**64, -(2**64)):
        with pytest.raises(BpeError, match="is not an id"):
            tokenizer.decode([1, absent])
