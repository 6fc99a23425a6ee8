import json

import naive
import pytest
import yaml
from hypothesis import given
from strategies import (
    PLAIN_ALPHABETS,
    examples,
    texts_and_merges,
)
from support import (
    HEADER,
    TOY_CODES,
    codes_text,
    sample,
    write,
)
from tokenizers import Tokenizer

from bpe_cli.cli.program import program

UNITS = ["null", "yes", '"', "#", ":", "<unk>", "\\n", "1e3", "я@@", "a\xa0b", "\u2028", "\0\x85"]
UNITS += ["</s>", "😀", "'", "-", "x" * 2000]


@pytest.fixture
def export(bpe):
    """Export two vocabularies whose sum has UNITS in order."""
    lines = [f"{unit} {50 - rank}\n" for rank, unit in enumerate(UNITS)]
    paths = [write("a", "".join(reversed(lines))), write("b", "".join(lines))]
    return lambda toolkit: bpe("export", "--to", toolkit, "--vocabulary", *paths)


def numbered(special):
    return {unit: n for n, unit in enumerate(special + [u for u in UNITS if u not in special])}


def test_fairseq(export):
    entries = [line.rsplit(" ", 1) for line in export("fairseq").out.split("\n")[:-1]]
    assert [unit for unit, _ in entries] == [u for u in UNITS if u not in ("<unk>", "</s>")]
    assert entries[0] == ["null", "100"]


def test_marian(export):
    text = export("marian").out.replace("\u2028", "\\L")  # a line break to PyYAML, not to Marian
    readable = [unit for unit in numbered(["</s>", "<unk>"]) if unit != "\0\x85"]
    assert list(yaml.safe_load(text).items()) == list(zip(readable, range(99), strict=False))
    assert '"я@@": ' in text and '"😀": ' in text


def test_marian_is_quoted_as_ctranslate2_expects(bpe):
    units = write("v", "\x96@@ 3\n\x96 2\n\\x@@ 1\n")
    lines = bpe("export", "--to", "marian", "--vocabulary", units).out.split("\n")
    assert lines[2:] == ['"\x96@@": 2', '"\\x96": 3', "'\\x@@': 4", ""]


def test_sockeye(export):
    assert json.loads(export("sockeye").out) == numbered(["<pad>", "<unk>", "<s>", "</s>"])


def test_opennmt_which_splits_lines_at_any_space(export):
    result = export("opennmt")
    assert result.out.startswith("null\t100\nyes\t98\n") and result.out.endswith("\n")
    units = [line.split(None, 1)[0] for line in result.out.split("\n")[:-1]]
    assert units == UNITS[:9] + UNITS[12:] and "left out 3 units" in result.err


def test_joeynmt_which_ends_lines_at_any_line_break(export):
    result = export("joeynmt")
    assert result.out.splitlines() == UNITS[:10] + UNITS[12:] and "left out 2 units" in result.err


def test_fastbpe_gets_no_duplicate_pairs_or_results(bpe):
    codes = write("c", TOY_CODES + "l o\no w\nl ow\n")
    expected = "l o 0\nlo w</w> 0\nlo w 0\ne r</w> 0\no w 0\n"
    assert bpe("export", "--to", "fastbpe", "-c", codes).out == expected


@pytest.mark.parametrize("target", ["fastbpe", "huggingface"])
def test_a_glossary_is_refused_and_not_dropped(bpe, target):
    error = bpe("export", "--to", target, "-c", "codes", "--glossaries", "ow", status=2).err
    assert "--glossaries is something that" in error


def hugging_face_units(compiled, text):
    tokens = compiled.tokenize(text)
    return [token[:-4] if token.endswith("</w>") else token + "@@" for token in tokens]


def test_hugging_face_segments_alike_and_decodes(bpe):
    text = sample("de") + sample("ru") + '<unk>s <unk>a "\\ a\xa0b\t\u2028 ✓'
    bpe("joint-learn", "-o", "c", "--write-vocabulary", "v", stdin=text)
    bpe("export", "--to", "huggingface", "-c", "c", "--alphabet-from", "v", "-o", "t.json")
    compiled = Tokenizer.from_file("t.json").compile()
    assert hugging_face_units(compiled, text) == naive.WORD.findall(
        bpe("apply", "-c", "c", stdin=text).out
    )
    assert compiled.decode(compiled.encode(text).ids) == " ".join(naive.WORD.findall(text))


def test_hugging_face_segments_alike_or_is_refused():
    statuses = []

    @examples(80)
    @given(texts_and_merges(PLAIN_ALPHABETS))
    def check(case):
        text, merges = case
        letters = write("v", "".join(naive.WORD.findall(text)))
        files = ["-c", write("c", codes_text(merges)), "--alphabet-from", letters]
        command = ["export", "--to=huggingface", *files, "-o", "t"]
        statuses.append(program.main(command, standalone_mode=False))
        if not statuses[-1]:
            units = hugging_face_units(Tokenizer.from_file("t").compile(), text)
            assert units == naive.WORD.findall(naive.segment(text, merges))

    check()
    assert statuses.count(1) < len(statuses) * 2 / 3  # refusing everything must not pass


@pytest.mark.parametrize(
    "target, codes",
    [
        ("huggingface", "a </w>\n"),
        ("huggingface", HEADER + "ab a\na b\n"),
        ("huggingface", HEADER + "< /\n</ w\n</w >\n"),
        ("fastbpe", "a </w>\n"),
        ("fastbpe", HEADER + "a b\nab </w>\na b</w>\n< /\n</ w\n</w >\n"),
        ("fastbpe", "#version: 0.2 gpt2\nĠ t\n"),
    ],
)
def test_what_cannot_be_expressed_is_refused(bpe, target, codes):
    assert "cannot express" in bpe("export", "--to", target, "-c", write("c", codes), status=1).err
