"""Learning a new byte-level model, which is written as a tokenizer.json."""

import json
import re
import tracemalloc
from collections import Counter

import naive
import naive_raw
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from published.owners import by_tiktoken, by_tokenizers
from strategies import examples, runners, texts
from support import DATA, read, write

import bpe_cli
from bpe_cli import BpeError, Tokenizer
from bpe_cli.model import patterns

pytestmark = pytest.mark.filterwarnings("ignore::bpe_cli.BpeWarning")

PATTERNS = {"cl100k": patterns.CL100K, "o200k": patterns.O200K}
ALPHABETS = ["ab", "aB's", "a12.", "aäя日😀", "कि्१।", ["a", "<|endoftext|>", "/", "\0"]]
SAMPLES = [DATA / f"sample.{language}" for language in ("en", "de", "ru")]
DOCUMENTS = [*map(read, SAMPLES), "def f():\n\n    return 12345  \r\n" * 3, "किताब की कीमत\n\n" * 3]


def as_json_lines(documents):
    return "".join(json.dumps({"text": document}) + "\n" for document in documents)


def merges_of(model):
    return list(map(tuple, json.loads(model)["model"]["merges"]))


def words_of(documents, pattern):
    pattern = pattern.replace("$", r"\Z")
    pieces = Counter(piece for each in documents for piece in regex.findall(pattern, each))
    return [(naive.first_symbols(piece, "gpt2"), count) for piece, count in pieces.items()]


def reference(languages, merges, developments=(), longest=999):
    def may_join(pair):
        return len("".join(pair)) <= longest and "".join(pair) != "<|endoftext|>"

    steps = naive_raw.steps(languages, developments, 2, may_join=may_join)
    return [pair for _, (pair, *_) in zip(range(merges), steps, strict=False)]


@examples(40)
@given(
    run=runners,
    documents=st.lists(texts(ALPHABETS, most_words=14), min_size=1, max_size=3),
    scheme=st.sampled_from(list(PATTERNS)),
    change=st.sampled_from([[], [], ["--split-digits"], ["--pattern", r"\s*\S+|\s+"]]),
    longest=st.sampled_from([None, None, 1, 3, 5]),
)
def test_the_merges_equal_the_naive_learner(run, documents, scheme, change, longest):
    pattern = change[1] if change[1:] else PATTERNS[scheme]
    if change == ["--split-digits"]:
        pattern = pattern.replace("{1,3}", "{1}")
    options = ["--scheme", scheme, *change, *["--max-length", longest] * bool(longest)]
    model = run("learn", "-s", 30, "--field", "text", *options, text=as_json_lines(documents))
    assert merges_of(model) == reference([words_of(documents, pattern)], 30, (), longest or 999)


@examples(15)
@given(runners, texts(ALPHABETS), st.integers(0, 20), st.sampled_from(list(PATTERNS)))
def test_continuing_equals_learning_at_once(run, text, first, scheme):
    write("start", run("learn", "--whole", "-s", first, "--scheme", scheme, text=text))
    continued = run("learn", "--whole", "-s", 30 - first, "--continue-from", "start", text=text)
    at_once = run("learn", "--whole", "-s", 30, "--scheme", scheme, text=text)
    assert merges_of(continued) == merges_of(at_once)


def test_parity_and_temperature(bpe):
    learn = ["learn", "--scheme", "o200k", "-s", 40, "-i"]
    languages = [words_of(read(path).splitlines(), patterns.O200K) for path in SAMPLES]
    model = bpe(*learn, *SAMPLES, "--parity", *SAMPLES).out
    assert merges_of(model) == reference(languages, 40, languages)
    # At this temperature, a text and four copies of it weigh the same.
    inputs = [write("large", "ab ab cd\n" * 8), write("small", "ef ef gh\n" * 2)]
    assert (
        bpe(*learn, *inputs, "--temperature", 1e9).out == bpe(*learn, *inputs, *inputs[1:] * 3).out
    )


@pytest.mark.parametrize("scheme", PATTERNS)
@pytest.mark.parametrize("digits", [[], ["--split-digits"]])
def test_tokenizers_and_tiktoken_give_our_ids(bpe, scheme, digits):
    options = ["--scheme", scheme, *digits, "--vocab-size", 700, "--field", "text"]
    bpe("learn", *options, "-o", "model", stdin=as_json_lines(DOCUMENTS))
    bpe("export", "--to", "tiktoken", "-c", "model", "-o", "ranks")
    pattern = patterns.with_single_digits(PATTERNS[scheme]) if digits else PATTERNS[scheme]
    documents = [*DOCUMENTS, "a \n ", "a \n \nb", "1234567<|endoftext|>"]
    ours = Tokenizer("model")
    rows = ours.encode_batch(documents)
    assert rows == by_tokenizers("model").encode(documents)
    assert rows == by_tiktoken("ranks", pattern).encode(documents)
    assert ours.decode_batch(rows) == documents
    assert (len(ours), ours.eos_id, len(ours.encode("\n\n"))) == (700, 699, 1)


@pytest.mark.toolkits
@pytest.mark.parametrize("scheme", PATTERNS)
def test_transformers_gives_our_ids(bpe, scheme):
    from transformers import AutoTokenizer

    ours = bpe_cli.learn(texts=DOCUMENTS, output="model", scheme=scheme, vocab_size=700)
    bpe("export", "--to", "transformers", "-c", "model", "-o", "folder")
    theirs, documents = AutoTokenizer.from_pretrained("folder"), [*DOCUMENTS, "a \n ", "1234567"]
    assert theirs(documents).input_ids == ours.encode_batch(documents)
    assert (len(theirs), theirs.eos_token_id) == (700, 699)


@pytest.mark.parametrize("scheme", ["gpt2", "o200k"])
def test_special_tokens_come_last_and_count_towards_the_size(bpe, scheme):
    specials = ["<|endoftext|>", '<|a "b"|>', "<｜ü｜>"]
    options = ["--scheme", scheme, "--special", *specials, "-i", *SAMPLES, "-o", "model"]
    bpe("learn", "--vocab-size", 400, *options)
    text = "".join(specials)
    assert Tokenizer("model", allow_special=True).encode(text) == [397, 398, 399]
    assert by_tokenizers("model", allow_special=True).encode([text]) == [[397, 398, 399]]
    assert "it has 259 ids" in bpe("learn", "--vocab-size", 258, *options, status=1).err


def test_no_merge_spells_a_special_token(bpe):
    bpe("learn", "--scheme", "o200k", "--special", "end", "-o", "model", stdin="end\n" * 9)
    tokenizer = Tokenizer("model")
    assert tokenizer.decode(tokenizer.encode("end")) == "end"


def test_the_size_of_gpt2_codes_is_that_of_their_export(bpe):
    bpe("learn", "--scheme", "gpt2", "--vocab-size", 400, "-i", *SAMPLES, "-o", "codes")
    exported = json.loads(bpe("export", "--to", "huggingface", "-c", "codes").out)
    assert sorted(exported["model"]["vocab"].values()) == list(range(400))


@pytest.mark.parametrize("scheme", ["raw", "gpt2"])
def test_max_length_limits_the_units_of_codes(bpe, scheme):
    def longest(*options):
        text = "ประเทศไทยมีประชากรประมาณเจ็ดสิบล้านคน\n" * 10
        codes = bpe("learn", "--scheme", scheme, *options, stdin=text).out
        return max(len(line.split(" ")[-2] + line.split(" ")[-1]) for line in merge_lines(codes))

    def merge_lines(codes):
        return re.findall(r"(?m)(?<= merge ).*" if scheme == "raw" else r"(?<=\n).+", codes)

    assert longest() > 8 >= longest("--max-length", 8) > 4


@pytest.mark.parametrize(
    "options, message",
    [
        (["--max-length", 4], "--max-length does not go with the chars scheme"),
        (["--scheme", "raw", "--max-length", 0], "--max-length must be at least 1"),
        (["--scheme", "raw", "--special", "<x>"], "--special does not go with raw codes"),
        (["--scheme", "raw", "--pattern", "a"], "--pattern does not go with the raw scheme"),
        (["--scheme", "o200k", "--special", "a"], "'a', which is another unit already"),
        (["--scheme", "o200k", "--special", ""], "not empty"),
        (["--scheme", "o200k", "--normalize", "nfc"], "--normalize does not go with the o200k"),
    ],
)
def test_options_that_do_not_fit_are_refused(bpe, options, message):
    assert message in bpe("learn", *options, stdin="a", status=2).err


def test_a_bad_pattern_is_quoted(bpe):
    error = bpe("learn", "--scheme", "o200k", "--pattern", "(a$", stdin="a", status=1).err
    assert "'(a$' is no regular expression" in error


@pytest.mark.parametrize("scheme", ["o200k", "raw", "chars"])
def test_texts_are_documents(bpe, scheme):
    documents = [*DOCUMENTS, "", '"\\', "lone \ud800 " * 3]
    bpe_cli.learn(texts=iter(documents), output="model", scheme=scheme, symbols=300)
    options = ["--scheme", scheme, "-s", 300, "--field", "text"]
    assert read("model") == bpe("learn", *options, stdin=as_json_lines(documents)).out


@pytest.mark.memory
def test_texts_are_not_kept():
    tracemalloc.start()
    try:
        documents = ("word " * 2000 + str(number % 10) for number in range(4000))
        bpe_cli.learn(texts=documents, scheme="o200k", symbols=5, num_workers=2)
        assert tracemalloc.get_traced_memory()[1] < 20 * 10**6  # of 40 MB
    finally:
        tracemalloc.stop()


def test_texts_that_are_none_or_fail():
    def failing():
        yield from DOCUMENTS
        raise KeyError("text")

    with pytest.raises(KeyError):
        bpe_cli.learn(texts=failing(), output="model")
    with pytest.raises(BpeError, match="no words"):
        bpe_cli.learn(texts=[])
    for arguments in [
        {"texts": "one string"},
        {"texts": [["a", "batch"]]},
        {"texts": ["a"], "paths": SAMPLES},
        {"texts": ["a"], "parity": SAMPLES[0]},
    ]:
        with pytest.raises(TypeError):
            bpe_cli.learn(**arguments)
