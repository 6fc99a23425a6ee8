"""Hypothesis strategies for the property tests."""

import math
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import naive
from hypothesis import settings
from hypothesis import strategies as st
from support import ROUNDS

from bpe_cli.cli.program import program
from bpe_cli.jobs import counts
from bpe_cli.kernels.rewrite import segmenter
from bpe_cli.learning import sequence
from bpe_cli.streams import blocks

PLAIN_ALPHABETS = ["ab", "abc", "abcdefgh", "aäяб日本😀"]
ODD_ALPHABETS = [
    "a@",
    "ab@#\\",
    "a\0\xa0\u2028\x85\x0b\ufeff\U0010ffff",
    ["a", "</w>", "<", "/", "w", ">"],
]
GAPS = [" "] * 12 + ["\n"] * 3 + ["  ", "\t", "\r\n", "\r", " \n ", "\n\n", " \t  "]


@dataclass
class Runner:
    """Runs a command in this process, and returns its output or its exit status.

    Blocks are tiny and workers vary, so that words, CRLF and characters fall on every kind of edge.
    """

    block_bytes: int = 1 << 20
    workers: int = 1

    def __call__(self, *arguments, text):
        Path("input").write_bytes(text.encode() if isinstance(text, str) else text)
        common = ["-i", "input", "-o", "output", "--num-workers", self.workers]
        with (
            mock.patch.object(blocks, "BLOCK_BYTES", self.block_bytes),
            mock.patch.object(counts, "TASK_BYTES", 32 * self.block_bytes),
            mock.patch.object(segmenter, "SMALL_JOB_BYTES", self.block_bytes),
            mock.patch.object(sequence, "LEAST_SHARD_BYTES", self.block_bytes),
        ):
            status = program.main([*map(str, [*arguments, *common])], standalone_mode=False)
        return status or Path("output").read_bytes().decode()


runners = st.builds(Runner, st.sampled_from([1 << 20, 64, 7, 3, 2, 1]), st.sampled_from([1, 2, 7]))


def examples(count):
    """Decorates a test that needs more or fewer examples than the profile's."""
    return settings(max_examples=math.ceil(count * ROUNDS))


def some_of(*options):
    """The words of a command line that has some of these options, each a list of words."""
    return st.tuples(*(st.sampled_from([[], [], option]) for option in options)).map(
        lambda chosen: [word for option in chosen for word in option]
    )


# Inputs are drawn as bytes that `_pick` from a list. One draw then makes a whole word or merge,
# which is quick, and an input still makes sense when shrinking takes a part of it away.
def _pick(choices, byte):
    return choices[byte % len(choices)]


def _lists(elements, least, most):
    """Joined from short lists: Hypothesis seldom makes a long one, and a floor would not shrink."""
    sizes = [least, *[0] * (most // 7)]
    parts = st.tuples(*(st.lists(elements, min_size=size, max_size=8) for size in sizes))
    return parts.map(lambda lists: [element for part in lists for element in part][:most])


# The lengths straddle the kernels' limits of 8, 16, 32 and 64.
_LENGTHS = [(1, 90), (1, 2), (1, 3), (2, 4), (3, 6), (6, 10), (14, 18), (30, 34), (62, 67), (9, 60)]
_SPELLINGS = st.one_of([st.binary(min_size=least, max_size=most) for least, most in _LENGTHS])


def words(alphabet):
    return _SPELLINGS.map(lambda spelling: "".join(_pick(alphabet, byte) for byte in spelling))


@st.composite
def texts(draw, alphabets, gaps=GAPS, most_words=40):
    """In one of the alphabets, with words that recur. There is at least one."""
    lexicon = draw(_lists(words(draw(st.sampled_from(alphabets))), 1, most_words // 2))
    # Each word of the lexicon is used, and half are followed by a repeat of some word.
    layout = iter(draw(st.binary(min_size=2 * most_words, max_size=2 * most_words)))
    text = ""
    for word in lexicon:
        text += _pick(gaps, next(layout)) + word
        if (repeat := next(layout)) >= 128:
            text += _pick(gaps, next(layout)) + _pick(lexicon, repeat)
    text = text[draw(st.sampled_from([1, 0])) :] + draw(st.sampled_from(["", "\n", *gaps]))
    return naive.without_boms(text) + ("" if text.strip(" \t\r\n\ufeff") else "a")


@st.composite
def merge_lists(draw, alphabet, scheme="chars"):
    """Often ill-formed: shuffled, with duplicates, and with symbols that two merges make."""
    inner = list(dict.fromkeys("".join(alphabet)))
    final = [character + "</w>" for character in inner] if scheme == "chars" else ["</w>"]
    merges, places = [], []
    for kind, reach, left, right, place in draw(_lists(st.binary(min_size=5, max_size=5), 0, 40)):
        pool = _pick([inner, inner, final], kind)
        # Early symbols are short, so favouring them makes merges that apply.
        merges.append((_pick(inner[: 2 + reach % 39], left), _pick(pool, right)))
        pool.append("".join(merges[-1]))
        places.append(place)
    if draw(st.booleans()):
        return [merge for _, merge in sorted(zip(places, merges, strict=True))]
    return merges


@st.composite
def texts_and_merges(draw, alphabets, scheme="chars", gaps=GAPS):
    alphabet = draw(st.sampled_from(alphabets))
    return draw(texts([alphabet], gaps)), draw(merge_lists(alphabet, scheme))
