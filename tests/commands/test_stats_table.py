"""What `bpe stats` shows, on texts small enough to count by eye."""

import json

import pytest
from support import HEADER, read, sample, write


def test_the_table(bpe):
    options = ["-c", "codes", "--test", write("test", "lower slow"), "--shortlist", 1]
    assert bpe("stats", *options, stdin="low lower " * 500).out == (
        "segmentation          merges  tokens  types  unknown\n"
        "words                          1,000      2        1\n"
        "characters                     4,000      6        1\n"
        "bigrams                        2,500      4        2\n"
        "trigrams                       1,500      3        2\n"
        "bigrams, shortlist 1           2,000      4        2\n"
        "BPE codes                  4   1,500      3        1\n"
    )


def test_the_table_of_a_sweep(bpe):
    options = ["-c", write("c", HEADER + "a b</w>\nc d</w>\n"), "--merges", "0,2"]
    lines = bpe("stats", *options, stdin="ab " * 100 + "cd " * 25).out.splitlines()
    assert [lines[0], *lines[-4:]] == [
        "segmentation              merges  tokens  types  tokens/word  seen 100+",
        "BPE c                          0     250      4        2.000      50.0%",
        "BPE c                          2     125      2        1.000      50.0%",
        "",
        "There is no size here at which at least 95% of the types occur 100 times or more. "
        "The nearest is 0 merges, with 50.0%; the text may be too small for this rule.",
    ]


@pytest.mark.parametrize(
    "text, advice",
    [
        ("abx aby abz abw " * 30 + "qr " * 40, "try a smaller one"),
        ("abz " * 50 + "z " * 100, "The nearest is"),
    ],
)
def test_fewer_merges_are_advised_only_if_they_did_best(bpe, text, advice):
    write("c", HEADER + "q r</w>\na b\nc d</w>\n")
    options = ["stats", "-c", "c", "--merges", "1,2,3"]
    shares = [
        row["frequent_share"] for row in json.loads(bpe(*options, "--format=json", stdin=text).out)
    ]
    assert (shares[-3] == max(shares[-3:])) == (advice == "try a smaller one")
    assert advice in bpe(*options, stdin=text).out


@pytest.mark.parametrize("scheme", ["raw", "gpt2"])
def test_a_model_with_ids_is_swept_by_them(bpe, scheme):
    text = sample("en") + sample("ru")
    bpe("learn", "--scheme", scheme, "-s", 300, "-o", "c", stdin=text)
    options = ["stats", "-c", "c", "--vocab-size", "400,500"]
    rows = json.loads(bpe(*options, "--format=json", stdin=text).out)[-2:]
    assert [row["ids"] for row in rows] == [400, 500]
    for row in rows:
        lines = read("c").splitlines(keepends=True)[
            : 1 + row["ids" if scheme == "raw" else "merges"]
        ]
        units = bpe("apply", "-c", write("cut", "".join(lines)), stdin=text).out
        assert row["tokens"] == len(units.split())
    assert bpe(*options, stdin=text).out.split()[:3] == ["segmentation", "merges", "ids"]


def test_tabs_in_words_holds_for_both_texts_and_every_row(bpe):
    options = ["-c", "codes", "--test", write("test", "low\tlow"), "--format=json"]
    rows = json.loads(bpe("stats", *options, "--tabs-in-words", stdin="low\tlow").out)
    assert [row["tokens"] for row in rows] == [1, 7, 4, 3, 1, 3]
    assert [row["unknown"] for row in rows] == [0] * 6


def test_the_codes_are_measured_with_their_filter_and_glossary(bpe):
    def tokens(*options):
        rows = bpe("stats", "-c", "codes", *options, "--format=json", stdin="lower").out
        return json.loads(rows)[-1]["tokens"]

    assert tokens("--vocabulary", write("v", "lo@@ 5\ner 1\n"), "--vocabulary-threshold", 2) == 4
    assert tokens("--glossaries", "lower") == 1


@pytest.mark.parametrize("table_format", ["table", "tsv", "json"])
def test_a_sweep_gives_its_advice_once_and_never_inside_data(bpe, table_format):
    result = bpe("stats", "-c", "codes", "-m", 4, "--format", table_format, stdin="low " * 100)
    places = ["4 merges is the largest size" in text for text in (result.out, result.err)]
    assert places == [table_format == "table", table_format != "table"]


def test_a_sweep_is_plotted_as_one_line(bpe):
    bpe("stats", "-c", "codes", "-m", 3, "--plot", "plot.SVG", stdin="low lower")
    assert read("plot.SVG").count("<!-- BPE codes") == 1 and "by merges" in read("plot.SVG")
