"""The ways of applying merges, each against the naive encoder, with no command in between."""

import itertools

import naive
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import ODD_ALPHABETS, PLAIN_ALPHABETS, merge_lists, texts, texts_and_merges

from bpe_cli.kernels.rewrite.segmenter import Cache
from bpe_cli.model.schemes import SCHEMES
from bpe_cli.pipeline.segmentation import Segmentation

ALPHABETS = PLAIN_ALPHABETS + ODD_ALPHABETS


def compiled(merges, scheme="chars"):
    lines = "".join(f"{left} {right}\n" for left, right in merges)
    return Segmentation.of(SCHEMES[scheme].with_merges(lines.encode()))


def with_dropout(segmentation, text, probability, seed=0, first_line=0, cache=None):
    rng = segmentation.new_rng()
    rng.start_block(probability, seed, first_line)
    return segmentation.segmenter(rng).segment_text(text, cache)


def both_encoders(segmentation, text):
    """The plain one cuts words into runs, and the one for dropout takes them whole."""
    return {segmentation.segmenter().segment_text(text, None), with_dropout(segmentation, text, 0)}


@pytest.mark.parametrize("scheme", ["chars", "paper"])
@given(data=st.data())
def test_both_equal_the_naive_encoder(scheme, data):
    text, merges = data.draw(texts_and_merges(ALPHABETS, scheme))
    assert both_encoders(compiled(merges, scheme), text) == {naive.segment(text, merges, scheme)}


@pytest.mark.parametrize("scheme", ["chars", "paper"])
@given(texts(["abcdefgh", "abc", "aaabbbcccdddeeeя\x7f▁"]), st.integers(0, 99), st.randoms())
def test_sure_pairs_change_nothing(scheme, text, moved, random):
    """Learned merges make many pairs sure. One is out of its place, so codes may be ill-formed."""
    merges = naive.learn(naive.count(text * 2), 40, scheme=scheme)
    if moved < len(merges):
        merges.insert(random.randrange(len(merges)), merges.pop(moved))
    text += " " + text[::-1].replace("\ufeff", "")
    assert both_encoders(compiled(merges, scheme), text) == {naive.segment(text, merges, scheme)}


@given(texts(["aя", "ab1"]), merge_lists(naive.first_symbols(" aяb", "gpt2"), "gpt2"))
def test_both_equal_the_naive_encoder_on_bytes(text, merges):
    merges = [(left, right) for left, right in merges if naive.MARK not in right]
    assert both_encoders(compiled(merges, "gpt2"), text) == {naive.gpt2_segment(text, merges)}


@pytest.mark.parametrize("scheme", ["chars", "paper"])
@pytest.mark.parametrize("pattern", ["a", "ab", "aab"])
def test_unbroken_runs_of_every_length(scheme, pattern):
    """Any two neighbours can merge, so each word is one run, on either side of each width."""
    text = " ".join((pattern * 250)[:length] for length in [*range(1, 70), *range(238, 245)])
    merges = naive.learn(naive.count(text), 30, scheme=scheme)
    assert both_encoders(compiled(merges, scheme), text) == {naive.segment(text, merges, scheme)}


@given(texts_and_merges(["ab", "aя"]), st.sampled_from([1, 16, 1000]))
def test_a_cache_and_earlier_texts_change_nothing(case, room):
    text, merges = case
    segmenter, cache = compiled(merges).segmenter(), Cache(room, room)
    for part in (text, text[: len(text) // 2], text):
        assert segmenter.segment_text(part, cache) == naive.segment(part, merges)


@given(texts_and_merges(PLAIN_ALPHABETS), st.integers(0, 2**64 - 1))
def test_dropout_makes_only_units_of_the_codes(case, seed):
    text, merges = case
    segmentation = compiled(merges)
    assert with_dropout(segmentation, text, 1, seed) == naive.segment(text, [])
    dropped = with_dropout(segmentation, text, 0.3, seed)
    assert dropped.replace("@@ ", "") == naive.collapse_spaces(text)
    made = {left + right for left, right in merges}
    for unit in naive.WORD.findall(dropped):
        symbol = unit[:-2] if unit.endswith("@@") else unit + naive.MARK
        assert len(symbol.removesuffix(naive.MARK)) == 1 or symbol in made


@given(texts_and_merges(["ab"]), st.integers(0, 2**64 - 1))
def test_dropout_gives_a_line_the_same_in_any_block(case, seed):
    text, merges = case
    segmentation, lines = compiled(merges), enumerate(text.split("\n"))
    apart = [with_dropout(segmentation, line, 0.5, seed, number) for number, line in lines]
    assert with_dropout(segmentation, text, 0.5, seed) == "\n".join(apart)


@given(texts_and_merges(["a", "ab", "abc"]), st.integers(0, 2**64 - 1), st.sampled_from([0.1, 0.6]))
def test_dropout_draws_alike_in_lockstep_and_in_a_tree(case, seed, probability):
    """Letters that no merge holds make a word too long for lockstep, but get no draws."""
    text, merges = case
    segmentation = compiled(merges)
    for word in naive.WORD.findall(text):
        short, long = (
            with_dropout(segmentation, word + "x" * n, probability, seed) for n in (1, 250)
        )
        assert long.startswith(short)


@pytest.mark.parametrize("scheme", ["chars", "paper", "gpt2"])
@given(texts(["a", "ab", "ab1"]), st.integers(0, 2**64 - 1), st.sampled_from([0.02, 0.1, 0.4]))
def test_the_cache_changes_no_dropout(scheme, text, seed, probability):
    merges = naive.learn(
        naive.count(text * 2), 12, scheme="paper" if scheme == "paper" else "chars"
    )
    merges = [merge for merge in merges if scheme != "gpt2" or naive.MARK not in merge[1]]
    segmentation, cache = compiled(merges, scheme), Cache(1000, 1000)
    with_dropout(segmentation, text, 0, cache=cache)
    text = "\n".join([text] * 5)
    expected = with_dropout(segmentation, text, probability, seed)
    assert with_dropout(segmentation, text, probability, seed, cache=cache) == expected
    assert with_dropout(segmentation, text, probability, seed, cache=Cache(99, 99)) == expected


@pytest.mark.parametrize("one_at_a_time", [False, True])
@given(st.sampled_from(["яь", "のは日", "яの日😀a", "कि्"]), st.randoms(use_true_random=True))
def test_merging_whole_characters_changes_nothing(one_at_a_time, letters, random):
    """The merges join any neighbours, so many take a byte from a character. Some are moved."""
    words = ["".join(random.choices(letters, k=random.randint(1, 6))) for _ in range(30)]
    merges = []
    for word in random.choices(words, k=40):
        units = naive.apply_merges(f" {word}", merges, "gpt2")
        if len(units) > 1:
            merges.append(random.choice(list(itertools.pairwise(units))))
    for _ in range(random.randrange(4)):
        merges.insert(random.randrange(len(merges)), merges.pop(random.randrange(len(merges))))
    text, model = " ".join(words), compiled(merges, "gpt2").model
    model = model._replace(merging=model.merging._replace(one_at_a_time=one_at_a_time))
    (units,) = both_encoders(Segmentation.of(model), text)
    assert one_at_a_time or units == naive.gpt2_segment(text, merges)


def test_a_cache_that_grows_changes_nothing():
    """These are enough words for more slots, and then for a new table."""
    segmenter = compiled([("1", "2"), ("12", "3</w>"), ("0", "0")]).segmenter()
    cache = Cache(200_000, 200_000)
    for first in range(0, 400_000, 20_000):
        text = " ".join(map(str, range(first, first + 40_000)))
        assert segmenter.segment_text(text, cache) == segmenter.segment_text(text, None)
