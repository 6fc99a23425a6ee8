"""Inputs and options that could be taken for something else: each is read right, or refused."""

import csv
import io
import json

import pytest
from support import HEADER, TOY_CODES, read, sample, write

from bpe_cli.learning.transliteration import iso_9

GPT2_CODES = "#version: 0.2 gpt2\nĠ t\n"
APPLY = ["apply", "-c", "codes"]


def test_a_bom_is_dropped_on_any_line_of_any_input(bpe):
    assert bpe("vocab", stdin="low\n\ufefflow\n").out == "low 2\n"
    assert bpe("vocab", "--dict-input", stdin="low 5\n\ufefflow 3\n").out == "low 8\n"
    write("c", "l o\n\ufefflo w</w>\n\ufeffe r</w>\n")
    assert bpe("apply", "-c", "c", stdin="low er").out == "low er"
    write("v", "lo@@ 5\n\ufeffer 5\nx 1\n\ufefflow 9\n")
    assert bpe(*APPLY, "--vocabulary", "v", stdin="low lower").out == "low lo@@ w@@ er"
    assert bpe("export", "--to", "joeynmt", "--vocabulary", "v").out.startswith("low\n")
    write("terms", "xy\n\ufeffyz\n")
    assert bpe(*APPLY, "--glossary-file", "terms", stdin="yz").out == "yz"


def test_u_feff_stays_a_letter_of_the_units_that_hold_it(bpe):
    text = "x x x x \ufeffab \ufeffab \ufeffab \ufeffad \ufeffad \ufeffc"
    bpe("joint-learn", "-o", "c", "--write-vocabulary", "v", stdin=text)
    segmented = bpe("apply", "-c", "c", "--vocabulary", "v", stdin=text).out
    assert segmented == text.replace("\ufeffc", "\ufeff@@ c")
    assert bpe("export", "--to", "fairseq", "--vocabulary", "v").out == read("v")


@pytest.mark.parametrize(
    "codes, message",
    [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "Git LFS"),
        ("word count\nlow 5\na 3\n", "looks like a vocabulary"),
        ("hello world\ngood morning\n", "none of its merges could ever apply"),
        (HEADER + "lo w\n", "none of its merges could ever apply"),
        ('{\n  "version": "1.0"\n}', "tokenizer.json"),
        ('{"version":"1.0","model":{}}', "tokenizer.json"),
        ("\n\x0e\n\x05<unk>\x15\0\0\0\0\x18\x02\n\x0c\n\x03<s>", "SentencePiece model"),
    ],
)
def test_files_that_are_not_codes(bpe, codes, message):
    assert message in bpe("apply", "-c", write("c", codes), stdin="low", status=1).err


def test_codes_may_start_like_json(bpe):
    assert bpe("apply", "-c", write("c", '{ "\n'), stdin='{"a').out == '{"@@ a'


def test_gpt2_merges_without_a_header(bpe):
    write("c", "Ġ t\nh e\nĠt he\n")
    assert bpe("apply", "-c", "c", "--scheme", "gpt2", stdin="in the").out == "i n Ġthe"
    codes = bpe("learn", "--scheme", "paper", "-s", 1, stdin="Ġanu Ġaw").out
    assert codes == "#version: 0.1\nĠ a\n"


def test_clips_first_line_is_a_header(bpe):
    write("c", '"bpe_simple_vocab_16e6.txt' + TOY_CODES)
    assert bpe("apply", "-c", "c", "-m", 1, stdin="low").out == "lo@@ w"


def test_what_fastbpe_learns_from_crlf_text(bpe):
    for codes in ("a b 2\nab \r</w> 2\nc d</w> 1\n", "x \r</w> 9\r\na b 2\r\nc d</w> 1\r\n"):
        assert bpe("apply", "-c", write("c", codes), stdin="abx cd").out == "ab@@ x cd"
    write("v", "\r 42\nlow 5\nlow\r 2\n")
    assert bpe("export", "--to", "fairseq", "--vocabulary", "v").out == "low 7\n"
    assert bpe("vocab", "--dict-input", "-i", "v").out == "low 7\n"


@pytest.mark.parametrize(
    "counts, cause",
    [
        ("low,5\nlower,2\n", "CSV"),
        ('word;count\r\n"low";"5"\r\n', "CSV"),
        ("low\tNN\t50\n", "more than two columns"),
        ("low NN 50\n", "more than two columns"),
    ],
)
@pytest.mark.parametrize(
    "command",
    [
        [*APPLY, "--vocabulary"],
        ["export", "--to", "marian", "--vocabulary"],
        ["ngrams", "--shortlist", 1, "--vocabulary"],
        ["learn", "--dict-input", "-i"],
    ],
)
def test_counts_in_other_columns(bpe, command, counts, cause):
    assert cause in bpe(*command, write("v", counts), status=1).err


def test_a_counted_unit_may_hold_a_tab(bpe):
    assert bpe("vocab", "--dict-input", stdin="\t@@ 5\n@@ 1\n").out == "\t@@ 5\n@@ 1\n"


def test_a_vocabulary_of_words_is_refused_only_if_the_codes_cut_one(bpe):
    assert bpe(*APPLY, "--vocabulary", write("v", "low 9\n"), stdin="low").out == "low"
    error = bpe(*APPLY, "--vocabulary", write("v", "low 9\nlower 2\n"), status=1).err
    assert "would cut 'lower'" in error


@pytest.mark.parametrize(
    "change, part",
    [
        ({"normalizer": {"type": "NFKC"}}, "normalizer"),
        ({"pre_tokenizer": {"type": "Whitespace"}}, "pre_tokenizer"),
        ({"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True}}, "pre_tokenizer"),
    ],
)
def test_a_tokenizer_that_we_would_not_reproduce(bpe, change, part):
    exported = bpe("export", "--to", "huggingface", "-c", write("c", GPT2_CODES)).out
    write("t.json", json.dumps(json.loads(exported) | change))
    assert part in bpe("apply", "-c", "c", "--ids", "t.json", status=1).err


def test_an_id_of_thousands_of_digits(bpe):
    write("ids", '{"a": ' + "9" * 5000 + "}")
    assert "ids" in bpe("apply", "-c", write("c", GPT2_CODES), "--ids", "ids", status=1).err


@pytest.mark.parametrize(
    "line",
    [
        "apply -c codes -o a -o b",
        "apply -c codes --codes=b",
        "apply -c codes --vocabulary a --vocabulary b",
        "learn --transliterate iso9 --transliterate a",
        "stats --test a --test b",
    ],
)
def test_a_second_file_does_not_replace_the_first(bpe, line):
    assert "given twice" in bpe(*line.split(), status=2).err


def test_glossary_files_add_up(bpe):
    options = ["--glossary-file", write("a", "xy"), "--glossary-file", write("b", "zz")]
    assert bpe(*APPLY, *options, stdin="xyzz").out == "xy@@ zz"


@pytest.mark.parametrize(
    "pattern, word, expected",
    [
        ("{id}", "x{id}", "x@@ {id}"),
        ("a{e}", "bca{e}", "b@@ c@@ a{e}"),
        ("a{2}b{,1}", "aaba", "aab@@ a"),
        (r"\p{Lu}{2}\{", "AB{x", "AB{@@ x"),
        ("a[ b]", "abc", "ab@@ c"),
    ],
)
def test_braces_that_are_no_repeat_are_literal(bpe, pattern, word, expected):
    assert bpe(*APPLY, "--glossaries", pattern, stdin=word).out == expected


@pytest.mark.parametrize("pattern", ["New York", r"St\. Louis"])
def test_a_glossary_that_could_never_match(bpe, pattern):
    assert "never match" in bpe(*APPLY, "--glossaries", pattern, status=2).err


def test_a_unit_before_a_glossary_match_is_judged_as_it_is_written(bpe):
    glossary = ["--glossaries", ","]
    bpe("joint-learn", *glossary, "-o", "c", "--write-vocabulary", "v", stdin="lowest,\n" * 60)
    result = bpe("apply", "-c", "c", *glossary, "--vocabulary", "v", stdin="lowest,")
    assert result.out == "lowest@@ ,"


def test_iso_9_has_the_letters_of_other_languages():
    assert "ћғһЋҒҺ".translate(iso_9().respelling) == "ćġḥĆĠḤ"


@pytest.mark.posix("control characters in file names")
def test_messages_hold_no_terminal_escapes(bpe):
    escape = "\x1b[2J\x9b"
    messages = [
        bpe("learn", "-v", stdin=f"{escape} {escape}").err,
        bpe("vocab", "-i", escape, status=1).err,
        bpe("vocab", escape, status=2).err,
        bpe("vocab", f"--{escape}", status=2).err,
        bpe(*APPLY, "--glossary-file", write(escape, "")).err,
    ]
    for message in messages:
        assert "\\x1b" in message and "\x1b" not in message and "\x9b" not in message


@pytest.mark.posix("control characters in file names")
def test_tsv_quotes_a_cr(bpe):
    options = ["-c", write("a\rb", TOY_CODES), "--format", "tsv"]
    table = bpe("stats", *options, stdin=sample("en")).out
    assert list(csv.reader(io.StringIO(table, newline=""), "excel-tab"))[-1][0] == "BPE a\rb"
