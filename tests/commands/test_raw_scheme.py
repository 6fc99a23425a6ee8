"""The raw scheme: learning, applying and decoding."""

import re

import naive
import naive_raw
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_texts import ALPHABETS, as_decoded, codes_and_texts, term_lists
from strategies import runners, texts
from support import DATA, read, write

LEARN = ["learn", "--scheme", "raw"]
FIXED = 355  # controls, bytes, ▁ and printable ASCII


def term_options(terms):
    return ["--glossary-file", write("terms", "\n".join(terms))] if terms else []


def merges_of(codes):
    return [text.replace(" ", "") for kind, text in naive_raw.entries_in(codes) if kind == "merge"]


@pytest.fixture
def raw_codes(bpe):
    bpe(*LEARN, "--vocab-size", 600, "-i", DATA / "sample.en", DATA / "sample.de", "-o", "raw")
    return read("raw")


@given(runners, texts(ALPHABETS), st.integers(0, 60), st.integers(1, 3), st.booleans(), term_lists)
def test_learning_equals_the_reference(run, text, merges, least, split_digits, terms):
    options = ["-s", merges, "--min-frequency", least, *["--split-digits"] * split_digits]
    entries = naive_raw.learn([naive.count(text)], merges, least, split_digits, terms)
    expected = naive_raw.codes_text(entries, split_digits)
    assert run(*LEARN, *options, *term_options(terms), text=text) == expected


@given(runners, texts(ALPHABETS), st.integers(0, 30), st.integers(0, 30), st.booleans(), term_lists)
def test_sizes_are_prefixes_and_continuing_equals_learning_at_once(
    run, text, first, more, split_digits, terms
):
    options = [*["--split-digits"] * split_digits, *term_options(terms)]
    lines = run(*LEARN, "-s", 1000, *options, text=text).split("\n")[:-1]
    size = FIXED + len(terms) + first
    write("start", run(*LEARN, "--vocab-size", size, *options, text=text))
    assert read("start").split("\n")[:-1] == lines[: 1 + size]
    continued = run("learn", "--continue-from", "start", "--vocab-size", size + more, text=text)
    assert continued.split("\n")[:-1] == lines[: 1 + size + more]


@given(runners, codes_and_texts(), st.data())
def test_applying_equals_the_reference(run, case, data):
    codes, text = case
    write("raw", codes)
    units = naive_raw.segment(text, codes)
    assert run("apply", "-c", "raw", text=text) == units
    ids = naive_raw.ids_in(codes)
    assert run("apply", "-c", "raw", "--ids", text=text) == naive.WORD.sub(
        lambda unit: str(ids[unit[0]]), units
    )

    known = {"▁", *(unit for unit in merges_of(codes) if data.draw(st.booleans()))}
    write("known", "".join(f"{unit} 1\n" for unit in sorted(known)))
    filtered = run("apply", "-c", "raw", "--vocabulary", "known", text=text)
    assert filtered == naive_raw.segment(text, codes, known)


@given(runners, codes_and_texts(), st.sampled_from([0, 0.3, 1]), st.booleans())
def test_decoding_inverts_applying_and_no_text_is_a_control(run, case, dropout, as_ids):
    codes, text = case
    model = ["-c", write("raw", codes), *["--ids"] * as_ids]
    written = run("apply", *model, "--dropout", dropout, "--seed", 1, text=text)
    assert not {*naive.WORD.findall(written)} & {*("0123" if as_ids else naive_raw.CONTROLS)}
    assert run("decode", *model, text=written) == as_decoded(text)
    if not as_ids:
        assert run("decode", "--scheme", "raw", text=written) == as_decoded(text)


@given(runners, codes_and_texts(), st.data())
def test_any_ids_decode_to_valid_text_with_the_same_lines_and_columns(run, case, data):
    codes, _ = case
    units = list(naive_raw.ids_in(codes))
    breaks = st.sampled_from([4 + byte for byte in b"\n\r\t\xe2\x96\x81"])
    fields = st.lists(st.one_of(breaks, st.integers(0, 3), st.integers(0, len(units) - 1)))
    lines = data.draw(st.lists(st.lists(fields, min_size=1, max_size=3), min_size=1, max_size=4))

    def decoded(ids):
        def spelled(unit):
            is_byte = unit in naive_raw.BYTES
            return bytes.fromhex(unit[3:5]) if is_byte else unit.replace("▁", " ").encode()

        joined = b"".join(spelled(units[n]) for n in ids if n not in (0, 2, 3))
        return re.sub(rb"[\t\r\n]", b" ", joined).removeprefix(b" ").decode(errors="replace")

    def table(show):
        return "".join("\t".join(map(show, line)) + "\n" for line in lines)

    written = table(lambda ids: " ".join(map(str, ids)))
    assert run("decode", "-c", write("raw", codes), "--ids", text=written) == table(decoded)


def test_the_recipe(bpe, raw_codes):
    assert len(naive_raw.entries_in(raw_codes)) == 600
    text = "Parliament's 2nd vote,\t2027 ▁ 🙂\r\n"
    units = bpe("apply", "-c", "raw", stdin=text).out
    assert units == naive_raw.segment(text, raw_codes)
    assert units.endswith(" ▁ <0xE2> <0x96> <0x81> ▁ <0xF0> <0x9F> <0x99> <0x82>\r\n")
    assert bpe("decode", "-c", "raw", stdin=units).out == text


@pytest.mark.parametrize(
    ("word", "units"),
    [
        ("said,", "▁said ,"),
        ("2nd", "▁2 nd"),
        ("(2027).", "▁( 2027 )."),
        ("abcабв", "▁abc абв"),
        ("東京のカレー屋A", "▁東京のカレー屋 A"),
        ("क्षत्रिय।", "▁क्षत्रिय ।"),
        ("བོད་སྐད་།", "▁བོད་སྐད་ །"),
        ("ภาษาไทย๑", "▁ภาษาไทย ๑"),
        ("ខ្មែរ។", "▁ខ្មែរ ។"),
        ("می\u200cخواهم", "▁می\u200cخواهم"),
        ("a▁b", "▁a <0xE2> <0x96> <0x81> b"),
    ],
)
def test_boundaries(bpe, word, units):
    bpe(*LEARN, "-o", "raw", stdin=f"{word} {word}")
    assert bpe("apply", "-c", "raw", stdin=word).out == units


def test_digits_can_be_split_and_continuing_remembers_that(bpe):
    bpe(*LEARN, "--split-digits", "-s", 0, "-o", "start", stdin="x")
    bpe("learn", "--continue-from", "start", "-o", "raw", stdin="2027 2027")
    assert bpe("apply", "-c", "raw", stdin="2027").out == "▁2 0 2 7"
    bpe(*LEARN, "-o", "plain", stdin="x")
    late = bpe("learn", "--continue-from", "plain", "--split-digits", stdin="x", status=2)
    assert "--split-digits cannot be added" in late.err


def test_terms_are_stored_and_can_be_added_later(bpe):
    bpe(*LEARN, *term_options(["<2de>"]), "-o", "first", stdin="<2de> low low")
    options = ["--continue-from", "first", *term_options(["<2de>", "<2fi>"])]
    bpe("learn", *options, "-o", "raw", stdin="<2fi>new <2fi>new")
    assert read("raw").startswith(read("first"))
    units = bpe("apply", "-c", "raw", stdin="<2de> low<2fi>new").out
    assert units == "▁ <2de> ▁low <2fi> new"


@pytest.mark.parametrize("term", ["<s>", "<0x41>", "a▁b", ","])
def test_a_term_cannot_be_another_unit(bpe, term):
    assert "cannot be stored" in bpe(*LEARN, *term_options([term]), stdin="x", status=1).err


def test_a_short_text_gives_fewer_ids_with_a_note_and_a_tiny_size_is_an_error(bpe):
    result = bpe(*LEARN, "--vocab-size", 1000, stdin="ab ab ä")
    assert naive_raw.entries_in(result.out)[FIXED:] == [("merge", "▁ a"), ("merge", "▁a b")]
    assert "only 357 of 1000 ids" in result.err
    assert "it has 355 ids" in bpe(*LEARN, "--vocab-size", 354, stdin="a", status=1).err


def test_merges_ends_at_that_merge(bpe):
    bpe(*LEARN, "-o", "raw", stdin="ab ab ab ab ab ab ,ä ;ä")
    outputs = [bpe("apply", "-c", "raw", "-m", n, stdin="ab ä").out for n in (0, 1, 2, 3)]
    unlisted = " ▁ <0xC3> <0xA4>"
    assert outputs == ["▁ a b" + unlisted, "▁a b" + unlisted, "▁ab" + unlisted, "▁ab ▁ ä"]


def test_joint_learning_and_counts_give_the_same_codes(bpe, raw_codes):
    files = [DATA / "sample.en", DATA / "sample.de"]
    size = ["--scheme", "raw", "--vocab-size", 600]
    assert (
        bpe("joint-learn", *size, "-i", *files, "--write-vocabulary", "en", "de").out == raw_codes
    )
    assert read("de") == naive.vocabulary(bpe("apply", "-c", "raw", "-i", files[1]).out)
    counts = bpe("vocab", "-i", *files).out
    assert bpe("learn", *size, "--dict-input", stdin=counts).out == raw_codes


def test_temperature_weighs_characters_as_it_does_merges(bpe):
    inputs = ["-i", write("large", "abc " * 12), write("small", ",ä ;ä")]
    assert "char ä" not in bpe(*LEARN, *inputs, "-s", 1).out
    assert (
        "char ä" in bpe(*LEARN, *inputs, "-s", 1, "--temperature", 1000, "--min-frequency", 1).out
    )


def test_stats_and_explain(bpe):
    bpe(*LEARN, *term_options(["<2de>"]), "-o", "raw", stdin="low low x<2de>lo")
    row = bpe("stats", "-c", "raw", "--format", "tsv", stdin="low, low").out.split("\n")[-2]
    assert row.split("\t")[:4] == ["BPE raw", "3", "3", "2"]
    costs = bpe("stats", "--per-input", "-c", "raw", "--format", "json", stdin="low ä").out
    assert '"unknown_share": 0.5' in costs
    write("known", "▁ 1\nlo 1\n")
    steps = bpe("explain", "-c", "raw", "--vocabulary", "known", "--", "low<2de>loä").out
    assert [line.split() for line in steps.splitlines()[1:]] == [
        ["start", "▁", "l", "o", "w"],
        ["merge", "1", "l", "o", "▁", "lo", "w"],
        ["merge", "2", "▁", "lo", "▁lo", "w"],
        ["merge", "3", "▁lo", "w", "▁low"],
        ["glossary", "<2de>"],
        ["start", "l", "o", "ä"],
        ["merge", "1", "l", "o", "lo", "ä"],
        ["undone", "▁low", "▁", "lo", "w"],
        ["result", "▁", "lo", "w", "<2de>", "lo", "<0xC3>", "<0xA4>"],
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        [*LEARN, "--separator", "##"],
        [*LEARN, "--total-symbols"],
        [*LEARN, "--glossaries", "a+"],
        [*LEARN, "--transliterate", "iso9"],
        [*LEARN, "--tabs-in-words"],
        ["learn", "--split-digits"],
        ["apply", "-c", "raw", "--glossary-file", "codes"],
        ["apply", "-c", "raw", "--scheme", "chars"],
        ["apply", "-c", "codes", "--scheme", "raw"],
        ["apply", "-c", "codes", "--ids"],
        ["decode", "--scheme", "raw", "--ids"],
    ],
)
def test_an_option_that_means_nothing_is_a_usage_error(bpe, arguments):
    write("raw", naive_raw.codes_text(naive_raw.learn([], 0)))
    assert bpe(*arguments, stdin="a a", status=2).out == ""


def test_a_vocabulary_of_words_is_refused(bpe, raw_codes):
    result = bpe("apply", "-c", "raw", "--vocabulary", write("v", "the 5\n"), status=1)
    assert "unsegmented" in result.err


def test_a_sweep_cuts_the_codes_as_apply_does(bpe):
    bpe(*LEARN, "-o", "first", stdin="ab ab 1ü 2ü")
    bpe("learn", "--continue-from", "first", *term_options(["<2de>"]), "-o", "raw", stdin="x")
    text = "ab ü <2de>"
    rows = bpe("stats", "-c", "raw", "-m", "1,2,99", "--format=tsv", stdin=text).out.splitlines()
    tokens = [len(bpe("apply", "-c", "raw", "-m", n, stdin=text).out.split()) for n in (1, 99)]
    assert [int(row.split("\t")[2]) for row in rows[-2:]] == tokens == [10, 5]


def test_a_tab_in_a_counted_word_joins_nothing(bpe):
    assert merges_of(bpe(*LEARN, "--dict-input", stdin="a\tb 5\n").out) == ["▁a"]


def test_applying_twice_gives_a_warning(bpe, raw_codes):
    once = bpe("apply", "-c", "raw", stdin="the train leaves\n")
    assert once.err == ""
    assert "segmented already" in bpe("apply", "-c", "raw", stdin=once.out).err
