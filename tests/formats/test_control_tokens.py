"""Text never becomes a control token, and no control token or unit is lost."""

import json
import os

import pytest
from dictionary_files import TOOLKITS, applied, export, hugging_face, learn, numbering_in
from sentencepiece import SentencePieceProcessor
from support import read, sample, write

from bpe_cli import Tokenizer

FRENCH = "Quoi\xa0? «\xa0Oui\xa0» dit-il\xa0: 5\u202f000\n" * 9


@pytest.mark.parametrize("scheme", ["chars", "paper"])
@pytest.mark.parametrize("word", ["</s>", "<s>", "<pad>", "<blank>", "<|endoftext|>"])
@pytest.mark.parametrize("to", TOOLKITS)
def test_a_word_never_gets_a_controls_id(bpe, to, word, scheme):
    text = f"a {word} b\n" * 2
    applied(learn("c", scheme, "en", 0), text)
    learned = ["joint-learn", "--scheme", scheme, "-i", "in", "-o", "c", "--write-vocabulary", "v"]
    bpe(*learned)
    tokenizer = Tokenizer("c", ids=export(to, "c", "d", "--vocabulary", "v"))
    ids = tokenizer.encode(text[: len(text) // 2])
    assert len(ids) == 3 and not {tokenizer.pad_id, tokenizer.bos_id, tokenizer.eos_id} & {*ids}
    assert tokenizer.decode(ids) in (f"a {word} b", "a <unk> b")


def test_a_protected_word_is_not_a_control_either(bpe):
    options = ["-c", "codes", "--glossaries", "</s>", "--ids", write("d", "low 2\nlo@@ 1\n")]
    result = bpe("apply", *options, stdin="low </s>")
    assert result.out == "4 3" and "<unk> in d: 1" in result.err


def test_a_dictionary_without_an_unknown_token_must_have_every_unit(bpe):
    ids = json.loads(read(export("huggingface", learn("c", "gpt2"), "t")))["model"]["vocab"]
    del ids["Ġthe"]
    write("d", json.dumps(ids | {"<|endoftext|>": 9999}))
    options = ["apply", "-c", "c", "--ids", "d"]
    assert bpe(*options, stdin="a").out == str(ids["a"])
    error = bpe(*options, stdin="a\nin the", status=1).err
    assert "line 2: d has no id for the unit ' the', and no unknown token" in error


@pytest.mark.parametrize("to", ["opennmt", "fairseq", "sockeye"])
def test_raw_units_that_a_toolkit_cannot_read_become_bytes(bpe, to):
    bpe("learn", "--scheme", "raw", "-o", "c", stdin=FRENCH)
    dictionary = export(to, "c", "d")
    result = bpe("apply", "-c", "c", "--ids", dictionary, stdin=FRENCH)
    assert "<unk>" not in result.err
    assert bpe("decode", "-c", "c", "--ids", dictionary, stdin=result.out).out == FRENCH

    assert "\xa0" in bpe("apply", "-c", "c", stdin=FRENCH).out
    units = bpe("apply", "-c", "c", "--toolkit", to, stdin=FRENCH).out
    assert set(units.split()) <= numbering_in(dictionary, "c").ids.keys()
    assert bpe("decode", "-c", "c", stdin=" ".join(units.split("\n")[0].split())).out in FRENCH


@pytest.mark.parametrize(
    "name, content",
    [
        ("added_tokens.json", lambda n: {"<|en|>": n, "<|de|>": n + 1}),
        (
            "tokenizer_config.json",
            lambda n: {
                "added_tokens_decoder": {str(n + 1): {"content": "<|de|>", "special": True}}
            },
        ),
    ],
)
@pytest.mark.parametrize("to", ["huggingface", "marian"])
def test_ids_that_the_files_beside_a_dictionary_give_away_are_not_reused(to, name, content):
    old = json.loads(read(export("huggingface", learn("old", "gpt2"), "t")))["model"]["vocab"]
    os.mkdir("model")
    write("model/vocab.json", json.dumps(old))
    write(f"model/{name}", json.dumps(content(len(old))))
    codes = learn("c", "gpt2", "ru", 20, "--continue-from", "old")
    new = numbering_in(export(to, codes, "new", "--keep-ids", "model/vocab.json"), codes).ids
    assert new["<|de|>"] == len(old) + 1
    assert min(new[unit] for unit in new.keys() - old.keys() if unit[0] != "<") >= len(old) + 2


def test_the_user_can_say_whose_a_list_of_counts_is(bpe):
    options = ["-c", "codes", "--ids", write("d", "low 52\nlo@@ 3\n")]
    assert bpe("apply", *options, stdin="low").err == ""
    assumed = bpe("apply", *options, stdin="low x")
    assert assumed.out == "4 3" and "as fairseq would; for eole" in assumed.err
    told = bpe("apply", *options, "--toolkit", "eole", stdin="low x")
    assert told.out == "4 0" and "fairseq" not in told.err

    assert bpe("decode", *options, stdin="4 2 1").err == ""
    assert "as fairseq would" in bpe("decode", *options, stdin="4 0").err
    assert bpe("decode", *options, "--toolkit", "eole", stdin="4 0 3").out == "low <unk>"
    assert (
        "as fairseq would" in bpe("export", "--to", "marian", "--keep-ids", "d", "-c", "codes").err
    )


@pytest.mark.parametrize("toolkit, ids", [("joeynmt", "4"), ("eole", "3"), ("marian", "0")])
def test_the_user_can_say_whose_a_bare_list_is(bpe, toolkit, ids):
    options = ["-c", "codes", "--ids", write("d", "low\n<unk>\nlo@@\n"), "--toolkit", toolkit]
    assert bpe("apply", *options, stdin="low").out == ids


def test_a_toolkit_that_would_change_nothing_is_refused(bpe):
    assert "--toolkit needs" in bpe("apply", "-c", "codes", "--toolkit", "eole", status=2).err


@pytest.mark.parametrize("scheme", ["raw", "chars"])
def test_a_translation_models_folder_ends_each_text(scheme):
    path = export("transformers", learn("c", scheme), "folder")
    (ids,), end = applied("c", "the train", "--ids", path), numbering_in(path, "c").end
    assert list(hugging_face(path).encode("the train").ids) == [*ids, end]
    assert json.loads(read("folder/tokenizer_config.json"))["added_tokens_decoder"] == {}


def test_marians_two_files_have_one_numbering():
    pieces = SentencePieceProcessor(export("sentencepiece", learn("c", "raw"), "m"))
    listed = numbering_in(export("marian", "c", "v.yml"), "c").ids
    assert listed == {pieces.id_to_piece(number): number for number in range(len(pieces))}


def test_kept_units_that_fewer_merges_no_longer_write_can_still_be_decoded():
    codes, lines = learn("c", "raw"), sample("en").splitlines()
    kept = export("fairseq", codes, "d")
    pieces = SentencePieceProcessor(
        export("sentencepiece", codes, "m", "-m", 50, "--keep-ids", kept)
    )
    assert pieces.decode(applied(codes, sample("en"), "--ids", kept)) == lines
    assert pieces.encode(lines) == applied(codes, sample("en"), "--ids", kept, "-m", 50)


@pytest.mark.parametrize(
    "to, option", [("huggingface", "--alphabet-from"), ("marian", "--vocabulary")]
)
def test_an_export_says_that_it_lacks_the_alphabet(bpe, to, option):
    assert f"will be unknown; give {option}" in bpe("export", "--to", to, "-c", "codes").err
    assert not bpe("export", "--to", to, "-c", "codes", option, write("v", "x 1\n")).err
