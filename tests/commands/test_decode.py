"""Decoding what a model may write, and refusing another notation."""

import naive
import naive_raw
import pytest
from support import HEADER, write


@pytest.fixture(autouse=True)
def other_codes(scratch_folder):
    write("raw", naive_raw.codes_text(naive_raw.learn([naive.count("low low 12 12")], 10)))
    write("gpt2", "#version: 0.2 gpt2\nĠ l\n1 2\n3 4\n")


@pytest.mark.parametrize(
    ("codes", "written", "text"),
    [
        ("codes", "<s> lo@@ w <unk> lo@@ </s> <pad>\n</s>\n", "<s> low <unk> lo</s> <pad>\n</s>\n"),
        ("raw", "<s> ▁ l o w ▁ <unk> </s> <pad>\t<s> ▁ a\n", "low <unk>\ta\n"),
        ("raw", "▁ a <0x0A> b <0x0D> c <0x09> d\n", "a b c d\n"),
        ("raw", "▁ a <0xE2> <0x82> ▁ b <0xE2> <0x82> <0xAC>\n", "a\ufffd b€\n"),
        ("gpt2", "<s> a Ġl <|endoftext|> </s>\n", "a l\n"),
        ("gpt2", "a Ċ b ĉ c č d Ã\n", "a b\tc\rd\ufffd\n"),
    ],
)
def test_whatever_a_model_writes(bpe, codes, written, text):
    assert bpe("decode", "-c", codes, stdin=written).out == text


def test_with_separators_nothing_is_dropped(bpe):
    write("tags", HEADER + "< s\n<s ></w>\n")
    for codes, glossary in [("tags", []), ("codes", ["--glossaries", "</?s>"])]:
        units = bpe("apply", "-c", codes, *glossary, stdin="<s> low</s>\n").out
        assert "<s> " in units
        for model in (["-c", codes, *glossary], ["-c", codes], []):
            assert bpe("decode", *model, stdin=units).out == "<s> low</s>\n"


@pytest.mark.parametrize("codes", ["raw", "gpt2"])
@pytest.mark.parametrize("written", ["Hello big world", "356 357", "lo@@ w", "▁lo w Ġwide"])
def test_every_token_of_every_line_must_be_a_unit(bpe, codes, written):
    result = bpe("decode", "-c", codes, stdin="l o w\n" * 300_000 + written, status=1)
    assert "line 300001: " in result.err and "is not a unit of the codes" in result.err


def test_each_input_is_judged_alike(bpe):
    inputs = [write("units", "▁low\n"), write("ids", "356 357\n")]
    error = bpe("decode", "-c", "raw", "-i", *inputs, status=1).err
    assert "ids, line 1: '356' is not a unit of the codes; for ids, give --ids" in error


@pytest.mark.parametrize(
    ("model", "written", "text", "mark"),
    [
        ([], "Lil Ġorġ u Ġanni\n", "Lil Ġorġ u Ġanni\n", "@@"),
        (["-c", "codes"], "356 357\n", "356 357\n", "@@"),
        (["--scheme", "gpt2"], "15496 995\n", "15496995\n", "Ġ"),
        (["--scheme", "raw"], "lo@@ w\n", "lo@@w\n", "▁"),
    ],
)
def test_without_a_table_one_warning_says_that_no_unit_had_the_mark(
    bpe, model, written, text, mark
):
    result = bpe("decode", *model, stdin=written * 3)
    assert result.out == text * 3
    assert result.err.count("\n") == 1 and f"no unit had {mark!r}" in result.err
    assert bpe("decode", *model, stdin=written + "Ġa b@@\n".replace("Ġ", mark)).err == ""


@pytest.mark.parametrize(
    ("model", "written", "text"),
    [
        ([], "15496 995\n", "15496 995\n"),
        (["-c", "gpt2"], "12 34\n", "1234\n"),
        ([], "Ġurnata tajba, Ġanni\n", "Ġurnata tajba, Ġanni\n"),
        ([], "▁ a b\n", "▁ a b\n"),
        ([], "▁lo@@ w ▁er\n", "▁low ▁er\n"),
        (["--scheme", "gpt2"], "a Ġ@@ b\n", "a @@b\n"),
    ],
)
def test_text_that_only_looks_odd_is_decoded(bpe, model, written, text):
    assert bpe("decode", *model, stdin=written).out == text


@pytest.mark.parametrize("token", ["▁low", "360", "-1", "1.0", "9" * 5000])
def test_a_token_that_is_no_id_is_an_error(bpe, token):
    message = bpe("decode", "-c", "raw", "--ids", stdin=f"4\n5 {token}\n", status=1).err
    assert "line 2: " in message
    assert "is not an id of the codes" in message


def test_a_bad_token_is_located_after_controls_are_dropped(bpe):
    message = bpe("decode", "-c", "gpt2", stdin="<pad> " * 9 + "a Ġl\n日\n", status=1).err
    assert "line 2: '日'" in message
