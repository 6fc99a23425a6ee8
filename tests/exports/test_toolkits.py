"""Other toolkits, run for real, must give our ids. Run these with scripts/checks/toolkits."""

import json
import os

import pytest
import toolkit_readers
import yaml
from dictionary_files import numbering_in
from support import DATA, read, sample, write
from toolkit_readers import END, UNKNOWN, marian, marian_scores

pytestmark = pytest.mark.toolkits

SCHEMES = ["chars", "raw", "gpt2"]
ODD = "\"a\" \\x 'b' null ~ - ? : a: #a {a} <2de><s> <2de><0x41> </s> <unk> a\x96b \x01 ✓😀"
LINES = [*sample("en").splitlines()[:8], *sample("ru").splitlines()[:4], ODD]
ODD_UNITS = ["a\x96@@", "\x96", "\x85", "a\x85@@", "\u2028", "a\u2028@@", '"\u2029"', "\0", "\4"]
ODD_UNITS += ['"', '"a"', "'", "''", "\\", "\\\\", "\\x", "\\x41@@", "a\\x@@", '\\"', "\x7f@@"]
ODD_UNITS += ["\xa0", "a\xa0@@", "\x01@@", "\ufeff@@", "\ufffe", "😀", "null", "~", "#", ":", "a:"]
ODD_UNITS += ["?", "-", "---", "%", "[a]", "&a", "*a", "!a", "1", "x" * 1100, "low@@"]


def learn(bpe, scheme):
    write("text", "".join(line + "\n" for line in LINES))
    terms = ["--glossary-file", write("terms", "<2de>\n")] if scheme == "raw" else []
    texts = ["-i", DATA / "sample.en", write("odd", (ODD + "\n") * 3)]
    bpe("learn", "--scheme", scheme, "-s", 200, *texts, *terms, "-o", "c")


def applied(bpe, *options):
    return bpe("apply", "-c", "c", "-i", "text", *options).out.split("\n")[:-1]


def our_ids(bpe, dictionary):
    return [list(map(int, line.split())) for line in applied(bpe, "--ids", dictionary)]


def our_controls(dictionary):
    ours = numbering_in(dictionary, "c")
    return ours.padding, ours.unknown, ours.start, ours.end


@pytest.mark.parametrize("from_codes", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("toolkit", ["fairseq", "sockeye", "opennmt", "joeynmt"])
def test_python_toolkits(bpe, toolkit, scheme, from_codes):
    learn(bpe, scheme)
    units = applied(bpe)
    bpe("vocab", "-o", "counted", stdin="\n".join(units[:4] + units[-1:]))  # the rest has unknowns
    source = ["-c", "c"] if from_codes else ["--vocabulary", "counted"]
    bpe("export", "--to", toolkit, *source, "-o", "d")
    if toolkit == "joeynmt" and not from_codes:  # as it saves the list, which may hold `<unk>`
        write("d", "<unk>\n<pad>\n<s>\n</s>\n" + read("d"))
    ids, controls = getattr(toolkit_readers, toolkit)("d", units)
    assert controls == our_controls("d")
    assert our_ids(bpe, "d") == without_controls(ids, controls)


def without_controls(lines, controls):
    """A toolkit gives the word `</s>` the end token's id, and we count it as unknown."""
    return [[controls[1] if number in controls else number for number in line] for line in lines]


@pytest.mark.parametrize("toolkit", ["fairseq", "sockeye", "opennmt", "joeynmt"])
def test_a_toolkit_reads_every_raw_unit_that_is_written_for_it(bpe, toolkit):
    write("text", "oui\xa0! non\u202f? a\u2028b «\xa0mot\xa0»\n" * 9)
    bpe("learn", "--scheme", "raw", "-i", "text", "-o", "c")
    bpe("export", "--to", toolkit, "-c", "c", "-o", "d")
    ids, controls = getattr(toolkit_readers, toolkit)("d", applied(bpe, "--toolkit", toolkit))
    assert controls[1] not in ids[0]
    written = "".join(" ".join(map(str, line)) + "\n" for line in ids)
    assert bpe("decode", "-c", "c", "--ids", "d", stdin=written).out == read("text")


def test_a_dictionary_that_fairseq_overwrites_and_pads(bpe):
    learn(bpe, "chars")
    counted = bpe("vocab", stdin="\n".join(applied(bpe)[:6])).out
    flagged = "".join(f"{unit} 0 #fairseq:overwrite\n" for unit in ("<unk>", "</s>", "the"))
    write("d", counted + flagged + "madeupword0000 0\n")
    assert toolkit_readers.fairseq("d", applied(bpe)) == (our_ids(bpe, "d"), our_controls("d"))


def assert_marian_agrees(path, lines, ids, size, unknown=1, end=0):
    names = {number: f"id{number}" for number in range(size)} | {unknown: UNKNOWN, end: END}
    write("numbers.yml", "".join(f"{name}: {number}\n" for number, name in names.items()))
    expected = marian_scores("numbers.yml", [" ".join(map(names.get, line)) for line in ids], size)
    assert len(set(expected)) == len({tuple(line) for line in ids})
    assert list(zip(lines, marian_scores(path, lines, size), strict=True)) == list(
        zip(lines, expected, strict=True)
    )


@pytest.mark.parametrize("scheme", SCHEMES)
def test_marian(bpe, scheme):
    learn(bpe, scheme)
    bpe("export", "--to", "marian", "-c", "c", "-o", "v.yml")
    lines = slice(-1 if scheme == "chars" else None)  # Marian takes the word `</s>` for its own
    units, ids = applied(bpe)[lines], our_ids(bpe, "v.yml")[lines]
    size, end = read("v.yml").count("\n"), our_controls("v.yml")[3]
    assert_marian_agrees("v.yml", units, ids, size, end=end)


def test_marian_with_the_sentencepiece_model(bpe):
    learn(bpe, "raw")
    bpe("export", "--to", "sentencepiece", "-c", "c", "-o", "v.spm")
    ids = [list(map(int, line.split())) for line in applied(bpe, "--ids")]
    assert_marian_agrees("v.spm", LINES, ids, read("c").count("\n") - 1, end=3)
    from ctranslate2.converters.marian import load_vocab
    from sentencepiece import SentencePieceProcessor

    bpe("export", "--to", "marian", "-c", "c", "-o", "v.yml")
    pieces = SentencePieceProcessor("v.spm")
    assert load_vocab("v.yml") == [pieces.id_to_piece(number) for number in range(len(pieces))]


def test_marian_and_ctranslate2_read_odd_units(bpe):
    from ctranslate2.converters.marian import load_vocab

    write("v", "".join(f"{unit} {99 - rank}\n" for rank, unit in enumerate(ODD_UNITS)))
    assert not bpe("export", "--to", "marian", "--vocabulary", "v", "-o", "v.yml").err
    assert load_vocab("v.yml") == [END, UNKNOWN, *ODD_UNITS]
    size = len(ODD_UNITS) + 2
    assert_marian_agrees("v.yml", ODD_UNITS, [[number] for number in range(2, size)], size)
    assert list(numbering_in("v.yml").ids)[2:] == ODD_UNITS


@pytest.mark.parametrize("writer", ["marian", "pyyaml"])
def test_yaml_that_others_wrote(writer):
    # Marian cannot read a long key as it writes one.
    units = [unit for unit in ODD_UNITS if unit not in ("\0", "\4") and len(unit) < 1000]
    if writer == "marian":
        with open("v.yml", "wb") as file:
            file.write(marian("vocab", stdin=" ".join(units).encode() + b"\n"))
    else:
        numbers = {unit: number for number, unit in enumerate([END, UNKNOWN, *units])}
        write("v.yml", yaml.safe_dump(numbers, allow_unicode=True, sort_keys=False))
    ours = numbering_in("v.yml").ids
    assert_marian_agrees("v.yml", units, [[ours.get(unit, 1)] for unit in units], len(units) + 2)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_transformers(bpe, scheme):
    from transformers import AutoTokenizer

    learn(bpe, scheme)
    alphabet = ["--alphabet-from", write("letters", ". 1\n")] if scheme == "chars" else []
    bpe("export", "--to", "transformers", "-c", "c", *alphabet, "-o", "folder")
    theirs, ids = AutoTokenizer.from_pretrained("folder"), our_ids(bpe, "folder/tokenizer.json")
    ending = [] if scheme == "gpt2" else [theirs.eos_token_id]
    assert theirs(LINES)["input_ids"] == [line + ending for line in ids]
    assert theirs(text_target=LINES[0])["input_ids"] == ids[0] + ending
    assert len(theirs) == len(json.loads(read("folder/tokenizer.json"))["model"]["vocab"])
    padding, unknown, _, end = our_controls("folder/tokenizer.json")
    if scheme == "gpt2":  # no text is unknown, so only the folder names such a token
        unknown = numbering_in("folder/tokenizer.json", "c").ids[UNKNOWN]
    assert (theirs.pad_token_id, theirs.unk_token_id, theirs.eos_token_id) == (
        padding,
        unknown,
        end,
    )
    assert len({padding, unknown, end} - {None}) == 3

    short, _ = theirs([LINES[0], " ".join(LINES)], padding=True)["input_ids"]
    assert short[-1] == padding and theirs.decode(short, skip_special_tokens=True) == LINES[0]
    theirs.save_pretrained("saved")
    assert our_ids(bpe, "saved/tokenizer.json") == ids


def test_a_token_that_is_added_later_gains_no_space(bpe):
    from transformers import AutoTokenizer

    learn(bpe, "raw")
    bpe("export", "--to", "transformers", "-c", "c", "-o", "folder")
    theirs = AutoTokenizer.from_pretrained("folder")
    theirs.add_tokens(["zork"])
    for text in ("two zorks", " \t two zorks ", "zorks two"):
        decoded = theirs.decode(theirs(text)["input_ids"], skip_special_tokens=True)
        assert decoded == text.strip()


def test_the_older_files_of_a_checkpoint_have_no_effect(bpe):
    from transformers import AutoTokenizer

    learn(bpe, "raw")
    os.mkdir("folder")
    write("folder/special_tokens_map.json", '{"eos_token": "<|end|>", "pad_token": "<|pad|>"}')
    write("folder/added_tokens.json", '{"<|end|>": 1501, "<|pad|>": 1502}')
    bpe("export", "--to", "transformers", "-c", "c", "-o", "folder")
    theirs = AutoTokenizer.from_pretrained("folder")
    assert (theirs.pad_token_id, theirs.eos_token_id) == (0, 3)
    assert len(theirs) == read("c").count("\n") - 1


@pytest.mark.parametrize("kept", ["tokenizer.json", "vocab.json"])
@pytest.mark.parametrize("model", ["openai-community/gpt2", "FacebookAI/roberta-base"])
def test_a_published_tokenizer_is_extended(bpe, model, kept):
    from huggingface_hub import snapshot_download
    from transformers import AutoTokenizer

    folder = snapshot_download(
        model, allow_patterns=["tokenizer*.json", "vocab.json", "merges.txt"]
    )
    merges, published = f"{folder}/merges.txt", f"{folder}/{kept}"
    write("text", sample("ru"))
    bpe("learn", "--continue-from", merges, "-s", 100, "-i", "text", "-o", "c")
    bpe("export", "--to", "transformers", "-c", "c", "--keep-ids", published, "-o", "folder")
    old, new = AutoTokenizer.from_pretrained(model), AutoTokenizer.from_pretrained("folder")
    assert old.get_vocab().items() < new.get_vocab().items() and len(new) == len(old) + 100
    for texts in ([LINES[0]], ["a <mask> b<|endoftext|></s>"], LINES[:2]):
        assert new(*texts)["input_ids"] == old(*texts)["input_ids"]
    assert old.special_tokens_map.items() <= new.special_tokens_map.items()
    assert new.model_max_length == old.model_max_length
    assert new.eos_token_id == old.eos_token_id and new.pad_token_id is not None
    ids = new(sample("ru").splitlines(), add_special_tokens=False)["input_ids"]
    assert ids == our_ids(bpe, "folder/tokenizer.json") and max(map(max, ids)) >= len(old)
