import csv
import io
import json
import shutil

import naive
import pytest
from support import DATA, HEADER, read, sample, write


def test_every_row_equals_really_segmenting(bpe):
    train, test = sample("en"), sample("de")
    bpe("learn", "-s", 60, "-o", "c", stdin=train)
    bpe("vocab", "-o", "words", stdin=train)
    options = ["--test", DATA / "sample.de", "-c", "c", "codes", "--shortlist", 9, "--format=json"]
    rows = json.loads(bpe("stats", *options, stdin=train).out)
    commands = {
        "words": ["decode"],
        "characters": ["ngrams", "-n", 1],
        "bigrams": ["ngrams", "-n", 2],
        "trigrams": ["ngrams", "-n", 3],
        "bigrams, shortlist 9": ["ngrams", "--vocabulary", "words", "--shortlist", 9],
        "BPE c": ["apply", "-c", "c"],
        "BPE codes": ["apply", "-c", "codes"],
    }
    assert [row["segmentation"] for row in rows] == list(commands)
    for row, command in zip(rows, commands.values(), strict=True):
        seen, tested = (naive.count(bpe(*command, stdin=text).out) for text in (train, test))
        unknown = sum(count for unit, count in tested.items() if unit not in seen)
        assert (row["tokens"], row["types"], row["unknown"]) == (seen.total(), len(seen), unknown)


def test_a_sweep_names_the_largest_size_with_frequent_types(bpe):
    # The second merge makes `cd`, which occurs only 99 times.
    text = "ab " * 200 + "cd " * 99 + "cx xd " * 100
    options = ["-c", write("c", HEADER + "a b</w>\nc d</w>\n"), "--merges", "2,0,1,50"]
    result = bpe("stats", *options, "--format", "tsv", stdin=text)
    rows = list(csv.DictReader(io.StringIO(result.out), dialect="excel-tab"))[-3:]
    assert [(row["merges"], row["recommended"]) for row in rows] == [
        ("0", "False"),
        ("1", "True"),
        ("2", "False"),
    ]
    assert (float(rows[0]["tokens_per_word"]), float(rows[2]["frequent_share"])) == (2, 5 / 6)
    assert "only 2 merges" in result.err
    assert "1 merges is the largest size" in bpe("stats", *options, stdin=text).out


@pytest.mark.posix("control characters in file names")
def test_a_file_name_stays_text(bpe):
    name = shutil.copy("codes", '=$\\frac$\t"\n_x')
    options = ["stats", "-i", DATA / "sample.en", "-c", name]
    assert len(bpe(*options, "--plot", "plot.svg").out.splitlines()) == 7
    assert "<!-- BPE =$\\frac$" in read("plot.svg")
    rows = list(csv.reader(io.StringIO(bpe(*options, "--format=tsv").out), dialect="excel-tab"))
    assert rows[-1][0] == json.loads(bpe(*options, "--format=json").out)[-1]["segmentation"]
    assert rows[-1][0] == f"BPE {name}"
