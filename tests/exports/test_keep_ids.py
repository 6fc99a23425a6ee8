"""`export --keep-ids`, the recipe that relies on it, and the adaptation of a published model."""

import json
import shutil
import subprocess

import pytest
from dictionary_files import TOOLKITS, applied, export, hugging_face, learn, numbering_in, succeed
from sentencepiece import SentencePieceProcessor
from support import DATA, HEADER, ROOT, read, sample, write

FORMATS = [*TOOLKITS, "huggingface", "transformers"]
RUSSIAN = sample("ru")


def continued(scheme):
    learn("old.codes", scheme)
    return learn("new.codes", scheme, "ru", 100, "--continue-from", "old.codes")


@pytest.mark.parametrize(
    "scheme, to",
    [(scheme, to) for scheme in ("chars", "raw", "gpt2") for to in FORMATS] + [("paper", "marian")],
)
def test_old_ids_survive_and_new_units_are_reachable(scheme, to):
    codes = continued(scheme)
    kept = export(to, "old.codes", "old")
    path = export(to, codes, "new", "--keep-ids", kept)
    old, new = numbering_in(kept, "old.codes"), numbering_in(path, codes)
    assert old.ids.items() < new.ids.items() and old[1:6] == new[1:6]
    assert sorted(new.ids.values()) == list(range(len(new.ids)))

    ids = applied(codes, RUSSIAN, "--ids", path)
    merged = {unit for line in applied(codes, RUSSIAN) for unit in line if len(unit.strip("@")) > 1}
    assert merged <= new.ids.keys() and max(map(max, ids)) >= len(old.ids)
    if to not in TOOLKITS:
        tokenizer = hugging_face(path)
        encoded = (
            tokenizer.encode(each, add_special_tokens=False) for each in RUSSIAN.splitlines()
        )
        assert [list(each.ids) for each in encoded] == ids
    assert read(export(to, codes, "again", "--keep-ids", path)) == read(path)


@pytest.mark.parametrize("to", TOOLKITS)
def test_a_released_vocabulary_is_extended(bpe, to):
    write("v", "low 9\nlo@@ 5\na\xa0\u2028 4\ner 1\n")
    bpe("export", "--to", to, "--vocabulary", "v", "-o", "old")
    old = numbering_in("old").ids
    assert old.items() < numbering_in(export(to, "codes", "with", "--vocabulary", "v")).ids.items()
    write("v", "new@@ 99\ner 50\n")
    bpe("export", "--to", to, "--vocabulary", "v", "--keep-ids", "old", "-o", "new")
    assert numbering_in("new").ids == {**old, "new@@": len(old)}


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("source", ["fairseq", "sockeye", "opennmt"])
def test_units_keep_their_ids_from_one_format_to_another(source, to):
    old = numbering_in(export(source, "codes", "old"))
    new = numbering_in(export(to, "codes", "new", "--keep-ids", "old"))
    assert {unit: n for unit, n in old.ids.items() if n > 3}.items() < new.ids.items()
    insisted = {"fairseq": (1, 3, 0, 2), "sockeye": (0, 1, 2, 3), "joeynmt": (1, 0, 2, 3)}
    assert new[1:5] == insisted.get(to, old[1:5])


def test_sentencepiece_takes_a_toolkits_ids_and_never_writes_its_other_units():
    codes = continued("raw")
    write("old", read(export("fairseq", "old.codes", "old")) + "✓ 1\n▁zz 1\nmadeupword0000 0\n")
    pieces = SentencePieceProcessor(export("sentencepiece", codes, "m", "--keep-ids", "old"))
    tokenizer = hugging_face(export("huggingface", codes, "t", "--keep-ids", "old"))
    lines = [*RUSSIAN.splitlines(), "✓ zz </s>"]
    ids = applied(
        codes, "\n".join(lines), "--ids", export("fairseq", codes, "new", "--keep-ids", "old")
    )
    assert pieces.encode(lines) == ids == [list(tokenizer.encode(line).ids) for line in lines]
    assert [pieces.bos_id(), pieces.pad_id(), pieces.eos_id(), pieces.unk_id()] == [0, 1, 2, 3]


def test_terms_can_be_added_later():
    export("huggingface", learn("old.codes", "raw"), "old")
    options = ["--continue-from", "old.codes", "--glossary-file", write("terms", "<2ru>\n")]
    export("huggingface", learn("c", "raw", "ru", 9, *options), "new", "--keep-ids", "old")
    assert [list(hugging_face("new").encode("<2ru> да").ids)] == applied("c", "<2ru> да", "--ids")


def test_a_placeholder_gives_its_id_back():
    write("c", HEADER + "a \xa0</w>\n")
    export("opennmt", "c", "old")
    held = numbering_in("old", "c").ids["<unit-61c2a0>"]
    assert applied("c", "a\xa0", "--ids", export("marian", "c", "new", "--keep-ids", "old")) == [
        [held]
    ]


def test_a_unit_that_hugging_face_cannot_spell_shifts_no_id():
    write("old", "e</w>@@ 3\ne 2\nlow 1\n")
    export("huggingface", "codes", "t", "--keep-ids", "old")
    assert list(hugging_face("t").encode("e low").ids) == [5, 6]


def test_gaps_stay_and_controls_never_displace_units(bpe):
    command = ["export", "-c", "codes", "--keep-ids", "old", "--to"]
    write("old", "</s>: 0\n<unk>: 1\nlow: 2\nlo@@: 5\n")
    assert "gives 2 to 'low'" in bpe(*command, "fairseq", status=1).err
    write("old", "</s>: 0\n<unk>: 1\nlo@@: 5\n")
    result = bpe(*command, "fairseq")
    assert result.out.startswith("<unused-4> 1\nlo@@ 1\ne@@ 1\n") and "moved" in result.err
    write("old", "</s>: 0\n<unk>: 1\nlo@@: 2000000000\n")
    assert "too many" in bpe(*command, "marian", status=1).err


def test_gpt2s_special_token_is_kept(bpe):
    codes = continued("gpt2")
    old = json.loads(read(export("huggingface", "old.codes", "t")))["model"]["vocab"]
    write("vocab.json", json.dumps(old | {"<|endoftext|>": len(old)}))
    tokenizer = hugging_face(export("transformers", codes, "new", "--keep-ids", "vocab.json"))
    assert list(tokenizer.encode("<|endoftext|>").ids) == [len(old)]
    settings = json.loads(read("new/tokenizer_config.json"))
    assert {settings[f"{role}_token"] for role in ("pad", "unk", "eos")} == {"<|endoftext|>"}
    assert "split_special_tokens" not in settings
    marian = numbering_in(export("marian", codes, "v.yml", "--keep-ids", "vocab.json"), codes)
    assert marian.ids["<|endoftext|>"] == len(old) < marian.end


def test_the_kept_file_is_not_overwritten(bpe):
    before = read(export("marian", "codes", "old"))
    bpe("export", "--to", "marian", "-c", "codes", "--keep-ids", "old", "-o", "old", status=2)
    assert read("old") == before


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    "scheme, toolkit", [("chars", "marian"), ("raw", "marian"), ("chars", "joeynmt")]
)
def test_all_that_the_recipe_writes_agrees(scheme, toolkit):
    text = sample("de") + "<unk> <unk> <unk>\n"  # a word, to which toolkits give the control's id
    write("train.de", text)
    settings = ["TRAIN=train", "LANGUAGES=de", f"SCHEME={scheme}", f"TOOLKIT={toolkit}"]
    make = ["make", "-f", ROOT / "scripts/recipe.mk", "DROPOUT_SEEDS=1", "OUT=o", *settings]
    subprocess.run(make, check=True, capture_output=True)
    known = numbering_in("o/vocab.yml", "o/codes").ids
    assert len(json.loads(read("o/tokenizer.json"))["model"]["vocab"]) == len(known)
    tokenizer = hugging_face("o/tokenizer.json")
    for line, units in zip(text.splitlines(), read("o/train.bpe.de").splitlines(), strict=True):
        assert list(tokenizer.encode(line).ids) == [known[unit] for unit in units.split()]
    assert set(read("o/train.dropout1.bpe.de").split()) <= known.keys()


@pytest.mark.hub
def test_gpt2s_merges_are_continued():
    shutil.copy(DATA / "sample.ru", "train.ru")
    script = """
    hf download openai-community/gpt2 merges.txt tokenizer.json --local-dir gpt2
    bpe learn --continue-from gpt2/merges.txt -s 5000 -i train.ru -o codes
    bpe export --to transformers -c codes --keep-ids gpt2/tokenizer.json -o gpt2-ru
    bpe apply -c codes --ids gpt2-ru/tokenizer.json -i train.ru -o train.ids
    """
    subprocess.run(["sh", "-euc", script], check=True)
    old, new = (json.loads(read(f"{name}/tokenizer.json")) for name in ("gpt2", "gpt2-ru"))
    assert old["model"]["vocab"].items() < new["model"]["vocab"].items()
    assert new["added_tokens"] == old["added_tokens"]

    ids = [list(map(int, line.split())) for line in read("train.ids").splitlines()]
    tokenizer = hugging_face("gpt2-ru/tokenizer.json")
    assert [list(tokenizer.encode(line).ids) for line in RUSSIAN.splitlines()] == ids
    before = applied("gpt2/merges.txt", RUSSIAN, "--ids", "gpt2/tokenizer.json")
    assert 2 * sum(map(len, ids)) < sum(map(len, before))
    succeed(
        "decode", "-c", "codes", "--ids", "gpt2-ru/tokenizer.json", "-i", "train.ids", "-o", "back"
    )
    assert read("back") == RUSSIAN
