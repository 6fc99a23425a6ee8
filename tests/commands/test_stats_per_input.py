"""What each input costs, and the weights that shift that cost."""

import csv
import io
import json
import math
import random
from collections import Counter
from pathlib import Path

import naive
import pytest
from hypothesis import given
from strategies import runners, texts
from support import DATA, HEADER, codes_text, read, sample, write

PER_INPUT = ["stats", "--per-input"]
SAMPLES = [DATA / f"sample.{language}" for language in ("en", "de", "ru")]


@pytest.fixture
def measure(bpe):
    def run(*arguments, **options):
        return json.loads(bpe(*PER_INPUT, "--format=json", *arguments, **options).out)

    return run


def column(rows, name):
    return [row[name] for row in rows]


def test_a_worked_example(measure):
    # low / low@@ er low, and s@@ low / s@@ low@@ er ü@@ b@@ er
    inputs = write("a", "low\nlower low\n"), write("b", "\ufeffslow\r\nslower  über")
    vocabulary = write("v", "low 9\nlow@@ 9\ner 9\ns@@ 9\nunused 9\nb@@ 1\n")
    options = ["--vocabulary", vocabulary, "--vocabulary-threshold", 2]
    rows = measure("-i", *inputs, "-c", "codes", *options)
    assert {name: column(rows, name) for name in rows[0] if name != "renyi_efficiency"} == {
        "codes": ["codes"] * 3,
        "merges": [4] * 3,
        "input": ["a", "b", None],
        "lines": [2, 2, 4],
        "words": [3, 3, 6],
        "characters": [11, 14, 25],
        "tokens": [4, 8, 12],
        "tokens_per_line": [2, 4, 3],
        "tokens_per_word": [4 / 3, 8 / 3, 2],
        "characters_per_token": [11 / 4, 14 / 8, 25 / 12],
        "unknown_share": [0, 2 / 8, 2 / 12],
        "types": [3, 6, 6],
        "vocabulary_share": [3 / 5, 4 / 5, 4 / 5],
        "cost": [1, 2, None],
        "gini": [None, None, 1 / 6],
        "ids": [None] * 3,
        "partial_share": [None] * 3,
    }
    entropy = math.log(0.5**2.5 + 2 * 0.25**2.5) / -1.5
    assert rows[0]["renyi_efficiency"] == pytest.approx(entropy / math.log(3))


@pytest.mark.parametrize(
    "counts, efficiency",
    [  # the first two are what tokenization-scorer gives with power=2.5
        ([3, 2, 1, 1], 0.8265064834225245),
        ([3, 3, 2, 2, 1], 0.9204840242168807),
        ([7, 7, 7], 1),
        ([7], None),
    ],
)
def test_renyi_efficiency(measure, counts, efficiency):
    text = "".join(f"{letter} " * count for letter, count in zip("abcde", counts, strict=False))
    assert measure("-c", "codes", stdin=text)[-1]["renyi_efficiency"] == pytest.approx(efficiency)


@pytest.mark.parametrize(
    "lengths, gini", [([5, 5, 5], 0), ([3, 1, 4, 2], 1 / 4), ([1, 97, 1, 1], 0.72), ([5], None)]
)
def test_gini(measure, lengths, gini):
    inputs = [write(f"text{number}", "x" * length) for number, length in enumerate(lengths)]
    assert measure("-i", *inputs, "-c", "codes")[-1]["gini"] == gini


def test_unequal_line_counts_have_no_gini(bpe):
    options = [*PER_INPUT, "-i", write("a", "x x\n\n"), write("b", "x x x\n"), "-c", "codes"]
    result = bpe(*options, "--format=json")
    rows = json.loads(result.out)
    assert (column(rows, "cost"), rows[-1]["gini"]) == ([1, 3, None], None)
    assert "line counts differ" in result.err
    assert "line counts differ" in bpe(*options).out


def test_every_scheme_equals_really_segmenting_and_a_pipe_is_read_once(bpe, measure):
    schemes, texts = ["chars", "paper", "gpt2"], [sample("en"), sample("ru")]
    for scheme in schemes:
        bpe("learn", "--scheme", scheme, "-s", 150, "-i", *SAMPLES, "-o", scheme)
    rows = iter(measure("-i", SAMPLES[0], "-", "-c", *schemes, stdin=texts[1]))
    for scheme in schemes:
        for text in [*texts, "".join(texts)]:
            row, units = next(rows), naive.count(bpe("apply", "-c", scheme, stdin=text).out)
            assert (row["codes"], row["tokens"], row["types"]) == (
                scheme,
                units.total(),
                len(units),
            )
            assert row["words"] == naive.count(text).total()
            assert row["unknown_share"] is None
            assert (row["partial_share"] is None) == (scheme != "gpt2")


@given(runners, texts(["aäя日😀"]))
def test_sizes_hold_wherever_blocks_end(run, text):
    row = json.loads(run(*PER_INPUT, "-c", "codes", "--format=json", text=text))[0]
    words = list(naive.count(text).elements())
    lines = text.removesuffix("\n").count("\n") + 1
    assert (row["lines"], row["words"]) == (lines, len(words))
    assert row["characters"] == len("".join(words))


def test_gpt2_tokens_that_split_a_character_are_not_unknown(measure):
    # a, é whole, a space, and ü as two bytes
    row = measure("-c", write("c", codes_text([("Ã", "©")], "gpt2")), stdin="aé ü")[0]
    assert (row["tokens"], row["partial_share"], row["vocabulary_share"]) == (5, 2 / 5, 5 / 257)
    assert row["unknown_share"] is None


@pytest.mark.parametrize(
    "options, tokens",
    [
        ([], [4]),
        (["--merges", "0,1,4"], [8, 6, 4]),
        (["--glossaries", "slow"], [3]),
        (["--tabs-in-words"], [5]),
        (["--separator", "+", "--vocabulary", "v"], [5]),
    ],
)
def test_other_options_apply(measure, options, tokens):
    write("v", "low 1\ns+ 1\nlo+ 1\n")
    rows = measure("-c", "codes", *options, stdin="slow\tlowx")
    assert column(rows[::2], "tokens") == tokens


def test_the_tables(bpe):
    inputs = write("a", "low low\n"), write("b", "lower slow\n")
    assert bpe(*PER_INPUT, "-i", *inputs, "-c", "codes", write("none", HEADER)).out == TABLES


TABLES = """\
codes
input       tokens  /line  /word  chars/token  types  cost    Gini  Rényi
a                2    2.0   1.00         3.00      1  1.00
b                4    4.0   2.00         2.25      4  2.00          1.000
all inputs       6    3.0   1.50         2.50      4        0.1667  0.749

none
input       tokens  /line  /word  chars/token  types  cost    Gini  Rényi
a                6    6.0   3.00         1.00      3  1.00          1.000
b                9    9.0   4.50         1.00      7  1.50          0.925
all inputs      15    7.5   3.75         1.00      7        0.1000  0.803

tokens (cost)          codes      none
a                   2 (1.00)  6 (1.00)
b                   4 (2.00)  9 (1.50)
tokens, all inputs         6        15
Gini, all inputs      0.1667    0.1000
Rényi, all inputs      0.749     0.803
"""


@pytest.mark.posix("control characters in file names")
def test_file_names_stay_text(bpe, measure):
    name, codes = write('_=$\\frac$\t"\n', "low"), write("_$\\sqrt$\x1b", HEADER)
    options = ["-i", name, write("all inputs", "lower"), "-c", codes, "codes"]
    table = bpe(*PER_INPUT, *options, "--plot", "plot.svg").out
    assert "\x1b" not in table and "\t" not in table
    assert "<!-- _=$\\frac$" in read("plot.svg") and "<!-- _$\\sqrt$" in read("plot.svg")
    tsv = io.StringIO(bpe(*PER_INPUT, *options, "--format=tsv").out)
    assert column(csv.DictReader(tsv, dialect="excel-tab"), "input") == [name, "all inputs", ""] * 2
    assert column(measure(*options), "input") == [name, "all inputs", None] * 2


def test_a_letter_that_the_font_lacks_is_a_plain_warning(bpe):
    result = bpe(*PER_INPUT, "-i", write("語", "low"), "-c", "codes", "--plot", "plot.png")
    assert "missing from" in result.err and len(result.err.splitlines()) == 1


def test_a_plot_of_many_inputs_with_long_names(bpe):
    """Together they just fit on a Windows command line."""
    inputs = [write(f"{'long' * 38}{number}", "x" * number) for number in range(1, 201)]
    assert bpe(*PER_INPUT, "-i", *inputs, "-c", "codes", "--plot", "plot.png").err == ""
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("", 2, "--per-input needs --codes"),
        ("-c codes --test codes", 2, "--test does not go with --per-input"),
        ("-c codes --shortlist 50000", 2, "--shortlist does not go with --per-input"),
        ("-c codes -i - -", 2, "only once"),
        ("-c codes -i codes blank", 1, "blank: there are no words"),
        ("-c codes -i codes latin", 1, "latin, line 2: invalid UTF-8"),
        ("-c codes -i codes plus --separator +", 1, "plus: a word ends in"),
    ],
)
def test_refusals(bpe, options, status, message):
    write("blank", " \n"), write("plus", "c+"), Path("latin").write_bytes(b"a\n\xe9\n")
    assert message in bpe(*PER_INPUT, *options.split(), status=status).err


@pytest.mark.parametrize("as_counts", [False, True])
@pytest.mark.parametrize("temperature, weight", [(1, 1), (2, 4), (1e9, 16)])
def test_temperature_measures_inputs_in_characters(bpe, temperature, weight, as_counts):
    rng = random.Random(1)
    # 16 times the characters, but neither 16 times the words nor the bytes.
    large = " ".join("".join(rng.choices("abcde", k=4)) for _ in range(800))
    small = " ".join(["".join(rng.choices("日本語😀", k=50)) for _ in range(2)] * 2)
    counts = naive.count(large) + Counter({w: weight * n for w, n in naive.count(small).items()})
    written = naive.vocabulary if as_counts else str
    options = ["-i", write("large", written(large)), write("small", written(small))]
    options += ["--dict-input"] * as_counts
    codes = bpe("learn", "-s", 40, "--temperature", temperature, *options).out
    assert codes == codes_text(naive.learn(counts, 40))
