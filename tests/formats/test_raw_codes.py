"""Reading raw codes files: as people save them, and damaged."""

import subprocess

import naive
import naive_raw
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import runners
from support import SUBWORD_NMT, write

TEXT = "low low löw löw <2de>"
CODES = naive_raw.codes_text(naive_raw.learn([naive.count(TEXT)], 10, terms=["<2de>"]))
LINES = CODES.splitlines(keepends=True)
NEXT = len(LINES) - 1  # the next id


@pytest.mark.parametrize(
    "saved",
    [
        CODES.replace("\n", "\r\n"),
        CODES.replace("\n", "\r"),
        CODES.replace("\n", " \t\n\n"),
        "\ufeff" + CODES,
    ],
    ids=["crlf", "cr", "blanks", "bom"],
)
def test_it_reads_the_same_however_it_was_saved(bpe, saved):
    assert bpe("apply", "-c", write("raw", saved), stdin=TEXT).out == naive_raw.segment(TEXT, CODES)
    assert bpe("learn", "--continue-from", "raw", "-s", 0, stdin="a").out == CODES


@pytest.mark.parametrize(
    ("damaged", "line", "cause"),
    [
        (CODES[:-2], len(LINES), "cut short"),
        ("".join(LINES[:300]), 300, "were they cut?"),
        (LINES[0], 1, "were they cut?"),
        ("".join(LINES[1:]), 1, "lost their beginning"),
        ("".join(LINES[:99] + LINES[100:]), 100, "missing or repeated"),
        (CODES + CODES, len(LINES) + 1, "missing or repeated"),
        (CODES.replace("<pad>", "<nil>"), 2, "control <pad>"),
        (CODES.replace("1.0 raw", "1.1 raw"), 1, "newer release"),
        (CODES.replace("1.0 raw", "1.0 raw lowercase"), 1, "newer release"),
        (CODES + f"{NEXT} regex a+\n", len(LINES) + 1, "newer release"),
        (CODES + f"{NEXT} merge l ü\n", len(LINES) + 1, "earlier characters or merges"),
        (CODES + f"{NEXT} merge l <2de>\n", len(LINES) + 1, "earlier characters or merges"),
        (CODES + f"{NEXT} merge l ▁\n", len(LINES) + 1, "▁ comes only first"),
        (CODES + f"{NEXT} merge l\n", len(LINES) + 1, "earlier characters or merges"),
        (CODES + f"{NEXT} merge ▁ l\n", len(LINES) + 1, "the same unit"),
        (CODES + f"{NEXT} term <s>\n", len(LINES) + 1, "the same unit"),
        (CODES + f"{NEXT} term a▁\n", len(LINES) + 1, "cannot hold ▁"),
        (CODES + f"{NEXT} char üü\n", len(LINES) + 1, "one character"),
        (CODES + f"{NEXT} char ü ü\n", len(LINES) + 1, "one unit"),
        ("".join(LINES[:270]) + "269 merge ! #\n", 271, "before the first merge"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_damage_is_named_with_its_line(bpe, damaged, line, cause):
    message = bpe("apply", "-c", write("raw", damaged), stdin=TEXT, status=1).err
    assert f"raw, line {line}: " in message
    assert cause in message


@given(runners, st.integers(len(CODES) - 200, len(CODES)), st.integers(0, 9), st.text(max_size=3))
def test_an_edited_file_is_refused_or_still_loses_no_text(run, start, length, insert):
    write("raw", CODES[:start] + insert + CODES[start + length :])
    units = run("apply", "-c", "raw", text=TEXT)
    assert units == 1 or run("decode", "-c", "raw", text=units) == TEXT


def test_subword_nmt_refuses_it():
    command = [*SUBWORD_NMT, "apply-bpe", "-c", write("raw", CODES)]
    result = subprocess.run(command, input=b"low", capture_output=True)
    assert (result.returncode, result.stdout) == (1, b"")
