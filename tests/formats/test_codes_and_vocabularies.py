"""Codes and vocabulary files, as people really save them."""

import gzip
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    examples,
    merge_lists,
    runners,
)
from support import HEADER, TOY_CODES, codes_text, read, subword_nmt, write

MERGES = TOY_CODES.removeprefix(HEADER)


@pytest.mark.parametrize(
    "codes",
    [
        TOY_CODES,
        "\ufeff" + TOY_CODES,
        TOY_CODES.replace("\n", "\r\n"),
        TOY_CODES.replace("\n", "\r"),
        "\n" + TOY_CODES.replace("\n", " \n\n"),
        TOY_CODES.rstrip(),
        "#version: 0.2 - Trained by `huggingface/tokenizers`\n" + MERGES,
        MERGES,
        MERGES.replace("\n", " 12\n"),
        "l o\nlo w\nlow </w>\ne r\ner </w>\n",
        "#version: 0.1\nl o\nlo w\ne r\n",
    ],
)
def test_every_dialect_of_codes(bpe, codes):
    assert bpe("apply", "-c", write("c", codes), stdin="low lower").out == "low low@@ er"


def test_codes_with_only_a_header(bpe):
    assert bpe("apply", "-c", write("c", HEADER), stdin="ab").out == "a@@ b"


def test_symbols_may_hold_odd_characters(bpe):
    write("c", HEADER + "# a\n#a \u2028\n#a\u2028 \t</w>\n")
    assert bpe("apply", "-c", "c", "--tabs-in-words", stdin="#a\u2028\t").out == "#a\u2028\t"


def test_scheme_overrides_what_the_codes_seem_to_be(bpe):
    write("c", "l o\n")
    assert bpe("apply", "-c", "c", stdin="lo").out == "lo"
    assert bpe("apply", "-c", "c", "--scheme", "chars", stdin="lo").out == "l@@ o"


@pytest.mark.parametrize(
    "scheme, text, header, expected",
    [
        ("paper", "a b", "0.1", "a b"),
        ("paper", "a1 a1", "0.1", "a1 a1"),
        ("paper", "x \ufeffa \ufeffa", "0.1", "x \ufeffa \ufeffa"),
        ("chars", "Ġanu Ġaw", "0.2.0", "Ġa@@ n@@ u Ġa@@ w"),
    ],
)
def test_codes_that_would_be_misread_get_an_explicit_header(bpe, scheme, text, header, expected):
    write("c", bpe("learn", "--scheme", scheme, "-s", 1, stdin=text).out)
    assert read("c").startswith(f"#version: {header}\n")
    assert bpe("apply", "-c", "c", stdin=text).out == expected
    if scheme == "chars":
        assert subword_nmt("apply-bpe", "-c", "c", stdin=text) == expected


@pytest.mark.posix("/dev")
def test_codes_and_vocabulary_from_pipes_and_gzip(bpe):
    reader, writer = os.pipe()
    os.write(writer, b"lo@@ 3\nw 3\n")
    os.close(writer)
    Path("c.gz").write_bytes(gzip.compress(TOY_CODES.encode()))
    options = ["-c", "c.gz", "--vocabulary", f"/dev/fd/{reader}"]
    assert bpe("apply", *options, stdin="low", pass_fds=[reader]).out == "lo@@ w"
    os.close(reader)
    assert bpe("apply", "-c", "-", "-i", write("text", "lower"), stdin=TOY_CODES).out == "low@@ er"


@pytest.mark.parametrize(
    "codes, message",
    [
        ("", "c: the codes file is empty"),
        ("\n\n", "c: the codes file is empty"),
        ("the 50\nlo@@ 3\n", "looks like a vocabulary"),
        ("low 5\n</w> 2\n", "looks like a vocabulary"),
        ("the\t50\n", "looks like a vocabulary"),
        (HEADER + "l o\n\nlow\n", "c, line 4: found 'low', expected two symbols"),
        (HEADER + "l o w\n", "c, line 2: found 'l o w', expected two symbols"),
        ("l o 5\nlo w\n", "c, line 2: found 'lo w', expected two symbols and a count"),
        ("#version: 0.2 byte\n", "byte-level"),
        ("#version: 0.3\n", "expected version 0.1, 0.2 or 1.0 raw"),
        ("v3;false;true;false;<w>;</w>\ne </w>\n", "OpenNMT's own format"),
    ],
)
def test_bad_codes_get_one_clear_line(bpe, codes, message):
    result = bpe("apply", "-c", write("c", codes), stdin="low", status=1)
    assert message in result.err and result.err.count("\n") == 1 and result.out == ""


@pytest.mark.parametrize(
    "vocabulary",
    [
        "\ufefflo@@ 5\r\n\r\ner 5",
        "lo@@\t5\ner\t5\n",
        "lo@@ 5 #fairseq:overwrite\ner  5 \n",
        "lo@@\ner\n",
        "lo@@ 5\n\t@@ 5\na\tb 5\n#\u2028 5\ner 5\n",
    ],
)
def test_every_form_of_vocabulary(bpe, vocabulary):
    result = bpe("apply", "-c", "codes", "--vocabulary", write("v", vocabulary), stdin="lower")
    assert (result.out, result.err) == ("lo@@ w@@ er", "")


@pytest.mark.parametrize(
    "vocabulary, options, message",
    [
        ("a 1\nb\n", ["--vocabulary-threshold", 1], "v, line 2: found 'b', expected a unit and"),
        ("a 1\nb c 1\n", [], "v, line 2: found 'b c 1'"),
        (TOY_CODES, [], "v, line 1: found '#version: 0.2'"),
        ("", [], "v: the vocabulary is empty"),
    ],
)
def test_bad_vocabularies(bpe, vocabulary, options, message):
    write("v", vocabulary)
    assert message in bpe("apply", "-c", "codes", "--vocabulary", "v", *options, status=1).err


DEBRIS = [b"", b" ", b"\n", b"\r", b"\t", b"\0", b"\xff", b"\xf0", b"</w>", b"9" * 21, b"@@"]
DAMAGE = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from([0, 1, 5, 999]), st.sampled_from(DEBRIS)),
    max_size=4,
)


def write_damaged(path, text, damage):
    data = bytearray(text.encode())
    for place, length, debris in damage:
        start = place % (len(data) + 1)
        data[start : start + length] = debris
    Path(path).write_bytes(data)


def test_damaged_files_are_refused_or_harmless():
    """With BPE_ROUNDS and the sanitizers, this fuzzes both readers and the kernels behind them."""
    text, refusals = "abcab aяя b@@ cabbcabc\n", set()

    @examples(150)
    @given(runners, merge_lists("abcя@"), st.booleans(), DAMAGE, DAMAGE, st.booleans())
    def check(run, merges, headerless, codes_damage, vocabulary_damage, filtered):
        vocabulary = "".join(f"{a}{b}@@ {rank % 9}\n" for rank, (a, b) in enumerate(merges))
        write_damaged("c", codes_text(merges)[len(HEADER) * headerless :], codes_damage)
        write_damaged("v", vocabulary, vocabulary_damage)
        result = run("apply", "-c", "c", *["--vocabulary", "v"] * filtered, text=text)
        refusals.add(result == 1)
        assert result == 1 or run("decode", text=result) == text
        learned = run("learn", "--dict-input", text=Path("v").read_bytes())
        assert learned == 1 or learned.startswith(HEADER)

    check()
    assert refusals == {True, False}


LEADS = b"\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf4\xf5\xff"
CONTINUATIONS = b"\x80\x8f\x90\x9f\xa0\xbf"


@examples(300)
@given(
    run=runners,
    command=st.sampled_from(["vocab", "decode", "ngrams", "apply -c codes", "learn --scheme=gpt2"]),
    before=st.integers(1, 40),
    lead=st.sampled_from(LEADS),
    rest=st.lists(st.sampled_from(CONTINUATIONS * 4 + LEADS + b"\x00a \n\x7f"), max_size=3),
    after=st.sampled_from([0, 20]),
)
def test_utf8_is_judged_as_python_judges_it(run, command, before, lead, rest, after):
    data = b"x" * before + bytes([lead, *rest]) + b"y" * after
    is_valid = data.decode(errors="ignore").encode() == data
    assert (run(*command.split(), text=data) != 1) == is_valid
