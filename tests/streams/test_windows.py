"""What Windows does in its own way. Tests that need no console run everywhere."""

import os
import subprocess
import sys

import pytest
from support import COMMAND, ROOT, WINDOWS, read, write

APPLY = ["apply", "-c", "codes"]

windows_only = pytest.mark.skipif(not WINDOWS, reason="needs Windows")

CONSOLE = f"""
import ctypes, io, msvcrt, os, signal, subprocess, sys, time
from ctypes import byref, wintypes
sys.path.append({str(ROOT / "tests")!r})
from support import COMMAND, read_soon
kernel32 = ctypes.windll.kernel32
screen, keyboard = (io.FileIO(os.open(name, os.O_RDWR), "r+") for name in ("CONOUT$", "CONIN$"))

def handle(file):
    return wintypes.HANDLE(msvcrt.get_osfhandle(file.fileno()))

def first_line():
    text = ctypes.create_unicode_buffer(41)
    kernel32.ReadConsoleOutputCharacterW(handle(screen), text, 40, 0, byref(wintypes.DWORD()))
    return text.value.strip()

def type_in(text):
    for character in text:
        key = 13 if character == "\\r" else 0
        key_down = (wintypes.WORD * 10)(1, 0, 1, 0, 1, key, 0, ord(character))  # an INPUT_RECORD
        kernel32.WriteConsoleInputW(handle(keyboard), key_down, 1, byref(wintypes.DWORD()))
"""


def in_console(script):
    """Run some Python in a console of its own, and return what it prints."""
    command = [sys.executable, "-X", "utf8", "-c", CONSOLE + script]
    flags = subprocess.CREATE_NO_WINDOW
    result = subprocess.run(
        command, input=b"", capture_output=True, creationflags=flags, timeout=90
    )
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode().strip()


@pytest.mark.parametrize("pattern, expected", [("[a-z]*", "lower"), ("%X%|$X", "low@@ er")])
def test_arguments_are_not_expanded(bpe, monkeypatch, pattern, expected):
    monkeypatch.setenv("X", "lower")
    assert bpe(*APPLY, "--glossaries", pattern, stdin="lower").out == expected


def test_standard_streams_are_binary(bpe):
    assert bpe("decode", stdin="a\r\nb\x1ac\nd\r").out == "a\r\nb\x1ac\nd\r"


@pytest.mark.parametrize("arguments, status", [(["я"], 2), (["vocab", "-i", "я"], 1)])
def test_every_message_is_utf8_with_plain_line_ends(bpe, monkeypatch, arguments, status):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    error = bpe(*arguments, status=status).err
    assert "я" in error and "\r" not in error


@pytest.mark.parametrize(
    "arguments", [["--help"], ["vocab", "-i", "codes"], [*APPLY, "-i", "codes"]]
)
def test_a_pipe_that_is_closed_from_the_start(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@windows_only
def test_an_impossible_name_is_no_closed_pipe(bpe):
    assert "a|b: " in bpe(*APPLY, "-o", "a|b", status=1).err


@windows_only
def test_outputs_that_differ_only_in_case_are_one(bpe):
    options = ["-i", "codes", "-o", "out", "--write-vocabulary", "OUT"]
    assert "two of the outputs" in bpe("joint-learn", *options, status=2).err


@windows_only
def test_an_output_that_is_open_elsewhere_stays_as_it_was(bpe):
    with open(write("out", "old")):
        assert "out: " in bpe(*APPLY, "-o", "out", stdin="low", status=1).err
    assert read("out") == "old" and sorted(os.listdir()) == ["codes", "out"]


@windows_only
def test_a_console_shows_any_letter():
    script = """
subprocess.run([*COMMAND, "decode"], input="я@@ ä".encode(), stdout=screen, check=True)
print(first_line())"""
    assert in_console(script) == "яä"


@windows_only
def test_any_letter_can_be_typed():
    script = """
type_in("я@@ ä\\r")
process = subprocess.Popen([*COMMAND, "decode"], stdin=keyboard, stdout=subprocess.PIPE, bufsize=0)
print(read_soon(process).decode())
process.kill()"""
    assert in_console(script) == "яä"


@windows_only
@pytest.mark.parametrize(
    "work",
    [
        ["vocab"],  # waits for input
        [*APPLY, "--glossaries", r"(?:\w|[a-z]|\S|.)*[0-9]", "-i", "endless"],
    ],
    ids=["waiting", "working"],
)
def test_ctrl_c_ends_a_stage_that_would_never_end(work):
    write("endless", "a" * 40)
    os.mkdir("results")
    script = f"""
kernel32.SetConsoleCtrlHandler(None, False)  # in case this process was told to ignore Ctrl-C
signal.signal(signal.SIGINT, lambda *_: None)
process = subprocess.Popen([*COMMAND, *{work!r}, "-o", "results/out"], stdin=subprocess.PIPE)
try:
    while not os.listdir("results"):
        time.sleep(0.01)
    time.sleep(0.5)
    os.kill(0, signal.CTRL_C_EVENT)
    print(process.wait(10))
finally:
    process.kill()"""
    assert (in_console(script), os.listdir("results")) == ("130", [])
