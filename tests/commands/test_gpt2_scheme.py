import json
import os
from collections import Counter

import naive
import pytest
from hypothesis import given
from strategies import (
    examples,
    runners,
    texts,
)
from support import HEADER, codes_text, merges_in, read, sample, write
from tokenizers import Tokenizer

ALPHABETS = ["ab1.", "'stdmrevl", "aя日😀٣½_\u0301", "a'\xa0\u3000\x85\u2028\x0b\x1c\0\u200b"]
ODD_WHITESPACE = (
    "  a  b \n\ta\t\tb\t\n \n\xa0 a \xa0 b\u3000\u3000c \u2028 d\x85\x1c e\r f 's ''ll  \n"
)


@examples(80)
@given(run=runners, text=texts(ALPHABETS, most_words=15))
def test_learning_and_applying_equal_the_pattern(run, text):
    merges = naive.learn(Counter(naive.gpt2_pieces(text)), 25, scheme="gpt2")
    codes = run("learn", "--scheme", "gpt2", "-s", 25, text=text)
    assert codes == codes_text(merges, "gpt2")
    tokens = run("apply", "-c", write("c", codes), text=text)
    assert tokens == naive.gpt2_segment(text, merges)
    assert run("decode", "-c", "c", text=tokens) == text
    dropped = run("apply", "-c", "c", "--dropout", 0.3, "--seed", 1, text=text)
    assert run("decode", "-c", "c", text=dropped) == text


def test_published_merges_need_their_scheme_named(bpe):
    options = ["-c", write("c", HEADER + "Ġ t\nh e\nĠt he\n"), "--scheme", "gpt2"]
    assert bpe("apply", *options, stdin="the the\r\n\n").out == "t he Ġthe\r\n\n"
    assert "Ġt he  Ġthe" in bpe("explain", *options, " the").out


def assert_equal_to_hugging_face(bpe, path, merges, ids, tokenizer):
    compiled = Tokenizer.from_file(tokenizer).compile()
    lines = read(path).replace("\r\n", "\n").split("\n")
    tokens = bpe("apply", "-c", merges, "-i", path).out.split("\n")
    numbers = bpe("apply", "-c", merges, "--ids", ids, "-i", path).out.split("\n")
    for line, our_tokens, our_numbers in zip(lines, tokens, numbers, strict=True):
        expected = compiled.encode(line, add_special_tokens=False).ids
        assert list(map(int, our_numbers.split())) == expected, line
        assert our_tokens.split() == compiled.decode_tokens(expected)


def test_ids_equal_hugging_face_on_our_own_codes(bpe):
    write("text", sample("en") + sample("ru") + ODD_WHITESPACE * 2)
    bpe("learn", "--scheme", "gpt2", "-i", "text", "-o", "c")
    bpe("export", "--to", "huggingface", "-c", "c", "-o", "tokenizer.json")
    write("vocab.json", json.dumps(json.loads(read("tokenizer.json"))["model"]["vocab"]))
    assert len(merges_in(read("c"))) > 200
    for ids in ("vocab.json", "tokenizer.json"):
        assert_equal_to_hugging_face(bpe, "text", "c", ids, "tokenizer.json")


@pytest.mark.hub
@pytest.mark.parametrize("model", ["openai-community/gpt2", "FacebookAI/roberta-base"])
def test_ids_equal_hugging_face_on_published_models(bpe, model):
    """BPE_CORPORA can name more texts, by absolute paths with spaces between them."""
    from huggingface_hub import hf_hub_download

    files = [
        hf_hub_download(model, name) for name in ("merges.txt", "vocab.json", "tokenizer.json")
    ]
    own = write("text", sample("de") + sample("ru") + ODD_WHITESPACE)
    for path in [own, *os.environ.get("BPE_CORPORA", "").split()]:
        assert_equal_to_hugging_face(bpe, path, *files)


@pytest.mark.parametrize(
    "ids, message",
    [('{"a": 0}', "no id for the unit ' t'"), ("[1]", "JSON object"), ("{\n,", "line 2")],
)
def test_bad_ids(bpe, ids, message):
    options = ["-c", write("c", codes_text([("Ġ", "t")], "gpt2")), "--ids", write("ids", ids)]
    assert message in bpe("apply", *options, stdin="a t", status=1).err


@pytest.mark.parametrize("tokens", ["я", "a\xa0b"])
def test_tokens_that_are_no_text_are_refused(bpe, tokens):
    assert "line 2" in bpe("decode", "--scheme", "gpt2", stdin=f"Ġa Ġb\n{tokens}\n", status=1).err
