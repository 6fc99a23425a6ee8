"""`bpe count`"""

import json

import pytest
from documents import json_lines, learn_model, some_documents
from hypothesis import given
from hypothesis import strategies as st
from strategies import examples, runners, texts
from support import write

COUNT = ["count", "-c", "codes"]


def test_the_table(bpe):
    inputs = [write("a", "low lower\n" * 999 + "low " * 5000), write("b", ""), write("c", "\n")]
    assert bpe(*COUNT, "-i", *inputs).out == (
        "input       records  tokens  mean  p99    max\n"
        "a             1,000   7,997   8.0    3  5,000\n"
        "b                 0       0\n"
        "c                 1       0   0.0    0      0\n"
        "all inputs    1,001   7,997   8.0    3  5,000\n"
    )
    assert "all inputs" not in bpe(*COUNT, stdin="low").out


def test_the_formats_for_programs(bpe):
    text = "".join("low " * length + "\n" for length in range(1, 202))
    row = {"records": 201, "tokens": 20301, "mean": 101, "p99": 199, "max": 201}
    assert json.loads(bpe(*COUNT, "--format", "json", stdin=text).out) == [
        {"input": "standard input", **row},
        {"input": None, **row},
    ]
    assert bpe(*COUNT, "--format", "tsv", "-i", write("empty", "")).out == (
        "input\trecords\ttokens\tmean\tp99\tmax\nempty\t0\t0\t\t\t\n\t0\t0\t\t\t\n"
    )


@examples(30)
@given(
    runners,
    texts(["lower1.ä"]),
    st.sampled_from(
        [[], ["--eos", "E"], ["--bos", "S", "--eos", "E"], ["-m", 2], ["--glossaries", "ow"]]
    ),
)
def test_lengths_are_those_of_what_apply_writes(run, text, options):
    lines = run("apply", "-c", "codes", *options, text=text).removesuffix("\n").split("\n")
    lengths = "".join(f"{len(line.split())}\n" for line in lines)
    assert run(*COUNT, *options, "--per-record", text=text) == lengths


def test_a_length_for_each_column(bpe):
    table = "0.5\tlower\tlow\r\n0.7\t\tlowest\n"
    assert bpe(*COUNT, "--per-record", "--columns", "2,3", stdin=table).out == "2\t1\n0\t4\n"
    row = json.loads(bpe(*COUNT, "--columns", "2,3", "--format", "json", stdin=table).out)[0]
    assert (row["records"], row["tokens"]) == (4, 7)


@pytest.mark.parametrize("kind", ["o200k", "raw", "sentencepiece"])
def test_documents_have_their_owners_lengths(bpe, kind):
    encode, _ = learn_model(bpe, kind)
    documents = some_documents(20)
    options = ["-c", "model", "--field", "text", "--per-record"]
    result = bpe("count", *options, stdin=json_lines(documents))
    assert result.out.split() == [str(len(encode(text))) for text in documents]


def test_per_record_has_no_format(bpe):
    assert "--format" in bpe(*COUNT, "--per-record", "--format", "json", status=2).err
