"""Files that a release wrote still give what they gave then. See released/README.md."""

import os
import shutil

import pytest
from support import ROOT, read

RELEASED = ROOT / "tests" / "released"
COMMANDS = [
    pytest.param(path.parent, words, id=f"{path.parent.name}/{words[-1]}")
    for path in sorted(RELEASED.glob("*/commands"))
    for words in map(str.split, read(path).splitlines())
]


@pytest.mark.parametrize("folder, words", COMMANDS)
def test_the_same_command_writes_the_same_bytes(bpe, folder, words):
    shutil.copytree(folder, "release")
    *arguments, written = (word.replace("/dev/null", os.devnull) for word in words)
    bpe(*arguments, "../today", cwd="release")
    assert read("today") == read(folder / written)


def test_the_second_release_has_raw_codes_with_every_header():
    codes = map(read, (RELEASED / "0.2.0.dev0").glob("*.codes"))
    headers = {text.partition("\n")[0] for text in codes}
    assert headers == {"#version: 1.0 raw", "#version: 1.0 raw split-digits"}


def test_the_first_release_has_codes_with_every_header():
    codes = map(read, (RELEASED / "0.1.0").glob("*.codes"))
    headers = {text.partition("\n")[0] if text.startswith("#") else None for text in codes}
    assert headers == {None, *(f"#version: {v}" for v in ("0.1", "0.2", "0.2.0", "0.2 gpt2"))}
