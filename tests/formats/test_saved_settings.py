"""A model's way of splitting survives being saved, and `--scheme` may repeat what a file says."""

import pytest
from support import DATA, read, sample, write

from bpe_cli import Tokenizer

TEXT = sample("en") + "In 2027, 1234 isn't 987.\n"
LEARN = ["learn", "-s", 200, "-i", DATA / "sample.en"]


@pytest.mark.parametrize(
    "options",
    [
        {"scheme": "gpt2", "split_digits": True},
        {"scheme": "gpt2", "pattern": r"\S|\s"},
        {"scheme": "cl100k"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*has no kernel")
def test_saving_keeps_a_pattern_that_codes_cannot_hold(bpe, options):
    bpe(*LEARN, "--scheme", "gpt2", "-o", "c")
    tokenizer = Tokenizer(write("c", read("c") + "9 8\n3 4\n"), **options)
    tokenizer.save("saved")
    assert Tokenizer("saved").units(TEXT) == tokenizer.units(TEXT) != Tokenizer("c").units(TEXT)


@pytest.mark.parametrize("scheme, other", [("cl100k", "o200k"), ("o200k", "gpt2")])
def test_a_learned_tokenizer_takes_its_own_scheme_and_no_other(bpe, scheme, other):
    bpe(*LEARN, "--scheme", scheme, "-o", "t")
    apply = ["apply", "-c", "t", "--ids"]
    assert bpe(*apply, "--scheme", scheme, stdin=TEXT).out == bpe(*apply, stdin=TEXT).out
    more = [*LEARN, "--continue-from", "t"]
    assert bpe(*more, "--scheme", scheme).out == bpe(*more).out
    assert "is not needed" in bpe(*apply, "--scheme", other, status=2).err


def test_codes_cannot_name_a_scheme_that_has_another_pattern(bpe):
    codes = write("c", "#version: 0.2 cl100k\nĠ t\n")
    assert "do not say how text is split" in bpe("apply", "-c", codes, status=1).err


def test_an_export_refuses_a_bad_pattern(bpe):
    bpe(*LEARN, "--scheme", "gpt2", "-o", "c")
    options = ["--to", "huggingface", "-c", "c", "--scheme", "gpt2", "--pattern", "("]
    assert "'('" in bpe("export", *options, status=1).err


def test_a_sentencepiece_export_goes_on_splitting_digits(bpe):
    bpe(*LEARN, "--scheme", "raw", "--split-digits", "-o", "c")
    bpe("export", "--to", "sentencepiece", "-c", "c", "-o", "old")
    bpe("learn", "--continue-from", "old", "-s", 5, "-o", "new", stdin="987 987 987\n")
    assert bpe("apply", "-c", "new", stdin="987").out == "▁ 9 8 7"


def test_an_empty_text_decodes_without_a_dictionary(bpe):
    bpe(*LEARN, "-o", "c")
    tokenizer = Tokenizer("c")
    assert tokenizer.decode_batch([tokenizer.units("lower"), tokenizer.units("")]) == ["lower", ""]
