"""Manners in pipelines and Makefiles: files, failures, signals and exit codes."""

import os
import pty
import resource
import select
import signal
import stat
import subprocess
import termios
import threading
import time
from pathlib import Path

import pytest
from support import COMMAND, read, sample, write
from xopen import xopen

APPLY = ["apply", "-c", "codes"]
LINE, SEGMENTED = "low lower\n", "low low@@ er\n"
MANY = 400_000  # lines: several blocks
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def old_output():
    """The test must fail in a way that leaves `out` as it was, and nothing beside it."""
    os.mkdir("results")
    yield write("results/out", "old\n")
    assert read("results/out") == "old\n"
    assert os.listdir("results") == ["out"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start_writing(output):
    """A process that has written part of its output, and waits for more input."""
    process = subprocess.Popen([*COMMAND, *APPLY, "-o", output], **PIPES)
    process.stdin.write(LINE.encode() * MANY)
    process.stdin.flush()
    folder = Path(output).parent
    wait_until(lambda: any(path.stat().st_size for path in folder.glob(".bpe-*")))
    return process


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_both_ways(bpe, suffix):
    with xopen(f"in.{suffix}", "w", threads=0) as file:
        file.write("\ufeff" + LINE * 1000)
    bpe(*APPLY, "-i", f"in.{suffix}", "-o", f"out.{suffix}")
    with xopen(f"out.{suffix}", threads=0) as file:
        assert file.read() == SEGMENTED * 1000
    assert os.path.getsize(f"out.{suffix}") < 1000


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.9999])
def test_a_truncated_file(bpe, old_output, suffix, kept):
    with xopen(name := f"in.{suffix}", "w", threads=0) as file:
        file.write(sample("en") * 100)
    os.truncate(name, int(os.path.getsize(name) * kept))
    assert f"{name}: cannot decompress" in bpe(*APPLY, "-i", name, "-o", old_output, status=1).err


@pytest.mark.parametrize("command", [APPLY, ["learn"], ["vocab"], ["decode"], ["ngrams"]])
def test_a_bad_byte_deep_in_a_large_input(bpe, old_output, command):
    good = LINE.encode() * MANY
    Path("bad").write_bytes(good + b"caf\xe9\n" + good + b"\xff\n")
    options = ["-i", write("first", LINE), "bad", "-o", old_output, "--num-workers", 7]
    error = bpe(*command, *options, status=1).err
    assert f"bad, line {MANY + 1}: invalid UTF-8" in error and "iconv" in error
    assert error.count("\n") == 1


def test_a_write_error(bpe, old_output):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    error = bpe(*APPLY, "-o", old_output, stdin=LINE * MANY, status=1, preexec_fn=small_files).err
    assert error == f"bpe: error: {old_output}: File too large\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_no_output_is_placed_until_all_are_written(bpe, old_output):
    options = ["-i", "codes", "codes", "-o", old_output, "--write-vocabulary", "results/v"]
    assert "No space left" in bpe("joint-learn", *options, "/dev/full", status=1).err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_in_mid_write(old_output, number):
    with start_writing(old_output) as process:
        process.send_signal(number)
        assert process.wait(30) == 128 + number
        assert process.stderr.read() == b""


def test_a_kill_in_mid_write():
    with start_writing(write("out", "old\n")) as process:
        process.kill()
    assert read("out") == "old\n"


def test_ctrl_c_in_the_middle_of_learning(old_output, rng):
    write("text", " ".join(f"{rng.getrandbits(64):x}" for _ in range(20_000)))
    options = ["-v", "-s", "9999999", "--min-frequency", "1", "-i", "text", "-o", old_output]
    with subprocess.Popen([*COMMAND, "learn", *options], **PIPES) as process:
        assert process.stderr.readline().startswith(b"pair 0")
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130


def test_a_signal_during_an_endless_glossary_pattern(old_output):
    options = ["--glossaries", r"(a|aa)+\d", "-i", write("in", "a" * 99), "-o", old_output]
    with subprocess.Popen([*COMMAND, *APPLY, *options]) as process:
        try:
            wait_until(lambda: len(os.listdir("results")) == 2)
            time.sleep(0.3)
            process.terminate()
            assert process.wait(30) == 143
        finally:
            process.kill()


def test_an_ordinary_file_is_replaced_even_if_it_is_standard_output_too():
    write("out", "old\n")
    subprocess.run("echo low | bpe apply -c codes -o out >> out", shell=True, check=True)
    assert read("out") == "low\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_standard_streams():
    subprocess.run("echo ab ab | bpe learn -o out 2> /dev/full", shell=True, check=True)
    assert read("out").endswith("a b</w>\n")
    result = subprocess.run("bpe --help > /dev/full", shell=True, capture_output=True)
    assert (result.returncode, result.stderr) == (1, b"bpe: error: No space left on device\n")


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen([*COMMAND, *APPLY, "-i", write("in", LINE * MANY)], **PIPES) as process:
        assert process.stdout.readline() == SEGMENTED.encode()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.parametrize("blocking", [True, False])
def test_as_a_coprocess(blocking):
    with subprocess.Popen(
        [*COMMAND, *APPLY], bufsize=0, preexec_fn=lambda: os.set_blocking(0, blocking), **PIPES
    ) as process:
        for request in (b"lower\nlo", b"wer\n", b"lower\n"):
            process.stdin.write(request)
            assert select.select([process.stdout], [], [], 30)[0]
            assert process.stdout.read(99) == b"low@@ er\n"
        process.stdin.write(b"\xff\n")  # an error ends it, though its input is still open
        assert process.wait(30) == 1


def test_a_symlink_and_the_mode_are_kept(bpe):
    os.chmod(write("real", "old"), 0o640)
    os.symlink("real", "link")
    bpe(*APPLY, "-o", "link", stdin=LINE)
    assert os.path.islink("link") and read("real") == SEGMENTED
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o640


def test_a_fifo_as_output(bpe):
    os.mkfifo("fifo")
    received = []
    reader = threading.Thread(target=lambda: received.append(read("fifo")), daemon=True)
    reader.start()
    bpe(*APPLY, "-o", "fifo", stdin=LINE)
    reader.join()
    assert received == [SEGMENTED]


def test_dev_stdout_keeps_its_place_in_a_redirected_file():
    write("in", LINE)
    script = "{ echo a; bpe apply -c codes -i in -o /dev/stdout; echo z; } > out"
    subprocess.run(script, shell=True, check=True)
    assert read("out") == f"a\n{SEGMENTED}z\n"


@pytest.mark.parametrize(
    "arguments", ["-i in -o in", "-i in -o link", "-o in < in", "-i in >> in", "-i in -o codes"]
)
def test_an_output_that_is_an_input_is_refused(arguments):
    os.symlink(write("in", LINE), "link")
    before = read("codes")
    result = subprocess.run(f"bpe apply -c codes {arguments}", shell=True, capture_output=True)
    assert result.returncode == 2 and b"is also an input" in result.stderr
    assert (read("in"), read("codes")) == (LINE, before)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-i", "-", "missing"], "missing: No such file"),
        (["-i", "-", "."], ".: Is a directory"),
        (["-o", "nowhere/out"], "nowhere/out: No such file"),
        (["-o", "."], ".: Is a directory"),
    ],
)
def test_files_are_checked_before_any_input_is_read(arguments, message):
    with subprocess.Popen([*COMMAND, "learn", *arguments], **PIPES) as process:
        assert process.wait(30) == 1
        assert message in process.stderr.read().decode()


def test_progress_bars_appear_on_a_terminal():
    terminal, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 80))
    command = [*COMMAND, "learn", "-s", "5", "-i", write("in", sample("en"))]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=device, check=True)
    shown = os.read(terminal, 1 << 16)
    os.close(terminal)
    os.close(device)
    assert b"reading" in shown and b"merging" in shown
    assert result.stdout.count(b"\n") == 6
