"""The cluster script against a real Slurm. Run these with scripts/checks/slurm."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import DATA, ROOT, read, sample, write

pytestmark = pytest.mark.slurm

LANGUAGES = ["en", "de"]
SHARDS = ["0", "1 it's $x", "2"]


def run_on_cluster(symbols=150):
    options = ["-s", str(symbols), "--threshold", "2", "work", *LANGUAGES]
    command = [sys.executable, ROOT / "scripts/slurm.py", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def assert_equal_to_one_machine(bpe, symbols=150):
    texts = [DATA / f"sample.{language}" for language in LANGUAGES]
    bpe("joint-learn", "-i", *texts, "-s", symbols, "-o", "c", "--write-vocabulary", "v.en", "v.de")
    assert read("work/codes") == read("c")
    for language, text in zip(LANGUAGES, texts, strict=True):
        ours, theirs = (read(f"{name}.{language}").split("\n") for name in ("work/vocab", "v"))
        assert sorted(ours) == sorted(theirs)
        filtering = ["--vocabulary", f"v.{language}", "--vocabulary-threshold", 2]
        joined = "".join(read(f"work/segmented/{language}/{shard}") for shard in SHARDS)
        assert joined == bpe("apply", "-c", "c", *filtering, "-i", text).out


@pytest.fixture(autouse=True)
def shards():
    for language in LANGUAGES:
        os.mkdir(language)
        lines = sample(language).splitlines(keepends=True)
        for number, shard in enumerate(SHARDS):
            write(f"{language}/{shard}", "".join(lines[11 * number : 11 * (number + 1)]))


def test_the_result_equals_one_machine_and_reruns_do_only_what_changed(bpe):
    assert run_on_cluster().returncode == 0
    assert_equal_to_one_machine(bpe)
    assert run_on_cluster().stderr.count(": 0 of") == 4
    result = run_on_cluster(symbols=90)
    assert "count: 0 of 6" in result.stderr and "apply: 6 of 6" in result.stderr
    assert_equal_to_one_machine(bpe, symbols=90)


def test_a_bad_shard_fails_visibly():
    Path("de/2").write_bytes(b"\xff\n")
    result = run_on_cluster()
    assert result.returncode == 1 and "count failed" in result.stderr and "de/2" in result.stderr
    assert any("invalid UTF-8" in read(log) for log in Path("work/logs").iterdir())
    assert not Path("work/codes").exists()


def test_a_rerun_finishes_after_a_task_is_killed(bpe, monkeypatch):
    # A stand-in for bpe that, for one shard, runs the real one on endless input and kills it.
    real = shutil.which("bpe")
    os.mkdir("bin")
    script = f"""#!/bin/sh
    case "$*" in apply*/de/2*)
        yes | timeout --signal KILL 1 {real} "$@" -i - &
        wait; scancel --signal KILL --full "$SLURM_JOB_ID"; sleep 60
    esac
    exec {real} "$@"
    """
    os.chmod(write("bin/bpe", script), 0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
        result = run_on_cluster()
    assert result.returncode == 1 and "apply failed" in result.stderr
    assert not Path("work/segmented/de/2").exists()

    result = run_on_cluster()
    assert result.returncode == 0 and "apply: 1 of 6" in result.stderr
    assert_equal_to_one_machine(bpe)
