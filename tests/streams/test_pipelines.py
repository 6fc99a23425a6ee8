"""Manners in pipelines and Makefiles: files, failures, signals and exit codes."""

import os
import random
import re
import signal
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import COMMAND, WINDOWS, read, read_soon, sample, write

from bpe_cli.system import STOP_SIGNALS, cpu_quotas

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


@pytest.fixture(autouse=True)
def signals_not_ignored():
    """Children inherit what is ignored, as SIGINT and SIGQUIT are in a shell's background job."""
    ignored = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_IGN]
    for number in ignored:
        signal.signal(number, lambda *_: None)
    yield
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)


def run_after(preparation, *arguments):
    """The command, in a process that first runs some Python to place a fault exactly."""
    script = f"import os, signal, sys\n{preparation}\nfrom bpe_cli.__main__ import main\nmain()"
    return subprocess.run([sys.executable, "-c", script, *arguments], timeout=60, **PIPES)


def absent(path):
    """The system's own words for it."""
    with pytest.raises(FileNotFoundError) as caught:
        os.stat(path)
    return caught.value.strerror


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


@pytest.mark.parametrize("command", [APPLY, ["learn"], ["vocab"], ["decode"], ["ngrams"]])
def test_a_bad_byte_deep_in_a_large_input(bpe, old_output, command):
    good = LINE.encode() * MANY
    Path("bad").write_bytes(good + b"caf\xe9\n" + good + b"\xff\n")
    options = ["-i", write("first", LINE), "bad", "-o", old_output, "--num-workers", 7]
    error = bpe(*command, *options, status=1).err
    assert f"bad, line {MANY + 1}: invalid UTF-8" in error and "iconv" not in error
    assert error.count("\n") == 1


@pytest.mark.posix("resource limits")
def test_a_write_error(bpe, old_output):
    import resource

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    error = bpe(*APPLY, "-o", old_output, stdin=LINE * MANY, status=1, preexec_fn=small_files).err
    assert error == f"bpe: error: {old_output}: File too large\n"


@pytest.mark.posix("/dev")
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_no_output_is_placed_until_all_are_written(bpe, old_output):
    options = ["-i", "codes", "codes", "-o", old_output, "--write-vocabulary", "results/v"]
    assert "No space left" in bpe("joint-learn", *options, "/dev/full", status=1).err


@pytest.mark.parametrize("fault", ["signal.raise_signal(15)", "raise OSError(5, 'Failed')"])
@pytest.mark.parametrize("nth", range(1, 6))
def test_several_outputs_are_all_new_or_all_old(nth, fault):
    os.mkdir("results")
    paths = [write("results/c", "old"), "results/absent", write("results/v", "old")]
    preparation = f"""
renames = []
def at_rename(event, arguments):
    if event == "os.rename" and ".bpe-" in str(arguments):
        renames.append(arguments)
        if len(renames) == {nth}:
            {fault}
sys.addaudithook(at_rename)"""
    options = ["-i", write("in", LINE * 2), "in", "-o", paths[0], "--write-vocabulary", *paths[1:]]
    result = run_after(preparation, "joint-learn", *options)
    is_old = {path.name: read(path) == "old" for path in Path("results").iterdir()}
    if "signal" in fault:
        assert (result.returncode, is_old) == (143, {"c": False, "absent": False, "v": False})
    else:
        assert (result.returncode, is_old) == (1, {"c": True, "v": True})


def test_a_single_output_is_never_absent():
    preparation = """
def at_rename(event, arguments):
    if event == "os.rename" and ".bpe-" in str(arguments):
        print(os.path.exists("out"), flush=True)
sys.addaudithook(at_rename)"""
    result = run_after(preparation, *APPLY, "-i", write("in", LINE), "-o", write("out", "old"))
    assert (result.stdout.split(), read("out")) == ([b"True"], SEGMENTED)


def test_a_signal_in_a_finaliser_during_imports(old_output):
    preparation = """
class Signalling:
    def __del__(self):
        signal.raise_signal(15)
def at_import(event, arguments):
    if event == "import" and arguments[0] == "click":
        Signalling()
sys.addaudithook(at_import)"""
    result = run_after(preparation, *APPLY, "-o", old_output)
    assert (result.returncode, result.stderr) == (143, b"")


@pytest.mark.posix("resource limits")
def test_a_limit_on_cpu_time(old_output):
    """Its signal goes to the thread that is running, and not to the one that waits."""
    script = f"ulimit -S -t 1; yes lower | bpe vocab -o {old_output}"
    result = subprocess.run(script, shell=True, timeout=60)
    assert result.returncode == 128 + signal.SIGXCPU


@pytest.mark.posix("kill with a signal")
def test_an_ignored_signal_stays_ignored():
    with subprocess.Popen(["nohup", *COMMAND, *APPLY], bufsize=0, **PIPES) as process:
        for _ in range(2):
            process.stdin.write(LINE.encode())
            assert process.stdout.readline() == SEGMENTED.encode()
            process.send_signal(signal.SIGHUP)
    assert process.returncode == 0


@pytest.mark.posix("kill with a signal")
@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "XCPU", "USR1", "USR2", "ALRM"])
def test_a_signal_in_mid_write(old_output, name):
    number = signal.Signals[f"SIG{name}"]
    with start_writing(old_output) as process:
        process.send_signal(number)
        assert process.wait(30) == 128 + number
        assert process.stderr.read() == b""


def test_a_kill_in_mid_write():
    with start_writing(write("out", "old\n")) as process:
        process.kill()
    assert read("out") == "old\n"


@pytest.mark.posix("kill with a signal")
def test_ctrl_c_in_the_middle_of_learning(old_output):
    rng = random.Random(0)
    write("text", " ".join(f"{rng.getrandbits(64):x}" for _ in range(20_000)))
    options = ["-v", "-s", "9999999", "--min-frequency", "1", "-i", "text", "-o", old_output]
    with subprocess.Popen([*COMMAND, "learn", *options], **PIPES) as process:
        assert process.stderr.readline().startswith(b"pair 0")
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130


@pytest.mark.posix("kill with a signal")
def test_a_signal_during_an_endless_glossary_pattern(old_output):
    pattern = r"(?:\w|[a-z]|\S|.)*[0-9]"
    options = ["--glossaries", pattern, "-i", write("in", "a" * 24), "-o", old_output]
    with subprocess.Popen([*COMMAND, *APPLY, *options]) as process:
        try:
            wait_until(lambda: len(os.listdir("results")) == 2)
            time.sleep(0.3)
            process.terminate()
            assert process.wait(30) == 143
        finally:
            process.kill()


@pytest.mark.posix("replacing of a file that is open")
def test_an_ordinary_file_is_replaced_even_if_it_is_standard_output_too():
    write("out", "old\n")
    subprocess.run("echo low | bpe apply -c codes -o out >> out", shell=True, check=True)
    assert read("out") == "low\n"


@pytest.mark.posix("/dev")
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


@pytest.mark.parametrize(
    "blocking", [True, pytest.param(False, marks=pytest.mark.posix("O_NONBLOCK"))]
)
def test_as_a_coprocess(blocking):
    unblock = None if blocking else lambda: os.set_blocking(0, False)
    with subprocess.Popen([*COMMAND, *APPLY], bufsize=0, preexec_fn=unblock, **PIPES) as process:
        for request in (b"lower\nlo", b"wer\n", b"lower\n"):
            process.stdin.write(request)
            assert read_soon(process) == b"low@@ er\n"
        process.stdin.write(b"\xff\n")  # an error ends it, though its input is still open
        assert process.wait(30) == 1


@pytest.mark.posix("symlinks without privileges")
def test_a_symlink_and_the_mode_are_kept(bpe):
    os.chmod(write("real", "old"), 0o640)
    os.symlink("real", "link")
    bpe(*APPLY, "-o", "link", stdin=LINE)
    assert os.path.islink("link") and read("real") == SEGMENTED
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o640


@pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_and_group_are_kept(bpe):
    os.chown(write("out", "old"), 1234, 5678)
    bpe(*APPLY, "-o", "out", stdin=LINE)
    assert (os.stat("out").st_uid, os.stat("out").st_gid, read("out")) == (1234, 5678, SEGMENTED)


@pytest.mark.posix("symlinks without privileges")
def test_a_dangling_symlink_gets_its_file(bpe):
    os.mkdir("folder")
    os.symlink("../real", "folder/link")
    bpe(*APPLY, "-o", "folder/link", stdin=LINE)
    assert read("real") == SEGMENTED


@pytest.mark.posix("symlinks without privileges")
@pytest.mark.parametrize(
    "path", ["nodir/../in", "nodir/../new", "link", "new/.", "new/", "in/../in"]
)
def test_an_output_path_means_what_it_does_to_the_system(bpe, path):
    os.symlink("nodir/../in", "link")
    assert f"{path}: No" in bpe(*APPLY, "-i", write("in", LINE), "-o", path, status=1).err
    assert read("in") == LINE and sorted(os.listdir()) == ["codes", "in", "link"]


@pytest.mark.parametrize("shrinking", ["first", "second"])
def test_an_input_that_shrinks(shrinking):
    options = ["--num-workers", "1", "-i", write("first", LINE * MANY * 3), write("second", LINE)]
    with subprocess.Popen([*COMMAND, *APPLY, *options], **PIPES) as process:
        process.stdout.readline()  # it now waits for room in the pipe
        os.truncate(shrinking, 4)
        assert f"{shrinking}: it shrank" in process.communicate()[1].decode()
    assert process.returncode == 1


@pytest.mark.posix("cgroups")
@pytest.mark.parametrize(
    "membership, files, quotas",
    [
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/a/b:c", {"a/cpu.max": "300 100", "a/b:c/cpu.max": "max 100"}, [3]),
        ("0::/a/b", {"a/b/cpu.max": "50 100", "other/cpu.max": "700 100"}, [1]),
        (
            "2:cpu,cpuacct:/a/b",
            {"cpu/a/cpu.cfs_quota_us": "4", "cpu/a/cpu.cfs_period_us": "1"},
            [4],
        ),
        ("2:cpu:/docker/x", {"cpu/cpu.cfs_quota_us": "5", "cpu/cpu.cfs_period_us": "1"}, [5]),
        ("2:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1"}, []),
    ],
)
def test_cpu_quotas(membership, files, quotas):
    for name, content in files.items():
        Path("mount", name).parent.mkdir(parents=True, exist_ok=True)
        write(f"mount/{name}", content + "\n")
    assert list(cpu_quotas(write("membership", membership + "\n"), "mount")) == quotas


@pytest.mark.posix("FIFOs")
def test_a_fifo_as_output(bpe):
    os.mkfifo("fifo")
    received = []
    reader = threading.Thread(target=lambda: received.append(read("fifo")), daemon=True)
    reader.start()
    bpe(*APPLY, "-o", "fifo", stdin=LINE)
    reader.join()
    assert received == [SEGMENTED]


@pytest.mark.posix("/dev")
def test_dev_stdout_keeps_its_place_in_a_redirected_file():
    write("in", LINE)
    script = "{ echo a; bpe apply -c codes -i in -o /dev/stdout; echo z; } > out"
    subprocess.run(script, shell=True, check=True)
    assert read("out") == f"a\n{SEGMENTED}z\n"


@pytest.mark.parametrize(
    "arguments", ["-i in -o in", "-i in -o link", "-o in < in", "-i in >> in", "-i in -o codes"]
)
def test_an_output_that_is_an_input_is_refused(arguments):
    (os.link if WINDOWS else os.symlink)(write("in", LINE), "link")
    before = read("codes")
    result = subprocess.run(f"bpe apply -c codes {arguments}", shell=True, capture_output=True)
    assert result.returncode == 2 and b"is also an input" in result.stderr
    assert (read("in"), read("codes")) == (LINE, before)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-i", "-", "missing"], f"missing: {absent('missing')}"),
        (["-i", "-", "."], ".: Is a directory"),
        (["-o", "nowhere/out"], f"nowhere/out: {absent('nowhere')}"),
        (["-o", "."], ".: Is a directory"),
    ],
)
def test_files_are_checked_before_any_input_is_read(arguments, message):
    with subprocess.Popen([*COMMAND, "learn", *arguments], **PIPES) as process:
        assert process.wait(30) == 1
        assert message in process.stderr.read().decode()


@pytest.mark.posix("pseudo-terminals")
def test_progress_bars_appear_on_a_terminal():
    import pty
    import termios

    terminal, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 80))
    command = [*COMMAND, "learn", "-s", "5", "-i", write("in", sample("en"))]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=device, check=True)
    shown = os.read(terminal, 1 << 16)
    os.close(terminal)
    os.close(device)
    assert re.search(rb"reading: +\d+%", shown) and b"merging" in shown  # a file's size is known
    assert result.stdout.count(b"\n") == 6
