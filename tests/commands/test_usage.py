import os
import shlex
import subprocess
import sys

import pytest
from support import COMMAND, write

from bpe_cli import __version__, system
from bpe_cli.cli.program import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(bpe, command):
    assert f"bpe {command}" in bpe(command, "-h").out.partition("Example:")[2]


def test_version(bpe):
    assert bpe("--version").out == f"bpe {__version__}\n"


@pytest.mark.parametrize(
    "line, message",
    [
        ("apply", "--codes"),
        ("apply -c codes --dropout 1.5", "--dropout"),
        ("apply -c codes --dropout nan", "--dropout"),
        ("apply -c codes --vocab v", "ambiguous"),
        ("apply -c codes --glossaries '('", "no regular expression"),
        ("apply -c codes -s '@ @'", "whitespace"),
        ("apply -c codes --ids", "--ids needs a dictionary"),
        ("apply -c bytes --vocabulary codes", "--vocabulary does not go with the gpt2 scheme"),
        ("apply -c bytes -s +", "--separator does not go"),
        ("apply -c -", "only once"),
        pytest.param("apply -c /dev/stdin", "only once", marks=pytest.mark.posix("/dev")),
        ("apply -c codes --glossaries '(?au)a'", "no regular expression"),
        ("learn -o ''", "empty"),
        ("learn -o --verbose", "needs a value"),
        ("export --to huggingface -c bytes --alphabet-from words", "does not go"),
        ("decode --scheme gpt2 -s +", "--separator does not go"),
        ("learn -s -1", "--symbols"),
        ("learn -s 5 --vocab-size 9", "--vocab-size does not go with --symbols"),
        ("learn -t --continue-from codes", "does not go with"),
        ("learn --scheme paper --continue-from codes", "has the scheme chars"),
        ("learn --scheme gpt2 --transliterate iso9", "does not go"),
        ("learn --scheme gpt2 --dict-input", "does not go"),
        ("learn --temperature 2", "needs several"),
        ("learn --temperature 0 -i codes bytes", "--temperature"),
        ("joint-learn -i codes", "Missing option '--write-vocabulary'"),
        ("joint-learn -i codes bytes --write-vocabulary v", "each of the 2 inputs"),
        ("joint-learn -i codes bytes --write-vocabulary v ./v", "two of the outputs"),
        ("ngrams --shortlist 5", "need each other"),
        ("ngrams -n 0", "-n"),
        ("stats --merges 5", "exactly one"),
        ("stats -c codes --merges 5,x", "commas"),
        ("stats -c codes --vocab-size 300", "needs a model with ids"),
        ("stats --plot out.txt", ".png"),
        ("export --to marian", "needs --vocabulary"),
        ("export --to fastbpe -c codes --vocabulary codes", "does not go"),
        ("frobnicate", "No such command"),
    ],
)
def test_usage_errors(bpe, line, message):
    write("words", "a 1\n")
    write("bytes", "#version: 0.2 gpt2\nĠ t\n")
    result = bpe(*shlex.split(line), status=2)
    assert message in result.err and result.out == ""


@pytest.mark.parametrize(
    "words, expected", [("bpe jo", "joint-learn"), ("bpe learn -i a b --scheme p", "paper")]
)
def test_shell_completion(words, expected):
    request = {"_BPE_COMPLETE": "bash_complete", "COMP_WORDS": words}
    request["COMP_CWORD"] = str(words.count(" "))
    result = subprocess.run(COMMAND, env=os.environ | request, capture_output=True, text=True)
    assert result.stdout == f"plain,{expected}\n"


def test_the_default_workers_follow_the_cpus_of_the_job(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert system.worker_count(-1) == 1
    assert system.worker_count(7) == 7


def test_slow_imports_wait_until_they_are_needed():
    command = [sys.executable, "-X", "importtime", "-m", "bpe_cli", "apply", "-c", "codes"]
    report = subprocess.run(command, input="low", capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"tqdm", "regex", "isal", "cython", "json"})


def test_no_module_imports_an_optional_package():
    """A named tuple's annotations, for one, turn a lazy import into a real one."""
    program = """
import importlib, pkgutil, sys, bpe_cli
for module in pkgutil.walk_packages(bpe_cli.__path__, "bpe_cli."):
    importlib.import_module(module.name)
print(*sys.modules)
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "bpe_cli.analysis.report" in imported
    assert {"matplotlib", "pyarrow", "google.protobuf"}.isdisjoint(imported)
