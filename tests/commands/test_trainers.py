"""The trainers must write our bytes, and read them. Run these with scripts/checks/toolkits."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from documents import ids_in, json_lines, some_documents
from support import DATA, ROOT, read, sample, write
from toolkit_readers import old_python

pytestmark = pytest.mark.toolkits

READ_BACK = """
import json
from fairseq.data import data_utils
print(json.dumps([record.tolist() for record in data_utils.load_indexed_dataset("ours")]))
"""


def assert_same_pair(ours, theirs):
    for suffix in (".bin", ".idx"):
        assert Path(ours + suffix).read_bytes() == Path(theirs + suffix).read_bytes()


def write_dictionary(bpe, ids):
    """The units of the English sample have the highest ids, and many others are unknown."""
    units = bpe("vocab", stdin=bpe("apply", "-c", "c", stdin=sample("en")).out).out
    unused = "".join(f"unused{number}@@ 1\n" for number in range(ids - 4 - units.count("\n")))
    return write("dictionary", unused + units)


@pytest.mark.parametrize("ids", [1000, 65_499, 65_500, 70_000])
def test_fairseq(bpe, ids):
    bpe("learn", "-s", 200, "-i", DATA / "sample.en", "-o", "c")
    apply = ["apply", "-c", "c", "-i", write("text", sample("en") + "\n" + sample("de"))]
    numbered = [*apply, "--ids", write_dictionary(bpe, ids)]
    bpe(*apply, "-o", "units")
    options = ["--only-source", "--srcdict", "dictionary", "--trainpref", "units", "--destdir", "."]
    old_python("-m", "fairseq_cli.preprocess", *options)
    bpe(*numbered, "--to", "fairseq", "-o", "ours")
    assert_same_pair("ours", "train")
    read_back = json.loads(old_python("-c", READ_BACK).splitlines()[-1])
    assert read_back == ids_in(bpe(*numbered, "--eos").out)


def test_the_makefile_gives_fairseqs_folder():
    make = ["make", "-f", ROOT / "scripts/recipe.mk", f"TRAIN={DATA}/sample", "OUT=o", "fairseq"]
    subprocess.run([*make, "SYMBOLS=300", "THRESHOLD=2"], check=True, capture_output=True)
    options = ["-s", "en", "-t", "de", "--srcdict", "o/data-bin/dict.en.txt", "--joined-dictionary"]
    options += [
        "--trainpref",
        "o/train.bpe",
        "--validpref",
        "o/dev.bpe",
        "--testpref",
        "o/test.bpe",
    ]
    old_python("-m", "fairseq_cli.preprocess", *options)
    os.remove("data-bin/preprocess.log")
    ours, theirs = (
        {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        for folder in ("o/data-bin", "data-bin")
    )
    assert ours == theirs and len(ours) == 14


@pytest.mark.parametrize("ids", [1000, 65_499, 65_500, 70_000])
def test_megatron(bpe, ids):
    from megatron.core.datasets.indexed_dataset import DType, IndexedDataset, IndexedDatasetBuilder

    bpe("learn", "-s", 200, "-i", DATA / "sample.en", "-o", "c")
    write("in", json_lines(" ".join(text.split()) for text in some_documents(30)))
    apply = ["apply", "-c", "c", "--ids", write_dictionary(bpe, ids), "--field", "text", "-i", "in"]
    bpe(*apply, "--to", "megatron", "-o", "ours")
    bpe(*apply, "--eos", "-o", "ids")
    records = ids_in(read("ids"))

    builder = IndexedDatasetBuilder("theirs.bin", dtype=DType.optimal_dtype(ids))
    for record in records:
        builder.add_document(record, [len(record)])
    builder.finalize("theirs.idx")
    assert_same_pair("ours", "theirs")
    dataset = IndexedDataset("ours")
    assert [dataset[number].tolist() for number in range(len(dataset))] == records
