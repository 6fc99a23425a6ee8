"""--field and --whole: records that are not lines."""

import gzip
import itertools
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from unittest import mock

import pyarrow
import pyarrow.parquet
import pytest
from documents import documents_in, ids_in, json_lines, learn_model, packed, some_documents
from hypothesis import given
from hypothesis import strategies as st
from strategies import Runner, examples, runners
from support import COMMAND, DATA, peak_kilobytes, read, read_soon, sample, write

import bpe_cli
from bpe_cli.streams.documents import whole

KINDS = ["gpt2", "cl100k", "o200k", "raw", "sentencepiece"]
FIELD = ["--field", "text"]
APPLY = ["apply", "-c", "codes", *FIELD]
BYTES = ["--scheme", "gpt2"]


def write_parquet(path, values, kind=None, **options):
    table = pyarrow.table({"n": range(len(values)), "text": pyarrow.array(values, kind)})
    pyarrow.parquet.write_table(table, path, **options)
    return path


def read_back(run, *options, text):
    """The documents that the reader finds, through a model that has only the bytes."""
    model = ["-c", write("bytes", "#version: 0.2 gpt2\nĠ Ġ\n")]
    units = run("apply", *model, *options, text=text)
    return documents_in(run("decode", *model, *FIELD, text=units))


@pytest.mark.parametrize("kind", KINDS)
def test_documents_get_their_owners_ids_and_come_back(bpe, kind):
    encode, _ = learn_model(bpe, kind)
    documents = some_documents(40)
    write_parquet("shard", documents, row_group_size=7)
    model = ["-c", "model", *FIELD]
    ids = bpe("apply", *model, "--ids", stdin=json_lines(documents)).out
    assert ids_in(ids) == list(map(encode, documents))
    assert bpe("apply", *model, "--ids", "-i", "shard").out == ids
    if kind == "raw":  # as in SentencePiece, spaces only separate words
        documents = [re.sub(" +", " ", text).strip(" ") for text in documents]
    assert documents_in(bpe("decode", *model, "--ids", stdin=ids).out) == documents
    units = bpe("apply", *model, "-i", "shard").out
    assert documents_in(bpe("decode", *model, stdin=units).out) == documents


texts = st.text(st.characters(codec="utf-8") | st.sampled_from('"\\/\n\r\t ufeff\ufeff'))
others = st.recursive(
    st.none() | st.floats() | st.integers() | texts,
    lambda inner: st.lists(inner) | st.dictionaries(st.just("text") | texts, inner),
    max_leaves=5,
)
layouts = st.tuples(st.booleans(), st.sampled_from(["\n", "\r\n", "\n \n", "\n\ufeff", " \n\t"]))


@given(runners, st.lists(st.tuples(texts, others, layouts), max_size=6), st.booleans())
def test_json_lines_are_read_as_python_reads_them(run, records, has_last_line_end):
    lines = "".join(
        json.dumps({"a": other, "text": text, "z": other}, ensure_ascii=escapes) + ending
        for text, other, (escapes, ending) in records
    )
    lines = "\ufeff" + (lines if has_last_line_end else lines.rstrip("\r\n\ufeff"))
    assert read_back(run, *FIELD, text=lines) == [text for text, _, _ in records]


@pytest.mark.parametrize(
    ("line", "document"),
    [
        (r'{"text": "\ud83d\ude00 \uD83D\uDE00 \u00e9\u00C9\/"}', "😀 😀 éÉ/"),
        (r'{"text": "\ud83d a \ude00\ud83d\ud83d\ude00\ud83d"}', "\ufffd a \ufffd\ufffd😀\ufffd"),
        (r'{"title": "\ud83d", "text": "\\ud83d"}', r"\ud83d"),
        (r'{"text": "first", "te\u0078t": "last"}', "last"),
        ('{"score": NaN, "n": ' + "9" * 5000 + ', "text": "é"}', "é"),
        ('{"html": "' + "<p>" * 10**6 + '", "text": "small"}', "small"),
    ],
    ids=["pairs", "lone surrogates", "in another field", "twice", "numbers", "a huge field"],
)
def test_odd_json(line, document):
    assert read_back(Runner(), *FIELD, text=line) == [document]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "lo', "this one does not end"),
        (b'{\r\n  "text": "low"\r\n}', "jq -c . joins its lines"),
        (b'{"text":\n"low"}', "this one does not end"),
        (b'{"text": "low"}{"text": "low"}', "Extra data at character 16"),
        (b'{"text": "low"}\r{"text": "low"}', "these lines end in CR"),
        (b"{'text': 'low'}", "double quotes at character 2: \"'text': 'low'}\""),
        (b'[\n{"text": "low"}]', "this is an array; jq -c '.[]'"),
        (b'[{"text": "low"}]', "this is an array; jq -c '.[]'"),
        (b"```json", "this is '```json'"),
        (b'{"text": "a\tb"}', r"Invalid control character at character 12: '\tb"),
        (b'{"body": "low", "id": 1}', "there is no field 'text', only 'body', 'id'"),
        (b'{"text": null}', "the field 'text' is null, not a string"),
        (b'{"text": ["low"]}', "the field 'text' is an array, not a string"),
        (b'"low"', "an object on each line: this is a string"),
        (b'{"a": ' + b"[" * 99_999, "nested too deeply"),
        (b'{"text": "a\xff"}', "invalid UTF-8"),
        (b'{"text": "a\xfe\x80\x80\x80"}', "invalid UTF-8"),
        (b'{"text": "caf\xe9"}', "invalid UTF-8"),
        (b'{"text": "a\\nb"}', "the record has a line end"),
    ],
    ids=itertools.count(),
)
def test_errors_name_the_file_and_the_line(bpe, line, message):
    good = b'{"text": "low"}\n'
    Path("bad.gz").write_bytes(gzip.compress(good + b"\n" + good + line + b"\n" + good))
    error = bpe(*APPLY, "-i", "-", "bad.gz", "-o", "out", stdin=good, status=1).err
    assert error.startswith("bpe: error: bad.gz, line 4: ") and error.count("\n") == 1
    assert message in error and not os.path.exists("out")


@pytest.mark.parametrize("command", [["apply", "-c", "codes"], ["count", "-c", "codes"], ["learn"]])
def test_a_forgotten_field_gets_a_warning(bpe, command):
    inputs = ["-i", write("a", "low\n"), write("b", '\ufeff{"text": "low"}\r\n' * 2), "b"]
    assert bpe(*command, *inputs).err.count("warning: the text seems to be JSON Lines") == 1
    assert "warning" not in bpe(*command, *FIELD, "-i", "b").err
    assert "warning" not in bpe(*command, stdin='{"low": low} lower\n{"a": 1}\n').err


def test_each_json_line_is_answered_at_once():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*COMMAND, *APPLY], **pipes) as process:
        process.stdin.write(b'{"text": "lower"}\n')
        assert read_soon(process) == b"low@@ er\n"


@examples(10)
@given(runners)
def test_dropout_goes_by_the_record_and_not_by_the_line(run):
    lines = ["lower low lower"] * 20
    options = ["apply", "-c", "codes", "--dropout", 0.4, "--seed", 1]
    spaced = json_lines(lines).replace("\n", "\n\n")
    assert run(*options, *FIELD, text=spaced) == run(*options, text="\n".join(lines) + "\n")


@pytest.mark.parametrize(
    "kind", [pyarrow.large_string(), pyarrow.dictionary(pyarrow.int32(), pyarrow.string())]
)
def test_parquet_and_json_lines_together(bpe, kind):
    inputs = [
        write_parquet("a", ["low", ""] * 5000, kind),
        write_parquet("empty", [], kind),
        write("b", json_lines(["lower"])),
    ]
    assert bpe(*APPLY, "-i", *inputs).out == "low\n\n" * 5000 + "low@@ er\n"


def test_parquet_errors(bpe):
    def error(*options, **settings):
        return bpe("apply", "-c", "codes", *options, status=1, **settings).err

    rows = ["low"] * 5000
    assert "a, row 5001: the field 'text' is null" in error(
        *FIELD, "-i", write_parquet("a", [*rows, None])
    )
    assert "a, row 5002: the record has a line end" in error(
        *FIELD, "-i", write_parquet("a", [*rows, "", "a\nb"])
    )
    for fault in (b"\xff", b"\xe9"):
        unchecked = pyarrow.array([b"low", fault], pyarrow.binary()).view(pyarrow.string())
        assert "b, row 2: invalid UTF-8" in error(*FIELD, "-i", write_parquet("b", unchecked))
    assert "no field 'body', only 'n', 'text'" in error("--field", "body", "-i", "a")
    assert "the field 'n' has the type int64" in error("--field", "n", "-i", "a")
    assert "it is Parquet, which needs --field" in error("-i", "a")
    assert "neither a pipe" in error(*FIELD, stdin=Path("a").read_bytes())
    Path("cut").write_bytes(Path("a").read_bytes()[:-9])
    assert "cut: cannot read it as Parquet" in error(*FIELD, "-i", "cut")


@pytest.fixture
def small_parts():
    with mock.patch.multiple(whole, BLOCK_BYTES=4096, CONTEXT_BYTES=64):
        yield


@pytest.mark.parametrize("kind", KINDS)
def test_cutting_a_whole_input_into_parts_changes_nothing(bpe, kind, small_parts):
    encode, end = learn_model(bpe, kind)
    run, model = Runner(workers=3), ["-c", "model"]
    prose = "".join(some_documents(150))
    for text in (prose, "日本語の文。\r\n次の行です\n\n" * 900, "x" * 9000 + prose):
        options = [*model, "--whole", "--bos", "a", "--eos"]
        ids = ids_in(run("apply", *options, "--ids", text="\ufeff" + text))
        assert ids[0][1:] == [*encode(text), end] and len(ids) == 1
        assert run("count", *options, "--per-record", text=text) == f"{len(ids[0])}\n"
        as_field = run("apply", *model, *FIELD, text=json_lines([text]))
        assert run("apply", *model, "--whole", text=text) == as_field
    learn = ["learn", "--scheme", "raw" if kind == "sentencepiece" else kind, "-s", 300]
    assert run(*learn, "--whole", text=prose) == run(*learn, *FIELD, text=json_lines([prose]))


def test_each_whole_input_is_one_record_even_if_it_is_empty(bpe):
    inputs = [write("a", "low lower"), write("b", ""), write("c", "\ufefflow")]
    assert bpe("apply", "-c", "codes", "--whole", "-i", *inputs).out == "low low@@ er\n\nlow\n"


@pytest.mark.parametrize("fault", [b"\xff", b"\xe9"])
def test_an_error_in_a_whole_input_names_its_line(bpe, fault):
    text = b"low lower\n" * 300_000 + fault + b"\n"
    assert "line 300001: invalid UTF-8" in bpe("vocab", "--whole", stdin=text, status=1).err


@pytest.mark.posix("resource limits")
@pytest.mark.memory
@pytest.mark.usual_allocator
def test_a_whole_input_can_be_longer_than_any_line(bpe):
    encode, _ = learn_model(bpe, "gpt2")
    script = "yes ' the train' | tr -d '\\n' | head -c 300000000 | "
    script += "bpe count -c model --whole --per-record --num-workers 2 -o out"
    assert peak_kilobytes(script) < 150_000
    assert int(read("out")) == 30_000_000 * len(encode(" the train"))


@pytest.mark.memory
def test_a_document_of_100_mb(bpe):
    encode, end = learn_model(bpe, "gpt2")
    part = ' the "train" fährt\n\tnach Москва'
    times = 10**8 // len(part.encode()) + 1
    write("in", json_lines(["a", part * times, "b"]))
    options = ["-c", "model", *FIELD]
    bpe("apply", *options, "--to", "bin", "-i", "in", "-o", "out")
    first, last = packed([encode("a"), [end]], "H"), packed([[end], encode("b"), [end]], "H")
    is_same = Path("out").read_bytes() == first + packed([encode(part)], "H") * times + last
    assert is_same  # pytest would take long to show the difference
    bpe("decode", *options, "--from", "bin", "-i", "out", "-o", "back")
    is_same = documents_in(read("back")) == ["a", part * times, "b"]
    assert is_same


@pytest.mark.posix("resource limits")
@pytest.mark.parametrize("option", [FIELD, ["--whole"]])
def test_more_inputs_than_can_be_open(bpe, option):
    import resource

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    inputs = [write(f"{number}", '{"text": "low"}') for number in range(2000)]
    if option == FIELD:
        inputs += [write_parquet(f"{number}.parquet", ["low"]) for number in range(40)]
    result = bpe("apply", "-c", "codes", *option, "-i", *inputs, preexec_fn=few_files)
    assert result.out.count("\n") == len(inputs)


@pytest.mark.parametrize("scheme", ["chars", "paper", "raw"])
def test_line_ends_separate_words_in_learning(bpe, scheme):
    text = DATA / "sample.en"
    write("documents", json_lines([sample("en")[:700].rpartition("\n")[0]]))
    write("documents", read("documents") + json_lines([sample("en")[700:]]))
    write("lines", "\n".join(documents_in(read("documents"))))
    learn = ["learn", "--scheme", scheme, "-s", 100]
    expected = bpe(*learn, "-i", "lines").out
    assert bpe(*learn, *FIELD, "-i", "documents").out == expected
    assert bpe(*learn, "--whole", "-i", text).out == bpe(*learn, "-i", text).out
    bpe_cli.learn("documents", "learned", scheme=scheme, symbols=100, field="text")
    assert read("learned") == expected
    bpe_cli.learn("lines", "learned", scheme=scheme, symbols=100, whole=True)
    assert read("learned") == expected


def test_byte_level_learning_sees_line_ends(bpe):
    documents = json_lines(["a\n\n\nb"] * 3)
    assert "Ċ Ċ\n" in bpe("learn", *BYTES, *FIELD, stdin=documents).out


def test_the_other_commands_that_read_text_take_it(bpe):
    write("documents", json_lines(sample("en").splitlines()))
    for command in (
        lambda text: ["vocab", "-i", text],
        lambda text: ["ngrams", "-i", text],
        lambda text: ["stats", "-i", text, "--test", text, "-c", "codes"],
        lambda text: ["joint-learn", "-i", text, "-o", os.devnull, "--write-vocabulary", "-"],
        lambda text: ["learn", "-i", text, "--parity", text],
    ):
        assert bpe(*command("documents"), *FIELD).out == bpe(*command(DATA / "sample.en")).out
    counted = bpe("vocab", "--whole", stdin="a b\r\nb\tc").out
    assert Counter(counted.splitlines()) == Counter(["b 2", "a 1", "c 1"])


@pytest.mark.parametrize("kind", ["cl100k", "raw"])
def test_stats_counts_the_tokens_that_apply_writes(bpe, kind):
    encode, _ = learn_model(bpe, kind)
    documents = some_documents(20)
    options = ["--per-input", "-c", "model", *FIELD, "--format", "json"]
    row = json.loads(bpe("stats", *options, stdin=json_lines(documents)).out)[0]
    assert (row["lines"], row["tokens"]) == (30, sum(len(encode(text)) for text in documents))


@pytest.mark.parametrize(
    "options",
    [
        [*FIELD, "--whole"],
        [*FIELD, "--columns", 1],
        ["--whole", "--dict-input"],
        ["--field", 'a"b'],
    ],
)
def test_bad_usage(bpe, options):
    assert options[0] in bpe("vocab", *options, stdin="{}", status=2).err
