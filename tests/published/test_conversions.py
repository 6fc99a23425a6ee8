"""A model that is exported gives the same ids in its new owner, or else the export is refused."""

import random
import unicodedata
from pathlib import Path

import pytest
from dictionary_files import TOOLKITS, export, learn, numbering_in
from normalizing import seeded
from owners import by_sentencepiece, by_tiktoken, by_tokenizers, train_sentencepiece
from support import sample
from toy_models import (
    PARTS,
    byte_level_json,
    marked_json,
    ranks,
    rules,
    sentencepiece_model,
    sentencepiece_proto,
    texts,
)

from bpe_cli import BpeError, Tokenizer
from bpe_cli.formats.charsmap import rules_in
from bpe_cli.formats.huggingface.writer import huggingface_tokenizer
from bpe_cli.formats.sentencepiece import sentencepiece_model as as_sentencepiece
from bpe_cli.formats.tiktoken import rank_file
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet

pytestmark = pytest.mark.filterwarnings("ignore::bpe_cli.BpeWarning")

LINES = (sample("en") + sample("de") + sample("ru")).splitlines()
# Parts that compose, that swap places, that decompose, and that some rules drop or leave alone.
ODD = [*"\u0301\u0302\u0323\u0307\u0338\u3099\uff9e\u0344\u1100\u1161\u11a8\u0651\u064e"]
ODD += [*"aeIＩêạかｶ가ㄱㅏ¨ﬁ™～Å>（ \t\r\n\x01\u200d\xa0▁"]
WRITERS = {
    "huggingface": huggingface_tokenizer,
    "sentencepiece": lambda model: as_sentencepiece(model, None, Reporter()),
    "tiktoken": rank_file,
}


def odd_texts(rng, count=300):
    return ["".join(rng.choices(ODD + PARTS[:20], k=rng.randrange(9))) for _ in range(count)]


def assert_same_ids(owner, documents, rows):
    for text, found, expected in zip(documents, owner(documents), rows, strict=True):
        assert found == expected, ascii(text)


@pytest.mark.parametrize(
    "kind, to, tries",
    [
        (ranks, "huggingface", 10),
        (ranks, "tiktoken", 10),
        (byte_level_json, "huggingface", 10),
        (byte_level_json, "tiktoken", 10),
        (marked_json, "huggingface", 10),
        (marked_json, "sentencepiece", 30),
        (sentencepiece_model, "huggingface", 30),
        (sentencepiece_model, "sentencepiece", 10),
    ],
)
def test_random_models(kind, to, tries):
    exported = 0
    for rng in seeded(tries):
        toy = kind(rng, is_tidy=rng.random() < 0.5)
        merges = rng.choice([-1, -1, 20])
        options = {name: value for name, value in toy.options.items() if name != "allow_special"}
        model = load_model(ModelOptions(toy.path, merges, **options), FileSet(), Reporter())
        try:
            Path("new").write_bytes(WRITERS[to](model))
        except BpeError as error:
            assert "cannot express" in str(error)
            continue
        exported += 1
        documents = texts(rng)
        rows = Tokenizer(toy.path, merges=merges, **options).encode_batch(documents)
        if to == "tiktoken":
            (split,) = model.splitter.splits
            owner, options = by_tiktoken("new", split.pattern), {"pattern": split.pattern}
            ours = Tokenizer("new", scheme="gpt2", **options)
        else:
            owner = (by_tokenizers if to == "huggingface" else by_sentencepiece)("new")
            ours = Tokenizer("new")
        assert_same_ids(owner.encode, documents, rows)
        assert_same_ids(ours.encode_batch, documents, rows)
    assert exported


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"normalization_rule_name": "nfkc_cf", "remove_extra_whitespaces": False},
        {"remove_extra_whitespaces": False, "user_defined_symbols": ["（", "ae", "<2de>", "▁a▁"]},
        {"treat_whitespace_as_suffix": True, "split_by_whitespace": False},
        {"normalization_rule_name": "identity", "add_dummy_prefix": False, "byte_fallback": False},
    ],
    ids=lambda settings: " ".join(settings) or "defaults",
)
def test_a_trained_sentencepiece_model_becomes_a_tokenizer_json(settings):
    settings = {"vocab_size": 700, "byte_fallback": True} | settings
    Path("spm").write_bytes(train_sentencepiece(LINES, **settings))
    documents = LINES + [text for rng in seeded(1) for text in odd_texts(rng, 2000)]
    rows = by_sentencepiece("spm").encode(documents)
    converted = by_tokenizers(export("huggingface", "spm", "json"))
    assert_same_ids(converted.encode, documents, rows)
    assert_same_ids(Tokenizer("json").encode_batch, documents, rows)
    if settings["byte_fallback"]:
        assert converted.decode(rows[: len(LINES)]) == Tokenizer("spm").decode_batch(
            rows[: len(LINES)]
        )


def test_runs_of_marks_may_share_a_score_as_in_llama_2():
    proto = sentencepiece_proto(random.Random(0), is_tidy=True)
    proto.normalizer_spec.remove_extra_whitespaces = False
    kept = [piece for piece in proto.pieces if "▁▁" not in piece.piece]
    del proto.pieces[:]
    proto.pieces.extend(kept)
    for length in (2, 4, 3, 6, 8, 5):
        proto.pieces.add(piece="▁" * length, score=-1e9)
    Path("spm").write_bytes(proto.SerializeToString())
    documents = [f"a{' ' * length}b{' ' * (length // 2)}" for length in range(30)]
    converted = by_tokenizers(export("huggingface", "spm", "json"))
    assert_same_ids(converted.encode, documents, by_sentencepiece("spm").encode(documents))


def test_rules_are_listed_as_they_were_given():
    assert rules_in(rules("own")) == {"ab": "b a", "é": " ", "\t": "", "日本": "▁1"}


@pytest.mark.parametrize("form", ["nfc", "nfkc"])
def test_every_export_of_raw_codes_normalises(bpe, form):
    ours = Tokenizer(learn("c", "raw", "de", 200, "--normalize", form))
    written = [
        "Grüße, Ａｂ ﬁ² Å",
        "Tiếng Việt ậ ê\u0323 a\u0302\u0323 é\u0323",
        "한국어 가\u11a8 が ｶﾞ",
        "ب\u0651\u064e",
    ]
    documents = written + [unicodedata.normalize("NFD", text) for text in written]
    rows = ours.encode_batch(documents)
    assert ours.decode_batch(rows) == [unicodedata.normalize(form.upper(), t) for t in documents]

    assert "rare runs" in bpe("export", "--to", "sentencepiece", "-c", "c", "-o", "spm").err
    assert_same_ids(by_sentencepiece("spm").encode, documents, rows)
    assert_same_ids(Tokenizer("spm").encode_batch, documents, rows)
    for to in ("huggingface", "transformers"):
        assert_same_ids(by_tokenizers(export(to, "c", to)).encode, documents, rows)
        assert_same_ids(Tokenizer(to).encode_batch, documents, rows)


def test_our_exports_convert_into_each_other():
    codes = learn("c", "raw", "de", 200, "--normalize", "nfc")
    documents = [*LINES, " Gru\u0308ße  日本 "]
    rows = Tokenizer(codes).encode_batch(documents)
    pieces = export("sentencepiece", export("huggingface", codes, "json"), "spm")
    assert_same_ids(by_sentencepiece(pieces).encode, documents, rows)
    assert_same_ids(by_tokenizers(export("huggingface", pieces, "json")).encode, documents, rows)


@pytest.mark.parametrize("to", TOOLKITS)
def test_a_toolkit_gets_the_ids_of_a_sentencepiece_model(to):
    Path("spm").write_bytes(train_sentencepiece(LINES, vocab_size=300, pad_id=3))
    own, listed = Tokenizer("spm").vocabulary, numbering_in(export(to, "spm", "d"), "spm").ids
    assert {unit: number for unit, number in own.items() if number > 3}.items() <= listed.items()
