"""Parity-aware learning."""

import itertools
import random
import subprocess
import sys

import naive
import naive_raw
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_texts import ALPHABETS, term_lists
from strategies import Runner, runners, texts
from support import DATA, ROOT, merges_in, read, write

SAMPLES = [DATA / f"sample.{language}" for language in ("en", "de", "ru")]


@st.composite
def corpora(draw, alphabets):
    """For each language, an input and a development text of one line."""
    chosen = draw(st.lists(st.sampled_from(alphabets), min_size=1, max_size=4))
    return [
        (draw(texts([letters], most_words=16)), draw(texts([letters], [" "], 16)).strip("\n"))
        for letters in chosen
    ]


def learn(run, languages, *options):
    *inputs, last = [text for text, _ in languages]
    paths = [write(f"train{n}", text) for n, text in enumerate(inputs)]
    developments = [write(f"dev{n}", text) for n, (_, text) in enumerate(languages)]
    return run(
        "learn", *options, "--parity", *developments, *["-i"][: len(paths)], *paths, text=last
    )


def reference(languages, merges, scheme="chars", least=2):
    def words(text):
        counts = naive.Counter(naive.gpt2_pieces(text)) if scheme == "gpt2" else naive.count(text)
        return [(naive.first_symbols(word, scheme), number) for word, number in counts.items()]

    inputs, developments = ([*map(words, side)] for side in zip(*languages, strict=True))
    steps = naive_raw.steps(inputs, developments, least, ties_to_first=scheme == "paper")
    return list(itertools.islice(steps, merges))


@given(
    runners,
    corpora(["ab", "abc", "bcd", "aäя"]),
    st.sampled_from(["chars", "paper", "gpt2"]),
    st.integers(1, 3),
)
def test_it_equals_the_reference(run, languages, scheme, least):
    codes = learn(run, languages, "-s", 40, "--scheme", scheme, "--min-frequency", least)
    assert merges_in(codes) == [pair for pair, *_ in reference(languages, 40, scheme, least)]


@given(runners, corpora(ALPHABETS), st.integers(0, 60), term_lists)
def test_raw_equals_the_reference(run, languages, merges, terms):
    options = ["--glossary-file", write("terms", "\n".join(terms))] if terms else []
    inputs, developments = ([*map(naive.count, side)] for side in zip(*languages, strict=True))
    entries = naive_raw.learn(inputs, merges, terms=terms, developments=developments)
    codes = learn(Runner(workers=run.workers), languages, "--scheme", "raw", "-s", merges, *options)
    assert codes == naive_raw.codes_text(entries)


def test_a_language_that_never_shortens_gets_only_its_share():
    rng = random.Random(1)

    def text(letters):
        return " ".join("".join(rng.choices(letters, k=6)) for _ in range(150))

    languages = [
        (text("abcdef"), "x" * 2000),
        *((text(each), text(each)) for each in ["ghijk"] * 4),
    ]
    expected = reference(languages, 260, least=1)
    turns = [turn for *_, turn in expected]
    assert turns[:42] == [0] * 41 + turns[41:42] != [0] * 42
    codes = learn(Runner(), languages, "-s", 260, "--min-frequency", 1)
    assert merges_in(codes) == [pair for pair, *_ in expected]


def test_it_continues_ordinary_codes(bpe):
    bpe("learn", "-s", 30, "-i", *SAMPLES, "-o", "start")
    codes = bpe("learn", "--continue-from", "start", "-s", 30, "-i", *SAMPLES, "--parity", *SAMPLES)
    known = merges_in(read("start"))
    languages = [
        [
            (naive.apply_merges(word, known, "chars"), n)
            for word, n in naive.count(read(path)).items()
        ]
        for path in SAMPLES
    ]
    steps = itertools.islice(naive_raw.steps(languages, languages, 2), 30)
    assert merges_in(codes.out) == known + [pair for pair, *_ in steps]


@pytest.mark.parametrize("scheme", ["chars", "raw"])
def test_with_two_languages_continuing_equals_learning_at_once(bpe, scheme):
    """With more, the window can leave one out, and it is empty at the start of each run."""
    learn = ["learn", "-i", *SAMPLES[1:], "--parity", *SAMPLES[1:], "--scheme", scheme]
    bpe(*learn, "-s", 200, "-o", "start")
    assert bpe(*learn, "-s", 200, "--continue-from", "start").out == bpe(*learn, "-s", 400).out


@pytest.mark.parametrize("scheme", ["chars", "raw"])
def test_it_works_jointly_from_counts_and_to_a_size(bpe, scheme):
    options = ["--scheme", scheme, "--vocab-size", 400, "--parity", *SAMPLES]
    codes = bpe("learn", *options, "-i", *SAMPLES).out
    assert codes != bpe("learn", *options[:4], "-i", *SAMPLES).out
    counts = [write(path.name, bpe("vocab", "-i", path).out) for path in SAMPLES]
    vocabularies = ["--write-vocabulary", "en", "de", "ru"]
    assert bpe("joint-learn", *options, "--dict-input", "-i", *counts, *vocabularies).out == codes
    units = {line.split(" ")[0] for name in vocabularies[1:] for line in read(name).splitlines()}
    assert len(naive_raw.entries_in(codes) if scheme == "raw" else units) == 400


def test_development_texts_must_match_the_inputs_and_each_other(bpe):
    inputs = ["learn", "-i", write("one", "a\nb\n"), write("other", "a\nb\nc")]
    assert "each of the 2 inputs" in bpe(*inputs, "--parity", "one", status=2).err
    assert (
        "other has 3 lines and one has 2" in bpe(*inputs, "--parity", "one", "other", status=1).err
    )
    assert "no words" in bpe(*inputs, "--parity", "one", write("blank", "\n\n"), status=1).err
    assert (
        "--temperature" in bpe(*inputs, "--parity", "one", "one", "--temperature", 2, status=2).err
    )


@pytest.mark.toolkits
def test_it_equals_the_window_variant_of_tokenizers(bpe):
    """Comparable while no language is finished or has an unseen character, which it drops."""
    words = map("".join, itertools.product("wxyz", repeat=5))
    inputs = [*SAMPLES, write("stuck", " ".join([*words] * 2))]
    developments = [write(path.name, " ".join(read(path).split()[:200])) for path in SAMPLES]
    developments.append(write("long", "z " * 5000))
    peer = [sys.executable, ROOT / "scripts" / "benchmark" / "peers.py", "tokenizers_parity"]
    subprocess.run([*peer, "400", "theirs", *inputs, *developments], check=True)
    assert bpe("learn", "-s", 400, "-i", *inputs, "--parity", *developments).out == read("theirs")


def test_a_character_without_an_id_counts_as_its_bytes(bpe):
    inputs = ["-i", write("en", "abcd abcd"), write("zh", "日本 日本")]
    codes = bpe("learn", "--scheme", "raw", "-s", 1, *inputs, "--parity", "en", "zh").out
    assert [text for _, text in naive_raw.entries_in(codes)[-3:]] == ["日", "本", "日 本"]
