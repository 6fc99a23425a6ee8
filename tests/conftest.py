import compileall
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture.engine import ConjectureRunner
from support import COMMAND, FREE_THREADED, ROUNDS, TOY_CODES, WINDOWS, write

import bpe_cli

# The same examples on every run, unless BPE_ROUNDS asks for a longer search. Examples share their
# test's folder, and overwrite the files that they use.
settings.register_profile(
    "bpe",
    max_examples=math.ceil(60 * ROUNDS),
    derandomize=ROUNDS <= 1,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("bpe")
# Hypothesis follows each example with up to six near copies, so that 100 examples would hold some
# 25 distinct codes. It has no setting for that. test_strategies.py fails if this stops working.
ConjectureRunner.generate_mutations_from = lambda *_: None


def pytest_configure(config):
    config.addinivalue_line("markers", "posix(feature): needs something that Windows lacks")
    config.addinivalue_line("markers", "usual_allocator: has a limit that only this one meets")


def pytest_runtest_setup(item):
    if WINDOWS and (mark := item.get_closest_marker("posix")):
        pytest.skip(f"Windows has no {mark.args[0]}")
    if FREE_THREADED and item.get_closest_marker("usual_allocator"):
        pytest.skip("free-threaded Python's allocator takes more memory, and keeps it")


@pytest.fixture(autouse=True, scope="session")
def compiled_package():
    """Under PYTHONDONTWRITEBYTECODE, each of some 600 commands would compile the package again."""
    compileall.compile_dir(Path(bpe_cli.__file__).parent, quiet=2)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, with the toy codes in `codes`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    write("codes", TOY_CODES)


@pytest.fixture
def bpe():
    """Run the real command, check its exit status, and return its `out` and `err` as text."""

    def run(*arguments, stdin="", status=0, **options):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        command = [*COMMAND, *map(str, arguments)]
        result = subprocess.run(command, input=data, capture_output=True, timeout=300, **options)
        result.out, result.err = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == status, result.err
        assert "Traceback" not in result.err
        return result

    return run
