"""Each part of a published format that we do not run is refused by name, and so is damage."""

import base64
import gzip
import json
import random
from codecs import BOM_UTF8
from pathlib import Path

import pytest
from normalizing import seeded
from owners import train_sentencepiece, write_json
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from support import sample, write
from toy_models import KINDS, SPELLING, byte_level, replace, rules, sequence, split, texts

from bpe_cli import BpeError, Tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::bpe_cli.BpeWarning")
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)

Piece = ModelProto.SentencePiece
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"}
MARKED = {"pre_tokenizer": METASPACE}
WORDS = {"pre_tokenizer": split(r"[ \t\r\n]+", "Removed")}
BYTES = b"".join(b"%s %d\n" % (base64.b64encode(bytes([byte])), byte) for byte in range(256))
OTHER_NORMALIZERS = [
    "NFD",
    "NFKD",
    "Lowercase",
    "Strip",
    "StripAccents",
    "BertNormalizer",
    "Nmt",
    "ByteLevel",
]
OTHER_PRE_TOKENIZERS = [
    "Whitespace",
    "WhitespaceSplit",
    "Punctuation",
    "BertPreTokenizer",
    "FixedLength",
]
OTHER_PRE_TOKENIZERS += ["UnicodeScripts", "CharDelimiterSplit"]


def refusal(path, **options):
    with pytest.raises(BpeError) as caught:
        Tokenizer(path, **options).encode("ab é")
    return str(caught.value)


def in_turn(*steps):
    return {"pre_tokenizer": sequence("pretokenizers", list(steps))}


def vocab(*names):
    return {name: number for number, name in enumerate(names)}


def layout(parts=(), model=()):
    bpe = {"type": "BPE", "vocab": vocab(*SPELLING.values(), "ab", "▁"), "merges": ["a b"]}
    document = {"version": "1.0", "pre_tokenizer": byte_level(), "model": bpe | dict(model)}
    return write_json("m.json", document | dict(parts))


def test_the_layout_that_the_others_change_is_sound():
    assert Tokenizer(layout()).units("ab") == ["ab"]
    assert Tokenizer(layout(MARKED)).units("ab") == ["▁", "ab"]


@pytest.mark.parametrize(
    "parts, model, named",
    [
        ({"version": "3.0"}, {}, "version"),
        *[({}, {"type": kind}, kind) for kind in ("Unigram", "WordPiece", "WordLevel")],
        ({"model": {"unk_id": 0, "vocab": [["a", 0.0]]}}, {}, "Unigram"),
        ({"model": {"vocab": {"a": 0}, "continuing_subword_prefix": "##"}}, {}, "WordPiece"),
        ({}, {"dropout": 0.1}, "dropout"),
        ({}, {"continuing_subword_prefix": "##"}, "continuing_subword_prefix"),
        ({}, {"end_of_word_suffix": "_"}, "end_of_word_suffix"),
        ({}, {"end_of_word_suffix": "</w>"}, "pre_tokenizer with an end_of_word_suffix"),
        (WORDS, {"end_of_word_suffix": "</w>", "fuse_unk": True}, "fuse_unk with"),
        (WORDS | {"normalizer": {"type": "NFC"}}, {"end_of_word_suffix": "</w>"}, "normalizer"),
        (
            WORDS | {"added_tokens": [{"id": 258, "content": "x y"}]},
            {"end_of_word_suffix": "</w>"},
            "x y",
        ),
        *[({"normalizer": {"type": kind}}, {}, f"normalizer {kind}") for kind in OTHER_NORMALIZERS],
        ({"normalizer": replace("a", "b")}, {}, "normalizer Replace"),
        ({"normalizer": {"type": "Prepend", "prepend": "x"}}, {}, "normalizer Prepend"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": ""}}, {}, "Precompiled"),
        ({"normalizer": replace(" ", "▁")}, {}, "before ByteLevel"),
        *[(in_turn({"type": kind}, byte_level()), {}, kind) for kind in OTHER_PRE_TOKENIZERS],
        *[(in_turn(METASPACE, {"type": kind}), {}, kind) for kind in OTHER_PRE_TOKENIZERS],
        *[
            (in_turn(split("a", behavior), byte_level()), {}, behavior)
            for behavior in ("Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous")
        ],
        (in_turn(split("(a"), byte_level()), {}, "no regular expression"),
        (in_turn(split("a"), byte_level(prefix=True)), {}, "add_prefix_space"),
        (in_turn(byte_level(), split("a")), {}, "Split after ByteLevel"),
        (in_turn(METASPACE, split("a")), {}, "pre_tokenizer Split"),
        (in_turn(METASPACE | {"replacement": "_"}), {}, "replacement"),
        (in_turn(METASPACE | {"whitespace_match": "all"}), {}, "whitespace_match"),
        (in_turn(), {}, "not byte-level"),
        (MARKED, {"byte_fallback": True}, "byte_fallback without the token <0x00>"),
        ({}, {"vocab": vocab("a", "b", "ab"), "byte_fallback": True}, "byte_fallback"),
        ({}, {"vocab": vocab("a", "b")}, "its vocab lacks"),
        ({}, {"vocab": {"a": 0, "b": 0, "ab": 1}}, "both have the id 0"),
        ({}, {"vocab": {"a": 0, "b": 1, "ab": 1 << 31}}, "not between"),
        ({}, {"merges": ["ab"]}, "does not join two units"),
        ({}, {"unk_token": "a"}, "merges that join the token"),
        ({"added_tokens": [{"id": 258, "content": ""}]}, {}, "no content"),
        ({"added_tokens": 5}, {}, "not laid out"),
        ({"model": None}, {}, "has no model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parts_of_a_tokenizer_json(parts, model, named):
    assert named in refusal(layout(parts, model))


@pytest.mark.parametrize("kind", ["unigram", "word", "char"])
def test_other_sentencepiece_models(bpe, kind):
    lines = sample("en").splitlines()
    Path("m").write_bytes(train_sentencepiece(lines, vocab_size=100, model_type=kind))
    assert f"m: this is a SentencePiece {kind}" in bpe("apply", "-c", "m", status=1).err


@pytest.mark.parametrize(
    "change, named",
    [
        ({"normalizer_spec": {"escape_whitespaces": False}}, "escape_whitespaces"),
        ({"denormalizer_spec": {"precompiled_charsmap": b"x"}}, "denormalization"),
        ({"normalizer_spec": {"precompiled_charsmap": b"\x08\0\0\0x"}}, "rules are damaged"),
        ({"trainer_spec": {"byte_fallback": True}}, "byte pieces"),
        ({"pieces": [Piece(piece="<0x41>", type=Piece.BYTE)]}, "byte pieces"),
        ({"pieces": [Piece(piece="a")]}, "twice"),
        ({"pieces": [Piece(piece="")]}, "empty"),
        ({"pieces": [Piece(piece="b", score=float("nan"))]}, "no score"),
        ({"pieces": [Piece(piece="b", type=Piece.UNKNOWN)]}, "one unknown piece"),
        ({"pieces": [Piece(piece="b" * 12_001)]}, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parts_of_a_sentencepiece_model(change, named):
    proto = ModelProto(
        pieces=[Piece(piece="<unk>", type=Piece.UNKNOWN), Piece(piece="a")],
        trainer_spec={"model_type": "BPE"},
        normalizer_spec={"precompiled_charsmap": rules("own")},
    )
    proto.MergeFrom(ModelProto(**change))
    Path("m").write_bytes(proto.SerializeToString())
    assert named in refusal("m")


@pytest.mark.parametrize(
    "content, scheme, named",
    [
        (BYTES, None, "--scheme"),
        (BYTES, "raw", "byte-level"),
        (BYTES[:-9], "gpt2", "the byte 0xFF"),
        (BYTES + b"YWI=\n", "gpt2", "line 257"),
        (BYTES + b"Y!I= 256\n", "gpt2", "line 257"),
        (BYTES + b"YQ== 256\n", "gpt2", "line 257"),
        (BYTES + b"YWI= 255\n", "gpt2", "rank"),
        (BYTES + b"YWI= 2147483648\n", "gpt2", "line 257"),
        (b"version https://git-lfs.github.com/spec/v1\n", None, "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rank_files(content, scheme, named):
    Path("m").write_bytes(content)
    assert named in refusal("m", scheme=scheme)


def test_a_folder_needs_a_tokenizer_json_and_sound_settings(bpe):
    Path("folder").mkdir()
    assert "tokenizer.json" in bpe("apply", "-c", "folder", status=1).err
    Path(layout()).rename("folder/tokenizer.json")
    write("folder/tokenizer_config.json", "{")
    assert "tokenizer_config.json beside it is damaged" in refusal("folder")


@each_kind
def test_a_file_that_was_cut_short_is_refused(kind):
    for rng in seeded(2):
        toy = kind(rng)
        content = Path(toy.path).read_bytes().rstrip()
        # Nothing shows that a rank file lacks its last lines, unless it is a well-known one.
        ends = range(12, 2000 if toy.path == "ranks" else len(content))
        for end in [*rng.sample(ends, 40), ends[-1]]:
            Path("cut").write_bytes(content[:end])
            assert refusal("cut", **toy.options).startswith("cut")


@each_kind
def test_a_damaged_file_is_refused_or_runs(kind):
    refused = 0
    for rng in seeded(3):
        toy = kind(rng)
        for _ in range(30):
            content = bytearray(Path(toy.path).read_bytes())
            for _ in range(rng.randrange(1, 4)):
                content[rng.randrange(len(content))] = rng.choice(b'\0\1\n "09A{\x80\xff')
            Path("damaged").write_bytes(content)
            try:
                ours = Tokenizer("damaged", **toy.options)
                ours.decode_batch(ours.encode_batch(texts(rng, 10)))
            except BpeError:
                refused += 1
    assert refused


@each_kind
def test_a_file_as_people_save_it_gives_the_same_ids(kind):
    rng = random.Random(0)
    toy, documents = kind(rng), texts(rng)
    content, rows = Path(toy.path).read_bytes(), toy.owner.encode(documents)
    saved = [gzip.compress(content)]
    if toy.path.endswith(".json"):
        content = json.dumps(json.loads(content), indent="\t", sort_keys=True).encode() + b"\n"
    if not toy.path.endswith(".spm"):
        saved += [content, BOM_UTF8 + content.replace(b"\n", b"\r\n")]
        saved += [content.replace(b"\n", b"\r")]
        saved += [b"\n" * count + content + b"\n" * count for count in (1, 3)]
    for each in saved:
        Path("saved").write_bytes(each)
        assert Tokenizer("saved", **toy.options).encode_batch(documents) == rows
