import re

import naive
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    ODD_ALPHABETS,
    PLAIN_ALPHABETS,
    Runner,
    examples,
    runners,
    texts,
)
from support import (
    DATA,
    HEADER,
    merges_in,
    read,
    sample,
    write,
)

from bpe_cli.jobs import counts

ALPHABETS = PLAIN_ALPHABETS + ODD_ALPHABETS[:-1]  # a literal </w> has a test of its own


@pytest.mark.parametrize("scheme", ["chars", "paper"])
@examples(80)
@given(run=runners, text=texts(ALPHABETS), merges=st.integers(0, 60), least=st.integers(0, 3))
def test_equals_the_naive_learner(scheme, run, text, merges, least):
    codes = run("learn", "-s", merges, "--min-frequency", least, "--scheme", scheme, text=text)
    assert merges_in(codes) == naive.learn(naive.count(text), merges, least, scheme)


@given(run=runners, text=texts(PLAIN_ALPHABETS + ODD_ALPHABETS))
def test_vocab_equals_the_naive_count(monkeypatch, run, text):
    # Workers hand their tables in after every block, as they do on huge inputs.
    monkeypatch.setattr(counts, "ALL_WORKERS_BYTES", 0)
    monkeypatch.setattr(counts, "LEAST_WORKER_BYTES", 0)
    assert run("vocab", text=text) == naive.vocabulary(text)


@examples(30)
@given(run=runners, alphabet=st.sampled_from(PLAIN_ALPHABETS + ODD_ALPHABETS), data=st.data())
def test_joint_vocabularies_count_the_segmented_texts(run, alphabet, data):
    first, second = data.draw(texts([alphabet])), data.draw(texts([alphabet]))
    options = ["-s", 30, "--write-vocabulary", "v1", "v2", "-i", write("first", first)]
    write("learned", run("joint-learn", *options, text=second))
    assert read("learned") == run("learn", "-s", 30, text=f"{first}\n{second}")
    for path, text in [("v1", first), ("v2", second)]:
        assert read(path) == naive.vocabulary(run("apply", "-c", "learned", text=text))


def test_overlapping_pairs_all_count(bpe):
    result = bpe("learn", "-v", "--min-frequency", 1, stdin="aaaa")
    assert result.err.startswith("pair 0: a a -> aa (frequency 2)\n")
    assert result.out == HEADER + "a a\naa a\naaa a</w>\n"


def test_an_early_stop_is_explained(bpe):
    result = bpe("learn", stdin="a b a b\n")
    assert result.out == HEADER
    assert "learned 0 of 10000 merges" in result.err and "complete" in result.err


def test_min_frequency_zero_does_not_pad(bpe):
    codes = bpe("learn", "--min-frequency", 0, "-s", 5, stdin="abc").out
    assert codes == HEADER + "b c</w>\na bc</w>\n"


@pytest.mark.parametrize("text", ["", "\n \t\n", "\ufeff"])
def test_no_words_is_an_error(bpe, text):
    result = bpe("learn", stdin=text, status=1)
    assert "no words" in result.err and result.out == ""


def test_total_symbols_counts_inner_and_final_characters(bpe):
    # l o w e n s i d inside words, and w r t at their ends.
    codes = bpe("learn", "--dict-input", "-t", "-s", 14, "-i", DATA / "toy.dict").out
    assert codes == HEADER + "s t</w>\ne st</w>\nl o\n"


def test_dict_input_sums_repeats_in_64_bits(bpe):
    result = bpe("learn", "--dict-input", "-v", stdin=f"ab {2**40}\ncd {2**41 - 1}\nab\t{2**40}\n")
    assert result.out == HEADER + "a b</w>\nc d</w>\n"
    assert f"(frequency {2**41})" in result.err
    assert bpe("vocab", "--dict-input", stdin=f"a 1\nb {2**40}\na 2\n").out == f"b {2**40}\na 3\n"


def test_counts_beyond_64_bits_are_refused(bpe):
    assert "64 bits" in bpe("learn", "--dict-input", stdin=f"ab {2**63}\n" * 3, status=1).err


@pytest.mark.parametrize("line", ["word", "a b 3", "word -1", "word 1.5", f"word {2**64}"])
def test_a_bad_dict_line_is_named(bpe, line):
    result = bpe("learn", "--dict-input", stdin=f"ok 1\n\n{line}\n", status=1)
    assert result.out == "" and f"line 3: found {line!r}, expected" in result.err


@examples(30)
@given(run=runners, text=texts(ODD_ALPHABETS[-1:]), scheme=st.sampled_from(["chars", "paper"]))
def test_a_literal_mark_survives(run, text, scheme):
    write("learned", run("learn", "--min-frequency", 1, "--scheme", scheme, text=text))
    segmented = run("apply", "-c", "learned", text=text)
    assert run("decode", text=segmented) == naive.collapse_spaces(text)


@pytest.mark.parametrize("scheme", ["chars", "paper", "gpt2"])
@examples(25)
@given(run=runners, text=texts(PLAIN_ALPHABETS), first=st.integers(1, 20), more=st.integers(0, 20))
def test_continuing_equals_learning_at_once(scheme, run, text, first, more):
    write("start", run("learn", "-s", first, "--scheme", scheme, text=text))
    continued = run("learn", "-s", more, "--continue-from", "start", text=text)
    assert continued == run("learn", "-s", first + more, "--scheme", scheme, text=text)


def test_continuing_on_new_text_keeps_the_prefix(bpe):
    codes = bpe("learn", "--continue-from", "codes", "-s", 1, stdin="slower slower").out
    assert codes == read("codes") + "s low\n"


def test_the_minimum_frequency_is_of_weighted_counts(bpe):
    # A quarter of the size, in words or in characters, so each word of it counts twice.
    inputs = [write("large", "ab " * 13 + "cd " * 3), write("small", "ef ef ef gh ")]
    result = bpe("learn", "-v", "--temperature", 2, "--min-frequency", 5, "-i", *inputs)
    assert result.out == HEADER + "a b</w>\ne f</w>\n"
    assert "(frequency 13)" in result.err and "(frequency 6)" in result.err


def test_temperature_leaves_vocabulary_counts_true(bpe):
    inputs = [write("large", sample("en") * 9), DATA / "sample.ru"]
    bpe("joint-learn", "-i", *inputs, "--temperature", 3, "-o", "c", "--write-vocabulary", "a", "b")
    assert read("b") == naive.vocabulary(bpe("apply", "-c", "c", stdin=sample("ru")).out)


@pytest.mark.parametrize("size", [170, 200, 333])
@pytest.mark.parametrize("options", [[], ["--glossaries", r"\d+"]])
def test_vocab_size_is_exact(size, options):
    run, text = Runner(64, 2), sample("en") + sample("de") + sample("ru")
    write("learned", run("learn", "--vocab-size", size, *options, text=text))
    assert len(naive.count(run("apply", "-c", "learned", *options, text=text))) == size


@given(
    run=runners,
    text=texts(PLAIN_ALPHABETS, most_words=6),
    size=st.integers(2, 20),
    scheme=st.sampled_from(["chars", "paper"]),
)
def test_vocab_size_is_the_largest_within_reach(run, text, size, scheme):
    merges = naive.learn(naive.count(text), 999, scheme=scheme)
    sizes = [
        len(naive.count(naive.segment(text, merges[:count], scheme)))
        for count in range(len(merges) + 1)
    ]
    codes = run("learn", "--vocab-size", size, "--scheme", scheme, text=text)
    reached = None if codes == 1 else sizes[len(merges_in(codes))]
    assert reached == max((units for units in sizes if units <= size), default=None)


def test_vocab_size_shows_only_the_merges_that_it_keeps(bpe):
    result = bpe("learn", "-v", "--vocab-size", 6, stdin="them then thus")
    assert re.findall("pair .*", result.err) == ["pair 0: t h -> th (frequency 3)"]


def test_vocab_size_may_be_below_the_characters(bpe):
    assert bpe("learn", "--vocab-size", 6, stdin="them then thus").out == HEADER + "t h\n"
    assert "too small" in bpe("learn", "--vocab-size", 3, stdin="them then thus", status=1).err


def test_vocab_size_out_of_reach_gives_codes_and_a_note(bpe):
    result = bpe("learn", "--vocab-size", 9999, "-o", "c", stdin=sample("en"))
    units = len(naive.count(bpe("apply", "-c", "c", stdin=sample("en")).out))
    assert f"These codes give {units}," in result.err
