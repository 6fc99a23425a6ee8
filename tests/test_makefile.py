import shutil
import subprocess

import naive
import pytest
import yaml
from support import DATA, ROOT, read, sample


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_example_makefile(bpe):
    make = ["make", "-f", ROOT / "scripts/recipe.mk", f"TRAIN={DATA}/sample", "THRESHOLD=2"]
    subprocess.run([*make, "-j"], check=True, capture_output=True)
    filtering = ["--vocabulary", "bpe-out/vocab.de", "--vocabulary-threshold", 2]
    expected = bpe("apply", "-c", "bpe-out/codes", *filtering, stdin=sample("de")).out
    assert {read(f"bpe-out/{name}.bpe.de") for name in ("train", "dev", "test")} == {expected}

    copies = [read(f"bpe-out/train.dropout{seed}.bpe.de") for seed in (1, 2)]
    assert len({expected, *copies}) == 3
    assert bpe("decode", stdin=copies[0]).out == sample("de")
    assert (
        naive.count(expected + copies[1]).keys() <= yaml.safe_load(read("bpe-out/vocab.yml")).keys()
    )
    assert subprocess.run([*make, "--question"]).returncode == 0  # nothing is left to do
