"""--columns, for tab-separated text."""

import os

import naive
import naive_raw
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import Runner, runners, texts
from support import DATA, read, sample, write

ROW = "0.8731\tlower  low\thttp://low.example/lower\tlowest\r\n"

fields = st.one_of(
    st.just(""), texts(["lower1.ä"], [" ", " ", "  "], 4).map(lambda text: text.strip("\n"))
)
tables = st.lists(st.lists(fields, min_size=3, max_size=5), min_size=1, max_size=5)
choices = st.sets(st.integers(1, 3), min_size=1).map(sorted)


def as_text(rows, ending="\n"):
    return "\n".join("\t".join(row) for row in rows) + ending


@given(runners, tables, choices, st.sampled_from(["", "\n"]), st.sampled_from(["codes", "raw"]))
def test_chosen_columns_are_rewritten_as_if_alone(run, rows, chosen, ending, codes):
    write("raw", naive_raw.codes_text(naive_raw.learn([naive.count("low low lower")], 5)))
    model = ["-c", codes, *["--ids"] * (codes == "raw")]
    option = ["--columns", ",".join(map(str, reversed(chosen)))]

    def changed(change):
        return [[change(f) if n in chosen else f for n, f in enumerate(row, 1)] for row in rows]

    written = run("apply", *model, *option, text=as_text(rows, ending))
    assert written == as_text(changed(lambda field: run("apply", *model, text=field)), ending)
    decoded = run("decode", *model, *option, text=written)
    assert decoded == as_text(changed(naive.collapse_spaces), ending)


@given(runners, tables, choices)
def test_only_chosen_columns_are_counted(run, rows, chosen):
    alone = as_text([[row[column - 1] for column in chosen] for row in rows])
    option = ["--columns", ",".join(map(str, chosen))]
    for command in (["vocab"], ["learn", "--scheme", "paper"]):
        assert run(*command, *option, text=as_text(rows)) == run(*command, text=alone)


def test_scores_and_addresses_stay_as_they_are(bpe):
    assert (
        bpe("apply", "-c", "codes", "--columns", "2,4", stdin=ROW).out
        == "0.8731\tlow@@ er low\thttp://low.example/lower\tlow@@ e@@ s@@ t\r\n"
    )
    assert bpe("vocab", "--columns", 1, "--columns", 3, stdin="a\tb\tc").out == "a 1\nc 1\n"
    assert bpe("ngrams", "--columns", 4, stdin=ROW).out == ROW.replace("lowest", "lo@@ we@@ st")


def test_the_other_commands_that_read_text_take_it(bpe):
    lines = read(DATA / "sample.en").splitlines()
    table = write("table", "".join(f"0.{n}\t{line}\n" for n, line in enumerate(lines)))
    for command in (
        lambda text: ["stats", "-i", text, "--test", text],
        lambda text: ["joint-learn", "-i", text, "-o", os.devnull, "--write-vocabulary", "-"],
        lambda text: ["learn", "-i", text, "--parity", text],
    ):
        assert bpe(*command(table), "--columns", 2).out == bpe(*command(DATA / "sample.en")).out


def test_a_pasted_byte_order_mark_is_dropped(bpe):
    assert bpe("vocab", "--columns", 2, stdin="a\t\ufefflow\n").out == "low 1\n"


def test_a_gpt2_token_adds_no_column(bpe):
    assert bpe("decode", "--scheme", "gpt2", "--columns", 1, stdin="a ĉ b\tc\n").out == "a b\tc\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a\tb\tc\na\tb\n", "line 2: there is no column 3: the line has only 2"),
        (b"a\tb\tc\n\n", "line 2: there is no column 3: the line has only 1"),
        (b"a\tb\tc\na\tb\tc\na\tb\t\xff\n", "line 3: invalid UTF-8"),
        (b"a\tb\tc\na\tcaf\xe9\tc\n", "line 2: invalid UTF-8"),
    ],
)
def test_errors_name_the_line_of_the_table(bpe, text, message):
    assert message in bpe("apply", "-c", "codes", "--columns", "1,3", stdin=text, status=1).err


@pytest.mark.parametrize(
    "more", [["0"], ["1-2"], [""], ["1", "--tabs-in-words"], ["1", "--dict-input"]]
)
def test_bad_usage(bpe, more):
    assert "--columns" in bpe("vocab", "--columns", *more, status=2).err


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
def test_with_dropout_each_field_is_a_line_of_its_own(block_bytes):
    run, lines = Runner(block_bytes, workers=2), sample("en").splitlines()
    write("c", run("learn", "-s", 200, text=sample("en")))
    options = ["apply", "-c", "c", "--dropout", 0.3, "--seed", 4]
    dropped = run(*options, text=sample("en")).splitlines()
    assert dropped != run("apply", "-c", "c", text=sample("en")).splitlines()

    def table(fields):
        return "".join(f"{a}\tlower\t{b}\n" for a, b in zip(fields[::2], fields[1::2], strict=True))

    assert run(*options, "--columns", "1,3", text=table(lines)) == table(dropped)
