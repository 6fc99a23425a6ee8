"""A newcomer's likely mistakes get a message that names what works, and never a silent result."""

import pytest
from support import DATA, write

ENGLISH, GERMAN = DATA / "sample.en", DATA / "sample.de"
RAW = ["learn", "--scheme", "raw", "-s", 100]
BYTES = ["learn", "--scheme", "o200k", "-s", 50, "-i", ENGLISH]


def test_an_empty_pattern_is_refused(bpe):
    bpe(*BYTES, "-o", "t")
    assert "--pattern is empty" in bpe(*BYTES, "--pattern", "", status=2).err
    extend = ["learn", "--continue-from", "t", "-i", GERMAN]
    assert "--pattern is empty" in bpe(*extend, "--pattern", "", status=2).err


def test_decoding_a_flat_file_without_its_end_token_warns(bpe):
    bpe(*BYTES, "--special", "<|endoftext|>", "<|other|>", "-o", "t")
    bpe("apply", "-c", "t", "--to", "bin", "--eos", "<|other|>", "-o", "ids", stdin="a\nb\n")
    decode = ["decode", "-c", "t", "--from", "bin", "-i", "ids"]
    assert "give that with --eos" in bpe(*decode).err
    right = bpe(*decode, "--eos", "<|other|>")
    assert (right.out, right.err) == ("a\nb\n", "")


def test_an_index_is_not_decoded_as_ids(bpe):
    bpe(*BYTES, "-o", "t")
    bpe("apply", "-c", "t", "--to", "megatron", "-o", "p", stdin="a\n")
    assert "is an index" in bpe("decode", "-c", "t", "--from", "bin", "-i", "p.idx", status=1).err


def test_a_dictionary_that_lacks_units_of_raw_codes_is_noted(bpe):
    bpe(*RAW, "-i", ENGLISH, "-o", "c")
    bpe("export", "--to", "marian", "-c", "c", "-o", "all.yml")
    bpe("learn", "--continue-from", "c", "-s", 7, "-i", ENGLISH, "-o", "more")
    assert bpe("apply", "-c", "c", "--ids", "all.yml", stdin="a").err == ""
    assert "has no id for: 7" in bpe("apply", "-c", "more", "--ids", "all.yml", stdin="a").err


def test_an_end_token_shows_whose_the_dictionary_was_taken_for(bpe):
    apply = ["apply", "-c", "codes", "--ids", write("d", "low 2\n")]
    assert bpe(*apply, stdin="low\n").err == ""
    assert bpe(*apply, "--eos", stdin="low x\n").err.count("as fairseq would") == 1
    assert "as fairseq would" in bpe(*apply, "--eos", stdin="low\n").err


def test_a_number_of_merges_given_as_the_separator_warns(bpe):
    assert "give -m" in bpe("apply", "-c", "codes", "-s", 500, stdin="lower").err


def test_an_output_that_is_named_for_another_format_warns(bpe):
    assert "will hold codes" in bpe(*RAW, "-i", ENGLISH, "-o", "tokenizer.json").err
    assert "will hold a tokenizer.json" in bpe(*BYTES, "-o", "m.model").err
    assert "will hold" not in bpe(*BYTES, "-o", "tokenizer.json").err


@pytest.mark.parametrize(
    "arguments, status, hint",
    [
        ([*RAW, "--glossaries", "<2de>"], 2, "from --glossary-file"),
        ([*RAW, "--special", "<2de>"], 2, "with --glossary-file"),
        (["learn", "--normalize", "nfc"], 2, "only with raw"),
        (
            ["export", "--to", "huggingface", "-c", "codes", "--vocabulary", "v"],
            2,
            "--alphabet-from",
        ),
        (["apply", "-c", "codes", "--ids", ENGLISH], 1, "was taken for a dictionary"),
        (["encode"], 2, "Did you mean 'apply'?"),
    ],
)
def test_a_refusal_names_what_works(bpe, arguments, status, hint):
    assert hint in bpe(*arguments, status=status, stdin="low low\n").err
