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
        ("codes", "<s> lo@@ w <unk> lo@@ </s> <pad>\n</s>\n", "low <unk> lo\n\n"),
        ("raw", "<s> ▁lo w ▁ <unk> </s> <pad>\t<s> ▁a\n", "low <unk>\ta\n"),
        ("raw", "▁a <0x0A> b <0x0D> c <0x09> d\n", "a b c d\n"),
        ("raw", "▁a <0xE2> <0x82> ▁b <0xE2> <0x82> <0xAC>\n", "a\ufffd b€\n"),
        ("gpt2", "<s> a Ġl <|endoftext|> </s>\n", "a l\n"),
        ("gpt2", "a Ċ b ĉ c č d Ã\n", "a b\tc\rd\ufffd\n"),
    ],
)
def test_whatever_a_model_writes(bpe, codes, written, text):
    assert bpe("decode", "-c", codes, stdin=written).out == text


def test_a_control_that_the_text_itself_can_hold_stays(bpe):
    write("tags", HEADER + "< s\n<s ></w>\n")
    for model in (["-c", "tags"], ["-c", "codes", "--glossaries", "</?s>"]):
        units = bpe("apply", *model, stdin="<s> low</s>\n").out
        assert "<s> " in units
        assert bpe("decode", *model, stdin=units).out == "<s> low</s>\n"
        assert bpe("decode", stdin=units).out == "<s> low</s>\n"


@pytest.mark.parametrize(
    ("model", "written", "found"),
    [
        (["--scheme", "gpt2"], "15496 995\n", "ids"),
        (["-c", "gpt2"], "15496 995\n", "ids"),
        (["-c", "raw"], "356 357\n", "ids"),
        (["-c", "raw"], "356\n357\n", "ids"),
        (["-c", "codes"], "356 357\n", "ids"),
        (["-c", "gpt2"], "lo@@ w\n", "units with separators"),
        (["--scheme", "raw"], "lo@@ w\n", "units with separators"),
        ([], "▁lo w ▁er\n▁a\n", "units of the raw scheme"),
        (["-c", "gpt2"], "▁lo w ▁a\n", "units of the raw scheme"),
        ([], "Hello Ġwide Ġworld\n", "GPT-2's tokens"),
        (["-c", "raw"], "Hello Ġwide Ġworld\n", "GPT-2's tokens"),
    ],
)
def test_another_notation_is_refused(bpe, model, written, found):
    result = bpe("decode", *model, stdin=written, status=1)
    assert f"this looks like {found}, not" in result.err
    assert result.out == ""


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
    message = bpe("decode", "-c", "gpt2", stdin="<pad> " * 9 + "a Ġb\n日\n", status=1).err
    assert "line 2: '日'" in message
