"""Small random models in each published format give their owner's ids and text."""

import json
import pickle
import re
from pathlib import Path

import pytest
from normalizing import seeded
from owners import by_sentencepiece, train_sentencepiece, write_json
from support import sample, write
from tiktoken_ext import openai_public
from toy_models import KINDS, SPELLING, byte_level, texts

from bpe_cli import Tokenizer
from bpe_cli.model import patterns

pytestmark = pytest.mark.filterwarnings("ignore::bpe_cli.BpeWarning")
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


def as_lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


@each_kind
def test_ids_and_text(kind):
    for rng in seeded(30):
        toy, documents = kind(rng), texts(rng)
        ours, rows = toy.tokenizer(), toy.owner.encode(documents)
        for text, ids, decoded in zip(documents, rows, toy.owner.decode(rows), strict=True):
            assert ours.encode(text) == ids, text
            assert ours.decode(ids) == decoded or toy.decoded_otherwise & {*ids}, text
            if toy.owner.decode_all and not toy.decoded_otherwise & {*ids}:
                assert [ours.decode(ids, keep_special=True)] == toy.owner.decode_all([ids]), text
            if toy.owner.units and not re.search("[\r\n]", text):  # we spell those as bytes
                assert ours.units(text) == toy.owner.units(text), text
        assert pickle.loads(pickle.dumps(ours)).encode_batch(documents) == rows


@each_kind
def test_any_ids_are_decoded_at_once_in_batches_and_one_by_one(kind):
    for rng in seeded(15):
        toy = kind(rng)
        ours = toy.tokenizer()
        known = sorted(ours.vocabulary.values())
        usual = [number for row in ours.encode_batch(texts(rng)) for number in row]
        rows = [rng.choices(rng.choice([known, usual]), k=rng.randrange(8)) for _ in range(40)]
        labels = [[each for number in row for each in (-100, number)] + [-1] for row in rows]
        for keep_special in (False, True):
            whole = [ours.decode(row, keep_special=keep_special) for row in rows]
            assert ours.decode_batch(labels, keep_special=keep_special) == whole
            decoder = ours.incremental_decoder(keep_special=keep_special)
            for row, text in zip(labels, whole, strict=True):
                assert "".join(map(decoder.decode, row)) + decoder.decode(final=True) == text
        for row, text in zip(rows, toy.owner.decode(rows), strict=True):
            # The owners replace bytes that are not UTF-8 in three different ways.
            if "\ufffd" not in text and not toy.decoded_otherwise & {*row}:
                assert ours.decode(row) == text, row


@each_kind
def test_units_offsets_and_dropout_fit_the_ids(kind):
    for rng in seeded(10):
        toy = kind(rng)
        ours = toy.tokenizer()
        for seed, text in enumerate(texts(rng, 30)):
            plain = ours.encode(text)
            for options in ({}, {"dropout": 0.3, "seed": seed}):
                ids, units = ours.encode(text, **options), ours.units(text, **options)
                offsets = ours.offsets(text, **options)
                assert len(ids) == len(units) == len(offsets), text
                assert all(0 <= start <= end <= len(text) for start, end in offsets)
                assert [start for start, _ in offsets] == sorted(start for start, _ in offsets)
                # A model without a unit for the mark writes its bytes, which are decoded as such.
                if ours.unk_id not in plain + ids and not toy.has_clashes:
                    assert ours.decode(units) == ours.decode(ids), text
                    assert ours.decode(ids) == ours.decode(plain) or "▁" in ours.decode(ids), text


@each_kind
def test_the_commands(bpe, kind):
    for rng in seeded(1):
        while (toy := kind(rng)).options.get("allow_special"):  # only `apply` has that option
            pass
        ours, model = toy.tokenizer(), toy.arguments()
        lines = [re.sub("[\r\n]", "", text) for text in texts(rng, 200)]
        text, rows = write("text", as_lines([line] for line in lines)), toy.owner.encode(lines)
        decoded = as_lines([line.replace("\n", " ")] for line in ours.decode_batch(rows))

        assert bpe("apply", *model, "--ids", "-i", text).out == as_lines(rows)
        assert bpe("decode", *model, "--ids", stdin=as_lines(rows)).out == decoded
        assert bpe("apply", *model, "-i", text).out == as_lines(map(ours.units, lines))
        sampled = bpe("apply", *model, "--ids", "--dropout", 0.5, "--seed", 1, "-i", text).out
        assert sampled == as_lines(ours.encode_batch(lines, dropout=0.5, seed=1)) != as_lines(rows)

        cells = [line.replace("\t", "") for line in lines]
        table = "".join(f"{number}\t{cell}\tas is\n" for number, cell in enumerate(cells))
        written = bpe("apply", *model, "--ids", "--columns", 2, stdin=table).out
        encoded = as_lines(toy.owner.encode(cells)).splitlines()
        assert written == "".join(f"{n}\t{ids}\tas is\n" for n, ids in enumerate(encoded))

        *_, report = json.loads(bpe("stats", *model, "--format", "json", "-i", text).out)
        assert report["tokens"] == sum(map(len, rows))
        explained = bpe("explain", *model, "abab").out
        assert " ".join(ours.units("abab")) in explained


def test_the_patterns_are_those_of_tiktoken(monkeypatch):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: {})
    assert openai_public.cl100k_base()["pat_str"] == patterns.CL100K
    assert openai_public.o200k_base()["pat_str"] == patterns.O200K


def test_special_tokens_and_dropped_bytes_get_a_note_each(bpe):
    vocab = {name: byte for byte, name in SPELLING.items() if byte != 4} | {"<s>": 4, "</s>": 256}
    added = [{"id": vocab[name], "content": name, "special": True} for name in ("<s>", "</s>")]
    model = {"type": "BPE", "vocab": vocab, "merges": []}
    write_json("m", {"added_tokens": added, "pre_tokenizer": byte_level(), "model": model})
    plain = bpe("apply", "-c", "m", "--ids", stdin="<s>\4a\4\4\n<s>\n")
    assert plain.out == "60 115 62 97\n60 115 62\n"
    assert "plain text: 2;" in plain.err and "drops: 3\n" in plain.err
    allowed = bpe("apply", "-c", "m", "--ids", "--allow-special", "--eos", stdin="<s>a\n")
    assert (allowed.out, allowed.err) == ("4 97 256\n", "")
    assert Tokenizer("m").decode([4, 97, 256], keep_special=True) == "<s>a</s>"


def test_control_pieces_of_sentencepiece_can_be_allowed_and_kept():
    lines = sample("en").splitlines()
    Path("m").write_bytes(train_sentencepiece(lines, vocab_size=200, control_symbols=["<2de>"]))
    (ids,), ours = by_sentencepiece("m").encode(["the train"]), Tokenizer("m", allow_special=True)
    assert ours.encode("<2de>the train</s>") == [3, *ids, 2]
    assert ours.decode([3, *ids, 2]) == "the train"
    assert ours.decode([3, *ids, 2], keep_special=True) == "<2de> the train</s>"
