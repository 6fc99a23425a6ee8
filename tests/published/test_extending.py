"""`learn --continue-from` a published model."""

import itertools
import re
from collections import Counter
from pathlib import Path

import naive_raw
import pytest
import tokenizers
from extensions import check_extension, json_in, merges_of, proto_in
from normalizing import seeded
from owners import by_sentencepiece, by_tiktoken, by_tokenizers, train_sentencepiece, write_json
from support import DATA, ROUNDS, read, sample, write
from toy_models import KINDS, SPELLING, byte_level, texts

from bpe_cli import BpeError, Tokenizer, learn
from bpe_cli.model import patterns

pytestmark = pytest.mark.filterwarnings("ignore::bpe_cli.BpeWarning")

RUSSIAN = DATA / "sample.ru"
LINES = [line for language in ("en", "de", "ru") for line in sample(language).splitlines()]
HINDI = "किताब की कीमत कितनी है\n" * 3


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_random_models_keep_their_ids_and_gain_reachable_units(kind):
    gained = 0
    for rng in seeded(40):
        toy, documents = kind(rng), texts(rng, 120)
        options = dict(toy.options)
        allowed = options.pop("allow_special", False)
        try:
            learn(texts=documents[:90], output="new", continue_from=toy.path, symbols=80, **options)
        except BpeError as error:
            assert "plain text would then get its id" in str(error)
            continue
        ours = Tokenizer("new", allow_special=allowed)
        gained += len(check_extension(toy.path, toy.owner, "new", ours, documents, allowed))
    assert gained >= 80 * int(2 * ROUNDS)


@pytest.fixture
def spm():
    Path("old.spm").write_bytes(train_sentencepiece(LINES[:64], vocab_size=300))
    return "old.spm"


@pytest.fixture
def folder():
    """It is laid out as GPT-2's is."""
    Path("old").mkdir()
    specials = ["<|endoftext|>", "<|user|>"]
    learn(DATA / "sample.en", "old/tokenizer.json", scheme="gpt2", symbols=60, special=specials)
    document = json_in("old/tokenizer.json")
    write_json("old/vocab.json", document["model"]["vocab"])
    lines = ["#version: 0.2", *map(" ".join, merges_of(document))]
    write("old/merges.txt", "\n".join(lines))
    write_json("old/config.json", {"model_type": "gpt2"})
    settings = {"model_max_length": 77, "eos_token": "<|endoftext|>"}
    listed = {token.pop("id"): token for token in document["added_tokens"]}
    write_json("old/tokenizer_config.json", settings | {"added_tokens_decoder": listed})
    write("old/chat_template.jinja", "{% for m in messages %}<|user|>{{ m.content }}{% endfor %}")
    write("old/model.safetensors", "weights")
    return "old"


def test_sentencepiece_gains_the_characters_and_the_merges_of_the_naive_learner(bpe, spm):
    bpe("learn", "--continue-from", spm, "-s", 60, "-i", RUSSIAN, "-o", "new")
    owner, old = by_sentencepiece(spm), {piece.piece for piece in proto_in(spm).pieces}
    units = check_extension(spm, owner, "new", Tokenizer("new"), LINES)

    def symbols(word):  # SentencePiece writes a run of unknown characters as one piece
        return [each for unit in owner.units(word) for each in ([unit] if unit in old else unit)]

    words = [(symbols(word), count) for word, count in Counter(sample("ru").split()).items()]
    characters = {symbol for word, _ in words for symbol in word} - old
    steps = naive_raw.steps(
        [words], [], 2, may_join=lambda pair: naive_raw.joins(pair[0][-1], pair[1][0], False)
    )
    assert set(units[: len(characters)]) == characters
    assert units[len(characters) :] == ["".join(pair) for pair, *_ in itertools.islice(steps, 60)]


def test_a_score_too_low_to_count_down_from_by_one(bpe, spm):
    proto = proto_in(spm)
    proto.pieces[-1].score = -1e9  # as Mistral has
    Path(spm).write_bytes(proto.SerializeToString())
    bpe("learn", "--continue-from", spm, "-s", 60, "-i", RUSSIAN, "-o", "new")
    scores = [piece.score for piece in proto_in("new").pieces[len(proto.pieces) - 1 :]]
    assert all(earlier > later for earlier, later in itertools.pairwise(scores))


def test_a_folder_keeps_its_other_files_but_not_the_weights(bpe, folder):
    bpe("learn", "--continue-from", folder, "-s", 50, "-i", RUSSIAN, "-o", "new/")
    old, new = "old/tokenizer.json", "new/tokenizer.json"
    assert len(check_extension(old, by_tokenizers(old), new, Tokenizer("new"), LINES)) == 50
    for name in ("config.json", "tokenizer_config.json", "chat_template.jinja"):
        assert read(f"new/{name}") == read(f"old/{name}")
    assert json_in("new/vocab.json") == json_in(new)["model"]["vocab"]
    assert read("new/merges.txt").splitlines()[1:] == list(map(" ".join, merges_of(json_in(new))))
    assert not Path("new/model.safetensors").exists()


def test_the_configuration_of_weights_that_are_there_stays(bpe, folder):
    Path("new").mkdir()
    write("new/config.json", '{"vocab_size": 400}')
    bpe("learn", "--continue-from", folder, "-s", 50, "-i", RUSSIAN, "-o", "new")
    assert read("new/config.json") == '{"vocab_size": 400}'


def test_a_folder_needs_another_for_the_result(bpe, folder):
    extend = ["learn", "--continue-from", folder, "-s", 5, "-i", RUSSIAN]
    before = read("old/tokenizer.json")
    assert "name it with -o" in bpe(*extend, status=2).err
    assert "continue from the folder" in bpe(*extend[:2], "old/tokenizer.json", *extend[3:]).err
    assert "also an input" in bpe(*extend, "-o", folder, status=2).err
    assert read("old/tokenizer.json") == before


@pytest.mark.parametrize("model", ["spm", "folder"])
def test_the_size_counts_old_ids_and_new_special_tokens(bpe, request, model):
    old = request.getfixturevalue(model)
    extend = ["learn", "--continue-from", old, "-i", RUSSIAN, "-o", "new", "--special", "<2ru>"]
    bpe(*extend, "--vocab-size", 420)
    tokenizer = Tokenizer("new", allow_special=True)
    assert len(tokenizer) == 420 and tokenizer.encode("<2ru>")[-1] == 419
    if model == "folder":
        assert json_in("new/tokenizer_config.json")["added_tokens_decoder"]["419"]["special"]
    assert "too small" in bpe(*extend, "--vocab-size", 290, status=1).err


@pytest.mark.parametrize("model", ["spm", "folder"])
def test_the_options_steer_only_the_new_merges(bpe, request, model):
    old = request.getfixturevalue(model)
    path = old if model == "spm" else "old/tokenizer.json"
    owner = by_sentencepiece(path) if model == "spm" else by_tokenizers(path)
    inputs = [write("large", sample("de") * 9 + " 7531" * 99), RUSSIAN]

    def units(*options):
        bpe("learn", "--continue-from", path, "-s", 60, "-i", *inputs, "-o", "new", *options)
        found = check_extension(path, owner, "new", Tokenizer("new"), [*LINES, "1 7531"])
        return [unit for unit in found if unit[1:]]

    def russian(units):
        return sum(bool(re.search("[а-яÐÑ]", unit)) for unit in units)

    plain = units()
    assert max(map(len, plain)) > 3 == max(map(len, units("--max-length", 3)))
    assert re.search(r"\d\d", " ".join(plain))
    assert not re.search(r"\d\d", " ".join(units("--split-digits")))
    assert russian(units("--temperature", 100)) > russian(plain)
    assert russian(units("--parity", DATA / "sample.de", RUSSIAN)) > russian(plain)


@pytest.mark.parametrize("layout", ["1.0", "2.0"])
def test_a_pattern_that_leaves_nothing_to_merge_is_named_and_can_be_replaced(bpe, folder, layout):
    if layout == "2.0":
        tokenizers.Tokenizer.from_file("old/tokenizer.json").save("old/tokenizer.json")
    extend = ["learn", "--continue-from", folder, "-s", 100, "-o", "new"]
    assert "pattern leaves nothing more to merge" in bpe(*extend, stdin=HINDI).err
    assert len(Tokenizer("new").encode(" किताब")) == 5
    assert "pattern" not in bpe(*extend, "--pattern", patterns.O200K, stdin=HINDI).err
    spelled_out = read("new/tokenizer.json")
    bpe(*extend, "--pattern", "o200k", stdin=HINDI)
    assert read("new/tokenizer.json") == spelled_out
    ours, lines = Tokenizer("new"), [*LINES, HINDI]
    assert len(ours.encode(" कीमत")) == 1
    assert ours.encode_batch(lines) == by_tokenizers("new/tokenizer.json").encode(lines)


def test_no_merge_lets_tiktoken_reach_a_token_that_tokenizers_cannot(bpe):
    """With `a b`, tiktoken would go on to the old `abc`, though no merge makes it."""
    vocabulary = {name: number for number, name in enumerate([*SPELLING.values(), "abc"])}
    model = {"type": "BPE", "vocab": vocabulary, "merges": [], "ignore_merges": True}
    write_json("old", {"model": model, "pre_tokenizer": byte_level(), "decoder": byte_level()})
    bpe("learn", "--continue-from", "old", "-o", "new", stdin="abcd\n" * 9 + "abx\n" * 5)
    assert {"abcd", "abx"} <= json_in("new")["model"]["vocab"].keys()
    bpe("export", "--to", "tiktoken", "-c", "new", "-o", "ranks")
    lines = ["abc", "abcd", "abcx", "xabc", "abx"]
    assert by_tiktoken("ranks", patterns.GPT2).encode(lines) == by_tokenizers("new").encode(lines)


def test_added_tokens_and_user_defined_symbols_spend_no_merges(bpe, folder):
    document = json_in("old/tokenizer.json")
    document["added_tokens"].append({"id": 318, "content": "zqzq", "special": False})
    write_json("old.json", document)
    symbols = {"user_defined_symbols": ["zqzq"], "byte_fallback": True}
    Path("old.spm").write_bytes(train_sentencepiece(LINES[:64], vocab_size=500, **symbols))
    for old in ("old.json", "old.spm"):
        bpe("learn", "--continue-from", old, "-o", "new", stdin="xzqzqx\n" * 9)
        gained = Tokenizer("new").vocabulary.keys() - Tokenizer(old).vocabulary.keys()
        assert gained <= {"▁x"}


def test_a_special_token_that_plain_text_would_become_is_refused(bpe):
    """A rank file takes any piece whole that is a token."""
    learn(RUSSIAN, "old", scheme="o200k", symbols=20)
    bpe("export", "--to", "tiktoken", "-c", "old", "-o", "ranks")
    extend = ["learn", "--continue-from", "ranks", "--scheme", "o200k", "--special"]
    assert "plain text would then" in bpe(*extend, "stop", stdin="a", status=1).err
    assert "<|stop|>" in bpe(*extend, "<|stop|>", stdin="a").out


@pytest.mark.parametrize(
    "scheme, target", [("raw", "sentencepiece"), ("raw", "huggingface"), ("chars", "huggingface")]
)
def test_our_own_exports_can_be_extended(bpe, scheme, target):
    bpe("learn", "--scheme", scheme, "-s", 80, "-i", DATA / "sample.en", "-o", "codes")
    bpe("export", "--to", target, "-c", "codes", "-o", "old")
    bpe("learn", "--continue-from", "old", "-s", 80, "-i", RUSSIAN, "-o", "new")
    owner = (by_sentencepiece if target == "sentencepiece" else by_tokenizers)("new")
    old, new, lines = Tokenizer("old"), Tokenizer("new"), sample("ru").splitlines()
    assert old.vocabulary.items() < new.vocabulary.items()
    rows = new.encode_batch(lines)
    assert rows == owner.encode(lines) and new.decode_batch(rows) == lines


@pytest.mark.parametrize(
    "options, message",
    [
        (["--pattern", r"\S+"], "--pattern does not go with the sentencepiece scheme"),
        (["--normalize", "nfc"], "--normalize does not go with the sentencepiece scheme"),
        (["--scheme", "raw"], "--scheme is not needed"),
        (["--special", "e"], "another unit already"),
        (["--glossary-file", "codes"], "--glossary-file does not go with"),
    ],
)
def test_options_that_the_model_cannot_hold_are_refused(bpe, spm, options, message):
    assert message in bpe("learn", "--continue-from", spm, *options, stdin="a", status=2).err


@pytest.mark.toolkits
@pytest.mark.parametrize("options", [[], ["--pattern", patterns.O200K]], ids=["own", "replaced"])
def test_transformers_reads_the_folder(bpe, folder, options):
    from transformers import AutoTokenizer

    text = sample("ru") + HINDI
    bpe("learn", "--continue-from", folder, "--special", "<2ru>", *options, "-o", "new", stdin=text)
    old, new = map(AutoTokenizer.from_pretrained, ("old", "new"))
    ours, lines = Tokenizer("new", allow_special=True), [*LINES, HINDI, "a<2ru> b<|user|>"]
    assert new(lines).input_ids == ours.encode_batch(lines)
    assert len(new) == len(ours) and new.model_max_length == 77
    assert new.eos_token_id == old.eos_token_id
    chat = [{"role": "user", "content": "The train"}]
    assert new.apply_chat_template(chat) == old.apply_chat_template(chat)
