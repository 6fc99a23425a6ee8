"""A merges file does not say how its text was split, so one of another model is not guessed at."""

import itertools
import json

import pytest
from dictionary_files import export, learn
from support import HEADER, merges_in, read, write

from bpe_cli import Tokenizer


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize(
    "merges, advice",
    [
        ("Ġ t\nh e\n", "tokenizer.json, or --scheme gpt2"),
        ("h e\nt Ġ\n", "tokenizer.json, or --scheme gpt2"),
        ("▁ c\n▁c a\n▁ca t\n", "tokenizer.json or its .model, or --scheme chars"),
    ],
)
def test_marked_merges_need_their_scheme(bpe, header, merges, advice):
    result = bpe("apply", "-c", write("c", header + merges), stdin="cat", status=1)
    assert advice in result.err and not result.out


def test_a_named_scheme_is_believed(bpe):
    write("c", HEADER + "▁ c\n▁c a\n")
    assert bpe("apply", "-c", "c", "--scheme", "chars", stdin="▁cat").out == "▁ca@@ t"
    write("c", HEADER + "1 2\n12 3\n123 4\n. c\n")
    assert bpe("apply", "-c", "c", "--scheme", "cl100k", stdin="1234.c").out == "123 4 .c"
    options = ["--scheme", "cl100k", "--split-digits"]
    assert bpe("apply", "-c", "c", *options, stdin="123").out == "1 2 3"
    options = ["--scheme", "cl100k", "--pattern", r"\d+|\D"]
    assert bpe("apply", "-c", "c", *options, stdin="1234.c").out == "1234 . c"


@pytest.mark.parametrize(
    "merge", [". com", "a 1", "1 a", "a .", ". Ċ", "ĠĠ a", "ĉ a", "a Ġ", "' x", "Ġ' s", "( 1"]
)
def test_merges_that_gpt2s_pattern_cannot_have_made_are_refused(bpe, merge):
    options = ["-c", write("c", f"{HEADER}Ġ t\n{merge}\n"), "--scheme", "gpt2"]
    assert f"never have produced the merge {merge!r}" in bpe("apply", *options, status=1).err


def test_contractions_in_capitals_are_accepted_as_in_whisper(bpe):
    options = ["-c", write("c", f"{HEADER}Ġ t\n' S\nR E\n' RE\n"), "--scheme", "gpt2"]
    assert bpe("apply", *options, stdin="I'S t").out == "I ' S Ġt"


def test_whatever_gpt2s_pattern_makes_is_accepted(bpe):
    pieces = ["a", "1", ".", "'", "'s", "'re", "'ll", " ", "  ", "\t", "é", "—", "\xa0"]
    text = "\n".join(map("".join, itertools.product(pieces, repeat=3)))
    merges = bpe("learn", "--scheme", "gpt2", "--min-frequency", 1, stdin=text).out
    assert len(merges_in(merges)) > 100
    write("c", merges.replace(" gpt2", ""))
    assert bpe("apply", "-c", "c", "--scheme", "gpt2", stdin="'ll").out == "'ll"


@pytest.mark.parametrize("scheme", ["chars", "paper"])
@pytest.mark.parametrize("mark", "Ġ▁")
def test_what_we_learn_opens_with_no_flag(bpe, scheme, mark):
    text = f"{mark}cats {mark}catz"
    bpe("learn", "--scheme", scheme, "-s", 2, "-o", "c", stdin=text)
    assert "</w>" not in read("c")
    units = bpe("apply", "-c", "c", stdin=text).out
    assert units == bpe("apply", "-c", "c", "--scheme", scheme, stdin=text).out
    assert bpe("decode", stdin=units).out == text


def test_a_byte_level_model_of_dna_stays_chars_but_is_pointed_out(bpe):
    text = "\n".join(map("".join, itertools.product("ACGT", repeat=6)))
    bpe("learn", "--scheme", "gpt2", "-s", 300, "-o", "learned", stdin=text)
    write("c", read("learned").replace(" gpt2", ""))
    result = bpe("apply", "-c", "c", stdin="ACGTAC")
    assert "@@" in result.out and "give --scheme gpt2" in result.err
    vocabulary = json.loads(read(export("huggingface", "learned", "t")))["model"]["vocab"]
    write("vocab.json", json.dumps(vocabulary))
    error = bpe("apply", "-c", "c", "--ids", "vocab.json", status=1).err.splitlines()[-1]
    assert "vocab.json" in error and "give --scheme gpt2" in error
    assert not bpe("apply", "-c", "c", "--scheme", "gpt2", "--ids", "vocab.json", stdin="A").err
    assert not bpe("apply", "-c", learn("ours", "chars", "en", 300), stdin="A").err


@pytest.mark.hub
def test_gpt2s_own_merges_are_known_and_others_are_not(bpe):
    from huggingface_hub import hf_hub_download

    assert Tokenizer(hf_hub_download("FacebookAI/roberta-base", "merges.txt")).units("a cat") == [
        "a",
        "Ġcat",
    ]
    smol = "HuggingFaceTB/SmolLM2-135M-Instruct"
    error = bpe("apply", "-c", hf_hub_download(smol, "merges.txt"), status=1).err
    assert "tokenizer.json" in error
    assert Tokenizer(hf_hub_download(smol, "tokenizer.json")).encode("In  3") == [788, 256, 35]
