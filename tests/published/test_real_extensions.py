"""Real models, each extended with 8,000 merges of another language.

BPE_MODELS is as in test_real_models.py. BPE_LANGUAGES holds train.* and test.* for fi, ta and en.
"""

import os
from pathlib import Path

import pytest
from extensions import SPELLING, check_extension, json_in
from owners import by_sentencepiece, by_tokenizers, train_sentencepiece
from test_real_models import MODELS, PUBLISHED
from tiktoken import Encoding

from bpe_cli import Tokenizer
from bpe_cli.model import patterns

LANGUAGES = Path(os.environ.get("BPE_LANGUAGES", "missing")).resolve()
pytestmark = [
    pytest.mark.published,
    pytest.mark.skipif("BPE_LANGUAGES" not in os.environ, reason="it needs BPE_LANGUAGES"),
]

RANK_PATTERNS = {"qwen.tiktoken": patterns.QWEN, "llama3.model": patterns.LLAMA3}
SPECIAL_TEXTS = ["<s>a <mask> b</s>", "<|im_start|>user\na<|im_end|>\n<|endoftext|>", "a     b"]
CHAT = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}]


def lines(*names):
    return [line for name in names for line in (LANGUAGES / name).read_text("utf-8").splitlines()]


def extend(bpe, model, language, *options):
    train = LANGUAGES / f"train.{language}"
    bpe("learn", "--continue-from", model, "-s", 8000, "-i", train, "-o", "new", *options)
    return lines(f"test.{language}", "test.en") + SPECIAL_TEXTS


@pytest.mark.parametrize("language", ["fi", "ta"])
@pytest.mark.parametrize("name", [name for name in PUBLISHED if "llama4" not in name] + ["default"])
def test_old_ids_stay_and_new_units_are_reachable(bpe, name, language):
    if name == "default":
        Path(name).write_bytes(train_sentencepiece(lines("train.en"), vocab_size=8000))
        old, owner = name, by_sentencepiece(name)
    else:
        old, owner = MODELS / name, PUBLISHED[name](MODELS / name)
    is_folder = "/" in name
    texts = extend(bpe, Path(old).parent if is_folder else old, language)
    new = "new/tokenizer.json" if is_folder else "new"
    before, after = Tokenizer(old), Tokenizer(new)
    assert len(check_extension(old, owner, new, after, texts)) > 500
    assert before.vocabulary.items() < after.vocabulary.items()
    assert before.eos_id == after.eos_id and before.bos_id in (None, after.bos_id)
    if name in RANK_PATTERNS:
        byte_of = {ord(spelled): byte for byte, spelled in SPELLING.items()}
        document = json_in("new")
        specials = {token["content"] for token in document["added_tokens"]}
        ranks = {
            unit.translate(byte_of).encode("latin-1"): rank
            for unit, rank in document["model"]["vocab"].items()
            if unit not in specials
        }
        theirs = Encoding("", pat_str=RANK_PATTERNS[name], mergeable_ranks=ranks, special_tokens={})
        texts = after.decode_batch(after.encode_batch(texts))  # tiktoken does not normalise
        assert list(map(theirs.encode_ordinary, texts)) == after.encode_batch(texts)


@pytest.mark.parametrize("name", ["smollm2", "roberta"])
def test_transformers_finds_a_new_special_token(bpe, name):
    transformers = pytest.importorskip("transformers")
    extend(bpe, MODELS / name, "fi", "--special", "<|fi|>")
    new = transformers.AutoTokenizer.from_pretrained("new")
    ids = new.encode("a<|fi|>b", add_special_tokens=False)
    assert ids[1] == len(new) - 1 and new.decode(ids, skip_special_tokens=True) == "ab"


@pytest.mark.parametrize("options", [[], ["--pattern", patterns.O200K]], ids=["own", "replaced"])
@pytest.mark.parametrize("name", ["smollm2", "roberta", "gpt2", "pythia", "whisper"])
def test_transformers_behaves_as_before(bpe, name, options):
    transformers = pytest.importorskip("transformers")
    texts = extend(bpe, MODELS / name, "ta", *options)
    old, new = map(transformers.AutoTokenizer.from_pretrained, (MODELS / name, "new"))
    ours = Tokenizer("new", allow_special=True)
    rows = ours.encode_batch(texts)
    assert new(texts, add_special_tokens=False).input_ids == rows
    assert by_tokenizers("new/tokenizer.json", allow_special=True).encode(texts) == rows
    assert new.batch_decode(rows[:50]) == texts[:50]
    assert len(new) == len(ours) and old.get_vocab().items() < new.get_vocab().items()
    assert new.added_tokens_decoder == old.added_tokens_decoder
    assert new.model_max_length == old.model_max_length
    assert old.special_tokens_map.items() <= new.special_tokens_map.items()
    assert new("One text", "and another") == old("One text", "and another")
    if old.chat_template:
        assert new.apply_chat_template(CHAT) == old.apply_chat_template(CHAT)
    if not options:
        assert type(new) is type(old) and new.special_tokens_map == old.special_tokens_map
        assert new(SPECIAL_TEXTS) == old(SPECIAL_TEXTS)
