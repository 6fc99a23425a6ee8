"""The examples in docs/python.md, as they are printed."""

import re
import shutil

import pytest
from support import DATA, ROOT, read, sample

BLOCKS = re.findall(r"```python\n(.*?)```", read(ROOT / "docs" / "python.md"), re.DOTALL)


@pytest.fixture
def names():
    shutil.copytree(DATA, "data")
    names = {}
    exec(BLOCKS[0], names)
    return names


def test_learning_and_subword_nmt_shapes(names):
    for block in BLOCKS[2:4]:
        exec(block, names)
    assert "@@ " in read("vocab.de")
    assert "@@ " in names["segmented"]


@pytest.mark.toolkits
def test_the_data_loader_gives_new_dropout_in_each_epoch(names):
    import torch

    exec(BLOCKS[1], names)
    tokenizer = names["tokenizer"]

    def epoch():
        rows = [row for source, _ in names["loader"] for row in source]
        return {tokenizer.decode(row): row[row != tokenizer.pad_id].tolist() for row in rows}

    first, second = epoch(), epoch()
    assert first.keys() == second.keys() == set(sample("en").splitlines())
    assert first != second

    flat = tokenizer.encode_batch(list(first), flat=True)
    torch.frombuffer(flat.ids, dtype=torch.int32)[0] = 5
    assert flat.ids[0] == 5
