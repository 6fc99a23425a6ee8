"""Raw codes in other tools' formats. The real SentencePiece and tokenizers must give our ids."""

import json
import os
from pathlib import Path

import naive
import pytest
import yaml
from dictionary_files import TOOLKITS, applied, export, hugging_face, learn, numbering_in
from hypothesis import given
from raw_texts import codes_and_texts
from sentencepiece import SentencePieceProcessor
from support import read, sample, write

CONTROLS = ["<pad>", "<unk>", "<s>", "</s>"]


def with_entries(*entries, terms=()):
    """The fixed entries, and then these."""
    options = ["--glossary-file", write("terms", "\n".join(terms))] if terms else []
    start = read(learn("c", "raw", "en", 0, *options))
    numbered = enumerate(entries, start.count("\n") - 1)
    return write("c", start + "".join(f"{number} {entry}\n" for number, entry in numbered))


def assert_both_agree(codes, lines):
    pieces = SentencePieceProcessor(export("sentencepiece", codes, "m.spm"))
    tokenizer = hugging_face(export("huggingface", codes, "t.json"))
    text = "".join(line + "\n" for line in lines)
    expected = applied(codes, text, "--ids")
    assert applied(codes, text, "--ids", "t.json") == expected
    for line, ids in zip(lines, expected, strict=True):
        assert pieces.encode(line) == ids
        assert list(tokenizer.encode(line).ids) == ids
        assert pieces.decode(ids) == tokenizer.decode(ids) == " ".join(naive.WORD.findall(line))


@given(codes_and_texts())
def test_any_text_gets_our_ids(case):
    codes, text = case
    expressible = text.translate({ord(character): " " for character in "▁\t\r\ufeff"})
    assert_both_agree(write("c", codes), expressible.split("\n"))


def test_the_samples_get_our_ids():
    lines = (sample("en") + sample("de") + sample("ru")).splitlines()
    assert_both_agree(learn("c", "raw", "de", 400), lines)


def test_terms_stay_whole_and_no_text_is_a_control_or_a_byte():
    terms = ["<2de>", "<2de>x", "a.b(", '"\\', "[^é]$", "<mask>"]
    codes = with_entries("merge > .", "merge < /", terms=terms)
    lookalikes = [*CONTROLS, "<0x41>", "<s>.", "axb("]
    lines = [f"{term}{other}{term}{other} {other}" for term in terms for other in lookalikes]
    assert_both_agree(codes, lines)
    assert min(map(min, applied(codes, "\n".join(lines), "--ids"))) >= 260


def test_hugging_face_takes_tabs_for_spaces():
    tokenizer = hugging_face(export("huggingface", learn("c", "raw"), "t"))
    assert [list(tokenizer.encode("\tthe\t\r\n train\n").ids)] == applied("c", "the train", "--ids")


def test_sentencepiece_knows_the_controls(bpe):
    model = bpe("export", "--to", "sentencepiece", "-c", learn("c", "raw"), "-o", "m")
    pieces = SentencePieceProcessor("m")
    assert [pieces.pad_id(), pieces.unk_id(), pieces.bos_id(), pieces.eos_id()] == [0, 1, 2, 3]
    assert len(pieces) == read("c").count("\n") - 1 and not model.err


@pytest.mark.parametrize(
    "to, entries, terms, cause",
    [
        ("sentencepiece", ["merge a b", "merge b c", "merge a bc"], [], "never applies"),
        ("sentencepiece", ["char \0"], [], "NUL"),
        ("huggingface", ["merge a b", "merge b c", "merge a bc"], ["<2de>"], "never applies"),
        ("transformers", ["merge s >"], ["<2de>"], "control tokens"),
        ("fastbpe", [], [], "raw scheme"),
    ],
)
def test_what_cannot_be_expressed_is_refused(bpe, to, entries, terms, cause):
    codes = with_entries(*entries, terms=terms)
    error = bpe("export", "--to", to, "-c", codes, "-o", "result", status=1).err
    assert "cannot express" in error and cause in error and not Path("result").exists()


def test_sentencepiece_needs_raw_codes_and_its_package(bpe):
    assert "--scheme raw" in bpe("export", "--to", "sentencepiece", "-c", "codes", status=1).err
    os.mkdir("absent")
    write("absent/google.py", "raise ImportError")
    without = os.environ | {"PYTHONPATH": f"absent{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}
    result = bpe("export", "--to", "sentencepiece", "-c", learn("c", "raw"), status=1, env=without)
    assert "pip install protobuf" in result.err


@pytest.mark.parametrize("to", [*TOOLKITS, "huggingface", "transformers"])
def test_every_format_gives_a_unit_the_same_id(to):
    odd = ["char \xa0", "char \u2028", "char \x96", "merge a \x96", "merge a \xa0", 'merge " \\']
    codes = with_entries(*odd, "merge ▁ a", terms=["<blank>"])
    text = 'a \xa0 \u2028 ba\x96 ba\xa0 "\\ <blank> ✓'
    (units,), (own,) = applied(codes, text), applied(codes, text, "--ids")
    numbering = numbering_in(export(to, codes, "d"), codes)
    unreadable = {"opennmt": {"\xa0", "\u2028", "a\xa0", "<blank>"}, "joeynmt": {"\u2028"}}
    for unit, number in zip(units, own, strict=True):
        assert (numbering.ids.get(unit) == number) == (unit not in unreadable.get(to, ()))
    assert sorted(numbering.ids.values()) == list(range(read(codes).count("\n") - 1))
    assert sorted(numbering[1:5]) == [0, 1, 2, 3]


def test_placeholders_get_a_warning(bpe):
    result = bpe("export", "--to", "opennmt", "-c", with_entries("char \xa0", "char é"))
    assert result.out.endswith("<unit-c2a0>\t1\né\t1\n") and "placeholders for 1 " in result.err


def test_marian_gets_strict_yaml_where_that_can_be(bpe):
    codes = with_entries("char \u2028", "char \x96", "merge a \u2028", 'merge " \\', "merge \\ x")
    ids = yaml.safe_load(bpe("export", "--to", "marian", "-c", codes).out)
    assert list(ids)[:4] == CONTROLS
    assert list(ids)[-5:] == ["\u2028", "\x96", "a\u2028", '"\\', "\\x"]


def test_a_vocabulary_gives_raw_units_only_their_counts(bpe):
    options = ["export", "--to", "fairseq", "-c", with_entries("merge ▁ a"), "--vocabulary"]
    assert bpe(*options, write("v", "▁a 7\n")).out.endswith("~ 1\n▁a 7\n")
    assert "cannot make" in bpe(*options, write("v", "▁b 7\n"), status=1).err


def test_the_folder_is_written_whole_or_not_at_all(bpe):
    command = ["export", "--to", "transformers", "-c", learn("c", "raw"), "-o"]
    bpe(*command, "model/")
    settings = json.loads(read("model/tokenizer_config.json"))
    assert [settings[f"{role}_token"] for role in ("pad", "unk", "bos", "eos")] == CONTROLS
    assert settings["split_special_tokens"] is True

    write("model/weights", "kept")
    write("model/tokenizer.json", "old")
    os.remove("model/tokenizer_config.json")
    os.mkdir("model/tokenizer_config.json")
    bpe(*command, "model", status=1)
    assert read("model/tokenizer.json") == "old"
    os.rmdir("model/tokenizer_config.json")
    bpe(*command, "model")
    assert read("model/tokenizer.json") != "old" and read("model/weights") == "kept"

    assert "missing/model" in bpe(*command, "missing/model", status=1).err
    assert "Not a directory" in bpe(*command, "codes", status=1).err
    assert sorted(os.listdir()) == ["c", "codes", "model"] and len(os.listdir("model")) == 3


def test_a_new_folder_does_not_appear_if_writing_fails(bpe):
    resource = pytest.importorskip("resource")
    command = ["export", "--to", "transformers", "-c", learn("c", "raw"), "-o", "model"]
    bpe(*command, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
    assert sorted(os.listdir()) == ["c", "codes"]


@pytest.mark.parametrize(
    "line",
    [
        "--to transformers -c c",
        "--to sentencepiece",
        "--to sentencepiece -c c --vocabulary v",
        "--to sentencepiece -c c --separator +",
        "--to huggingface -c c --alphabet-from v",
        "--to huggingface -c c --glossary-file v",
        "--to fastbpe -c codes --keep-ids v",
        "--to marian",
        "--to marian --keep-ids v",
        "--to marian --vocabulary v -m 5",
        "--to marian -c codes --glossaries a",
        "--to marian -c codes --tabs-in-words",
    ],
)
def test_options_that_mean_nothing_are_usage_errors(bpe, line):
    learn("c", "raw")
    write("v", "a 1\n")
    assert not bpe("export", *line.split(), status=2).out
