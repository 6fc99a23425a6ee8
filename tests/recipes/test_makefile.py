import shutil
import subprocess
from pathlib import Path

import naive
import pytest
import yaml
from support import DATA, ROOT, read, sample

pytestmark = [
    pytest.mark.posix("sh"),
    pytest.mark.skipif(not shutil.which("make"), reason="needs make"),
]

MAKE = ["make", "-f", ROOT / "scripts/recipe.mk"]
SMALL = [*MAKE, "-j2", f"TRAIN={DATA}/sample", "LANGUAGES=en", "DROPOUT_SEEDS=1", "SYMBOLS=300"]


def test_the_example_makefile(bpe):
    make = [*MAKE, f"TRAIN={DATA}/sample", "THRESHOLD=2"]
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


@pytest.mark.parametrize("folder", ["R&D", "wmt(14)", "it's", 'a"b`c`,#=<{x}>!', "a$b"])
def test_paths_stay_text(bpe, folder):
    shutil.copytree(DATA, folder)
    escaped = folder.replace("$", "$$")
    make = [*SMALL, f"TRAIN={escaped}/sample", f"OUT=./{escaped}/out"]
    subprocess.run(make, check=True, capture_output=True)
    unfiltered = bpe("apply", "-c", f"{folder}/out/codes", stdin=sample("en")).out
    assert read(f"{folder}/out/train.bpe.en") == unfiltered  # there is no threshold by default
    assert subprocess.run([*make, "--question"]).returncode == 0
    assert {path.name for path in Path().iterdir()} == {"codes", folder}


@pytest.mark.parametrize("path", ["a b", "a ", "", "50%", "a:b", "a;b", "a|b", "a*", "a\\b", "-a"])
def test_paths_that_make_cannot_express(path):
    result = subprocess.run([*SMALL, f"OUT={path}"], capture_output=True, text=True)
    assert result.returncode == 2 and f"OUT={path}: make cannot use" in result.stderr


def test_a_changed_setting_redoes_what_it_affects():
    def times():
        return {path.name: path.stat().st_mtime_ns for path in Path("bpe-out").glob("[!.]*")}

    shutil.copytree(DATA, "other")
    make = [*SMALL, f"DEV={DATA}/sample", f"TEST={DATA}/sample"]
    subprocess.run(make, check=True, capture_output=True)
    everything, counted = set(times()), {"units", "vocab.yml", "tokenizer.json"}
    for setting, affected in [
        ("SYMBOLS=200", everything),
        ("TRAIN=other/sample", everything),
        ("THRESHOLD=2", everything - {"codes", "vocab.en"}),
        ("DROPOUT=0.2", {"train.dropout1.bpe.en", *counted}),
        ("DROPOUT_SEEDS=", counted),
        ("DEV=other/sample", {"dev.bpe.en"}),
        ("TOOLKIT=fairseq", {"vocab.yml", "tokenizer.json"}),
    ]:
        before = times()
        make.append(setting)
        subprocess.run(make, check=True, capture_output=True)
        assert {name for name, time in times().items() if time != before[name]} == affected, setting


def test_fairseqs_folder(bpe):
    make = [*MAKE, "-j2", f"TRAIN={DATA}/sample", "SYMBOLS=300", "DROPOUT_SEEDS=", "fairseq"]
    subprocess.run([*make, "THRESHOLD=2"], check=True, capture_output=True)
    assert len(list(Path("bpe-out/data-bin").iterdir())) == 2 + 3 * 2 * 2
    model = ["-c", "bpe-out/codes", "--ids", "bpe-out/data-bin/dict.de.txt"]
    decoded = bpe("decode", *model, "--from", "fairseq", "-i", "bpe-out/data-bin/valid.en-de.de")
    assert decoded.out == sample("de")
    assert subprocess.run([*make, "THRESHOLD=2", "--question"]).returncode == 0
    result = subprocess.run([*make, "LANGUAGES=en"], capture_output=True, text=True)
    assert result.returncode == 2 and "fairseq needs two" in result.stderr
