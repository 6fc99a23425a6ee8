"""`--ids FILE`: numbering by other tools' dictionaries."""

import gzip
import json
from pathlib import Path

import pytest
from dictionary_files import TOOLKITS, applied, export, hugging_face, learn, numbering_in, succeed
from hypothesis import given
from hypothesis import strategies as st
from strategies import Runner
from support import HEADER, read, sample, write

TEXT = "loxer low ✓\n"  # lo@@ x@@ er low ✓
TABLE = {"<pad>": 0, "<unk>": 1, "<s>": 2, "</s>": 3, "low": 4, "lo@@": 5, "x@@": 6, "er": 7}
# A file, the ids of TEXT, and those of padding, unknown, start and end.
FILES = {
    "fairseq": ("low 9\nlo@@ 5\nx@@ 5\ner 1\n", "5 6 7 4 3", (1, 3, 0, 2)),
    "fairseq, with a colon": (": 9\nlow 9\nlo@@ 5\nx@@ 5\ner 1\n", "6 7 8 5 3", (1, 3, 0, 2)),
    "fairseq, with a brace": ('{ 9\n": 9\nlow 9\nlo@@ 5\nx@@ 5\ner 1', "7 8 9 6 3", (1, 3, 0, 2)),
    "fairseq, overwritten": (
        "<unk> 0 #fairseq:overwrite\nlow 9\nlo@@ 5\nx@@ 5\ner 1\nlow 1 #fairseq:overwrite\n",
        "6 7 8 9 3",
        (1, 3, 0, 2),
    ),
    "marian": (
        "---\n#\n</s>: 0\n<unk>: 1\n'low': 2\n\"l\\x6f@@\": 3\n? x@@\n: 4\ner: 9 # last\ner: 5\n",
        "3 4 9 2 1",
        (None, 1, None, 0),
    ),
    "marian, as text": ("</s>\n<unk>\nlow\nlo@@\nx@@\ner\n", "3 4 5 2 1", (None, 1, None, 0)),
    "nematus": (
        '{"eos": 0, "UNK": 1, "low": 2, "lo@@": 3, "x@@": 4, "er": 5}',
        "3 4 5 2 1",
        (None, 1, None, 0),
    ),
    "sockeye": (json.dumps(TABLE, indent=4), "5 6 7 4 1", (0, 1, 2, 3)),
    "eole": ("low\t9\nlo@@\t5\nx@@\t5\ner\t1\n", "5 6 7 4 0", (1, 0, 2, 3)),
    "eole, with <unk>": ("low\t9\n<unk>\t7\nlo@@\t5\nx@@\t5\ner\t1\n", "5 6 7 3 4", (0, 4, 1, 2)),
    "joeynmt": ("low\nlo@@\nx@@\ner\n", "5 6 7 4 0", (1, 0, 2, 3)),
}
SAVINGS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank end": lambda text: text.encode() + b"\n\n",
}


@pytest.mark.parametrize("name", FILES)
def test_each_owner_numbers_in_its_own_way(bpe, name):
    text, ids, controls = FILES[name]
    for save in SAVINGS.values():
        Path("d").write_bytes(save(text))
        assert applied("codes", TEXT, "--ids", "d") == [list(map(int, ids.split()))]
    assert numbering_in("d")[1:5] == controls
    silent = " ".join(str(number) for number in {*controls} - {None, controls[1]})
    decoded = bpe("decode", "-c", "codes", "--ids", "d", stdin=f"{ids} {silent}\n").out
    assert decoded.split() == ["loxer", "low", "<unk>"]


def test_one_note_counts_the_unknown_units(bpe):
    options = ["apply", "-c", "codes", "--toolkit", "fairseq"]
    options += ["--ids", write("d", FILES["fairseq"][0])]
    (note,) = bpe(*options, stdin=TEXT * 3).err.splitlines()
    assert "<unk> in d" in note and note.endswith(": 3")
    result = bpe(*options, stdin="low\tloxer\n")
    assert (result.out, result.err) == ("4\t5 6 7\n", "")


@pytest.mark.parametrize(
    "scheme, to",
    [(scheme, to) for scheme in ("chars", "raw", "gpt2", "paper") for to in TOOLKITS]
    + [
        (scheme, to)
        for scheme in ("chars", "raw", "gpt2")
        for to in ("huggingface", "transformers")
    ],
)
def test_our_exports_go_both_ways(scheme, to):
    text = sample("en")
    units = applied(learn("c", scheme), text)
    succeed("vocab", "-i", "out", "-o", "v")
    counted = "--vocabulary" if to in TOOLKITS else "--alphabet-from" if scheme == "chars" else ""
    dictionary = export(to, "c", "d", *([counted, "v"] if counted else []))
    known = numbering_in(dictionary, "c").ids
    assert applied("c", text, "--ids", dictionary) == [[known[u] for u in line] for line in units]
    succeed("decode", "-c", "c", "--ids", dictionary, "-i", "out", "-o", "back")
    assert read("back") == text


@pytest.mark.parametrize("scheme", ["chars", "raw", "gpt2", "paper"])
def test_dropout_stays_inside_the_dictionary(scheme):
    text = sample("en")
    applied(learn("c", scheme), text)
    succeed("vocab", "-i", "out", "-o", "d")  # only the units of the plain segmentation
    plain = applied("c", text, "--ids", "d")
    dropped = applied("c", text, "--ids", "d", "--dropout", 0.3, "--seed", 1)
    assert dropped != plain and min(map(min, dropped)) > 3
    succeed("decode", "-c", "c", "--ids", "d", "-i", "out", "-o", "back")
    assert read("back") == text


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters=" \t\r\n"), min_size=1)))
def test_any_units_come_back_from_our_yaml(units):
    units = [u + "@@" for u in dict.fromkeys(["a", *units]) if not {*u} & {*"\0\4\ufeff▁Ġ"}]
    write("v", "".join(f"{unit} {len(units) - rank}\n" for rank, unit in enumerate(units)))
    succeed("export", "--to", "marian", "--vocabulary", "v", "-o", "d")
    assert list(numbering_in("d").ids) == ["</s>", "<unk>", *units]


def test_special_tokens_decode_to_nothing_unless_text_makes_them(bpe):
    table = write("d", json.dumps(TABLE | {"<mask>": 8}))
    assert bpe("decode", "-c", "codes", "--ids", table, stdin="0 8 4").out == "<mask> low"
    codes = write("c", HEADER + "< s\n<s ></w>\n")
    write("d", "</s>: 0\n<unk>: 1\n<s>: 2\n<pad>: 3\n")
    assert bpe("decode", "-c", codes, "--ids", "d", stdin="2 3 0").out.split() == ["<s>"]


def test_gpt2s_one_special_token(bpe):
    tokenizer = json.loads(read(export("huggingface", learn("c", "gpt2"), "t")))
    ids = tokenizer["model"]["vocab"]
    write("d", json.dumps(ids | {"<|endoftext|>": len(ids)}))
    assert numbering_in("d", "c")[1:5] == (None, None, len(ids), len(ids))
    assert bpe("decode", "-c", "c", "--ids", "d", stdin=f"{ids['a']} {len(ids)}").out == "a"


def test_words_that_look_like_controls_in_a_tokenizer():
    codes = write("c", HEADER + "< u\n<u n\n<un k\n<unk >\n<unk ></w>\n")
    table = json.loads(read(export("huggingface", codes, "t")))["model"]["vocab"]
    expected = [table[token] for token in ("<unk>", "k</w>", "<unk></w>", "<<unk>>")]
    assert applied(codes, "<unk>k <unk> ✓", "--ids", "t") == [expected]


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "empty"),
        ('{"<unk>": 0, "a": -1}', "'a' is not between 0 and 2147483647"),
        ('{"<unk>": 0, "a": 2147483648}', "'a' is not between"),
        ('{"<unk>": 0, "a": 1, "b": 1}', "'a' and 'b' both have the id 1"),
        ('{"<unk>": 0, "a": true}', "JSON object"),
        ('{"<unk>": 0, "\\ud800": 1}', "not valid JSON"),
        ('</s>: 0\n<unk>: 1\n"\\ud800": 2\n', "surrogate"),
        ('{"<unk>": 0,\n"a" 1}', "line 2"),
        ('["a", "b"]', "JSON object"),
        ('{"a": 0}', "line 1: d has no id for the unit 'lo', and no unknown token"),
        ('{"model": {"merges": [5]}}', "not laid out"),
        ("</s>: 0\n<unk>: 1\na: 1\n", "both have the id 1"),
        ("</s>: 0\n<unk>: 1\na: -2\n", "not between"),
        ("</s>: 0\n<unk>: 1\na: 2\nb 3\n", "line 4"),
        ('</s>: 0\n<unk>: 1\n"\\q": 2\n', "no escape"),
        ("a: 0\nb: 1\n", "Marian needs"),
        ("a 5\nb 4\na 3\n", "line 3"),
        ("a 5\n<unk> 4\n", "line 2"),
        ("a 5\nb\n", "line 2"),
        ("a\t5\nb 4\n", "line 2"),
        ("a\t-1.5\nb\t-2\n", "line 1"),
        ("a\n\nb\n", "line 2"),
        ("a\n<unk>\nb\n", "say whose it is with --toolkit"),
        ("a,5\nb,4\n", "CSV"),
        (HEADER + "l o\n", "this is codes"),
        ("\n\x0e\n\x05<unk>\x15\n", "SentencePiece model"),
        ("▁a 5\n▁b 4\n", "marked with '▁'"),
        ('{"<unk>": 0, "low</w>": 1}', "spells units as merges do"),
        ("".join(f"{n} 1\n" for n in range(99)), "not marked"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_bad_files(bpe, text, message):
    error = bpe("apply", "-c", "codes", "--ids", write("d", text), stdin=TEXT, status=1).err
    assert message in error and error.count("\n") == 1


@pytest.mark.parametrize("scheme", ["chars", "raw", "gpt2"])
def test_a_dictionary_for_other_codes_is_refused(bpe, scheme):
    export("fairseq", learn("russian", scheme, "ru"), "d")
    assert "other codes" in bpe("apply", "-c", learn("c", scheme), "--ids", "d", status=1).err
    other = learn("other", "raw" if scheme == "chars" else "chars", "ru")
    assert "another scheme" in bpe("apply", "-c", other, "--ids", "d", status=1).err
    fewer = applied("russian", sample("ru"), "--ids", "d", "-m", 60)  # but these are the same codes
    assert sum(map(len, fewer)) > sum(map(len, applied("russian", sample("ru"))))


@pytest.mark.parametrize(
    "scheme, section, change, part",
    [
        ("raw", None, {"normalizer": {"type": "NFKC"}}, "normalizer"),
        ("raw", "pre_tokenizer", {"prepend_scheme": "never"}, "pre_tokenizer"),
        ("raw", "model", {"byte_fallback": False}, "byte_fallback"),
        ("raw", "model", {"type": "Unigram"}, "model"),
        ("raw", "model", {"merges": []}, "merges"),
        ("chars", None, {"pre_tokenizer": {"type": "Whitespace"}}, "pre_tokenizer"),
        ("chars", "model", {"end_of_word_suffix": "_"}, "end_of_word_suffix"),
        ("chars", "model", {"fuse_unk": True}, "fuse_unk"),
        ("chars", "model", {"unk_token": None}, "unk_token"),
        ("gpt2", "pre_tokenizer", {"use_regex": False}, "pre_tokenizer"),
        ("gpt2", "model", {"dropout": 0.1}, "dropout"),
        ("gpt2", "model", {"ignore_merges": True}, "ignore_merges"),
        ("chars", None, {"added_tokens": [{"id": 999, "content": "hi"}]}, "added token 'hi'"),
    ],
)
def test_a_tokenizer_that_cuts_otherwise_is_refused(bpe, scheme, section, change, part):
    tokenizer = json.loads(read(export("huggingface", learn("c", scheme), "t")))
    (tokenizer[section] if section else tokenizer).update(change)
    write("t", json.dumps(tokenizer))
    assert f"its {part}" in bpe("apply", "-c", "c", "--ids", "t", status=1).err


@pytest.mark.parametrize("scheme, decoded", [("chars", "w <mask>"), ("raw", "w")])
def test_mask_is_a_word_where_a_glossary_could_have_made_it_one(bpe, scheme, decoded):
    files = ["-c", learn("c", scheme, "en", 0), "--ids", write("d", "<mask> 3\nw 1\n")]
    assert bpe("decode", *files, stdin="5 4").out == decoded


@pytest.mark.parametrize("tag", ["[de]", '["de"]', "{de}", '{"', "{}", "[1]"])
@pytest.mark.parametrize("to", ["fairseq", "opennmt", "joeynmt"])
def test_a_first_unit_that_looks_like_json(to, tag):
    succeed(
        "export", "--to", to, "--vocabulary", write("v", f"{tag} 9\nlo@@ 5\nlow 1\n"), "-o", "d"
    )
    assert numbering_in("d").ids[tag] == 4


def test_a_dictionary_of_words_that_all_merged_fully(bpe):
    text = " ".join(sorted(set(sample("en").split()))[:80]) + "\n"
    bpe("joint-learn", "-o", "c", "--write-vocabulary", "v", stdin=text * 2)
    assert "@@" not in read("v")
    assert applied("c", text, "--ids", "v") == [list(range(4, 84))]


@pytest.mark.parametrize("to", ["huggingface", "transformers"])
@pytest.mark.parametrize("scheme", ["chars", "raw", "gpt2"])
def test_our_tokenizer_after_hugging_face_has_saved_it_again(scheme, to):
    from tokenizers import Tokenizer

    terms = ["--glossary-file", write("terms", "<2de>\n")] if scheme == "raw" else []
    path = export(to, learn("c", scheme, "en", 150, *terms), "t")
    Tokenizer.from_file(path).save("again")
    assert json.loads(read("again"))["version"] == "2.0"
    text = sample("en") + "<2de> ✓\n"
    assert applied("c", text, "--ids", "again") == applied("c", text, "--ids", path)
    kept = hugging_face(export("huggingface", "c", "kept", "--keep-ids", "again"))
    assert list(kept.encode("a train").ids) == list(hugging_face(path).encode("a train").ids)


def test_an_eole_checkpoint(bpe):
    units = ["<unk>", "<blank>", "<s>", "</s>", "low", "lo@@", "x@@", "er"]
    write("d", json.dumps({"src": units, "tgt": units, "specials": {}}, indent=2))
    assert applied("codes", TEXT, "--ids", "d") == [[5, 6, 7, 4, 0]]
    write("d", json.dumps({"src": units, "tgt": units[:4] + units[:3:-1]}))
    assert (
        "--toolkit eole-src or eole-tgt" in bpe("apply", "-c", "codes", "--ids", "d", status=1).err
    )
    assert applied("codes", TEXT, "--ids", "d", "--toolkit", "eole-src") == [[5, 6, 7, 4, 0]]
    assert applied("codes", TEXT, "--ids", "d", "--toolkit", "eole-tgt") == [[6, 5, 4, 7, 0]]


def test_marian_takes_the_names_of_nematus_first():
    write("d", "eos: 0\nUNK: 1\nlow: 2\n<unk>: 3\n</s>: 4\nlo@@: 5\n")
    assert numbering_in("d")[1:5] == (None, 1, None, 0)


def test_fairseqs_dictionary_for_roberta_is_named(bpe):
    write("d", "".join(f"{number} {999 - number}\n" for number in range(300)))
    assert "RoBERTa" in bpe("apply", "-c", learn("c", "gpt2"), "--ids", "d", status=1).err


def test_marians_yaml_is_no_vocabulary(bpe):
    options = ["-c", "codes", "--vocabulary", export("marian", "codes", "v.yml")]
    assert "this is Marian's YAML" in bpe("apply", *options, status=1).err


@pytest.mark.parametrize("block_bytes", [1, 6, 1 << 20])
def test_a_vocabulary_is_judged_however_it_arrives(block_bytes):
    run, options = Runner(block_bytes), ["apply", "-c", "codes", "--vocabulary"]
    assert run(*options, write("v", "1,000\nlo@@\nlow\n"), text="low") == "low"
    assert run(*options, write("v", "unit,count\nlo@@,5\nlow,2\n"), text="low") == 1
