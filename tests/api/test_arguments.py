"""What Python programs really pass to the API, and what they get back."""

import os
import pickle
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from dictionary_files import applied, export, learn
from support import DATA, ROOT, read, sample, write

import bpe_cli
from bpe_cli import BPE, BpeError, BpeWarning, Tokenizer

LINES = sample("en").splitlines()


@pytest.fixture
def bytewise():
    return {"codes": learn("c", "gpt2"), "ids": export("huggingface", "c", "t")}


@pytest.mark.parametrize("text", ["Hello\n\nworld", "one\n", "a\r", "\ufeffa\t\r\n b ", ""])
def test_a_byte_level_model_loses_nothing(bytewise, text):
    tokenizer = Tokenizer(**bytewise)
    ids, units = tokenizer.encode(text), tokenizer.units(text)
    assert tokenizer.decode(ids) == tokenizer.decode(units) == text
    assert len(ids) == len(units) == len(tokenizer.offsets(text))


def test_a_byte_level_model_keeps_the_tab_between_columns(bytewise):
    tokenizer, line = Tokenizer(**bytewise, columns=[1, 3]), "the end\tno\t of it"
    ids = tokenizer.encode(line)
    assert tokenizer.decode(ids) == tokenizer.decode(tokenizer.units(line)) == "the end\t of it"
    places = tokenizer.offsets(line)
    assert [line[start:end] for start, end in places] == [tokenizer.decode([n]) for n in ids]


def test_raw_codes_read_one_line_as_a_line_and_several_as_a_document():
    tokenizer = Tokenizer(learn("c", "raw"))
    assert tokenizer.encode("the\tend\r\n") == tokenizer.encode("the end")
    assert tokenizer.decode(tokenizer.encode("the\tend\r\nof it\n")) == "the\tend\r\nof it\n"


def test_a_mapping_of_ids_is_a_dictionary():
    tokenizer = Tokenizer("codes", ids={"<unk>": 7, "low": np.int64(500), "lo@@": 2})
    assert tokenizer.encode("low x") == [500, 7]
    assert len(tokenizer) == 501 and tokenizer.vocabulary == {"lo@@": 2, "<unk>": 7, "low": 500}
    with pytest.raises(BpeError, match="'3' is not an id"):
        tokenizer.decode([3])


@pytest.mark.parametrize("wrap", [lambda counts: counts, lambda counts: [counts]])
def test_a_counter_is_learned_from_with_its_counts(wrap):
    bpe_cli.learn(wrap(Counter(sample("en").split())), "counted", symbols=50)
    assert read("counted") == read(learn("c", "chars", "en", 50))


def test_counts_are_not_mixed_with_text_and_must_be_of_words():
    with pytest.raises(TypeError, match="counts and running text"):
        bpe_cli.learn([Counter(a=2), LINES])
    with pytest.raises(BpeError, match="is not one word"):
        bpe_cli.learn({"a 1\nb": 2})


def test_a_generator_gives_lines_unless_that_is_in_doubt():
    bpe_cli.learn((line for line in LINES), "generated", symbols=50)
    bpe_cli.learn(DATA.glob("sample.en"), "globbed", symbols=50)
    assert read("generated") == read("globbed") == read(learn("c", "chars", "en", 50))
    with pytest.raises(TypeError, match="is a file's name too"):
        bpe_cli.learn(iter(["codes"]))


def test_numpy_numbers_are_numbers():
    sizes = {"vocab_size": np.int64(400), "min_frequency": np.int32(2), "num_workers": np.int8(2)}
    assert len(bpe_cli.learn([LINES], "c", scheme="raw", **sizes)) == 400
    options = {"merges": np.int64(20), "dropout": np.float32(0.5), "columns": np.array([1])}
    seeded = Tokenizer("c", seed=np.int64(3), **options).encode(LINES[0])
    assert seeded == Tokenizer("c", merges=20).encode(LINES[0], dropout=0.5, seed=np.uint64(3))
    assert BPE("codes", np.int64(1)).segment("low") == "lo@@ w"
    with pytest.raises(TypeError, match="seed must be an integer"):
        Tokenizer("c", seed=0.37)


def test_notes_are_warnings():
    with pytest.warns(BpeWarning, match=r"gives only \d+ of 32000 ids"):
        bpe_cli.learn([LINES], scheme="raw", vocab_size=32000)
    with pytest.warns(BpeWarning, match="has no terms") as caught:
        Tokenizer("codes", glossary_file=write("empty", ""))
    assert [warning.filename for warning in caught] == [__file__]


class Tagged(Tokenizer):
    def __init__(self, codes, tag):
        super().__init__(codes)
        self.tag = tag


def test_a_pickled_subclass_keeps_its_attributes():
    copy = pickle.loads(pickle.dumps(Tagged("codes", "<2de>")))
    assert (type(copy), copy.tag, copy.units("lower")) == (Tagged, "<2de>", ["low@@", "er"])


def test_a_seeded_tokenizer_goes_on_where_it_was_pickled():
    tokenizer = Tokenizer(learn("c", "raw"), dropout=0.3, seed=5)
    first = tokenizer.encode_batch(LINES[:10])
    rest = [pickle.loads(pickle.dumps(tokenizer)).encode(LINES[10])]
    rest += tokenizer.encode_batch(LINES[10:])[1:]
    assert first + rest == applied("c", sample("en"), "--ids", "--dropout", 0.3, "--seed", 5)


@pytest.mark.memory
@pytest.mark.posix("/proc")
@pytest.mark.parametrize(
    "method",
    [
        "encode",
        *(pytest.param(name, marks=pytest.mark.usual_allocator) for name in ("units", "offsets")),
    ],
)
def test_one_huge_text_leaves_no_scratch_space_behind(method):
    script = f"""
import bpe_cli
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * 4096
tokenizer = bpe_cli.Tokenizer("{learn("c", "raw")}")
tokenizer.{method}("the end")
before = resident()
tokenizer.{method}("theend" * 400_000)
print(resident() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 40 << 20


def test_the_source_folder_says_that_it_is_not_compiled():
    shutil.copytree(ROOT / "bpe_cli", "bpe_cli", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    command = [sys.executable, "-S", "-c", "import bpe_cli; bpe_cli.Tokenizer"]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    error = subprocess.run(command, capture_output=True, text=True, env=clean).stderr
    assert "kernels that are not compiled" in error.splitlines()[-1]
