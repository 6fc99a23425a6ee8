"""Constants and files for the tests."""

import os
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "data"
COMMAND = [sys.executable, "-m", "bpe_cli"]
HEADER = "#version: 0.2\n"
TOY_CODES = HEADER + "l o\nlo w</w>\nlo w\ne r</w>\n"
SUBWORD_NMT = [sys.executable, "-c", "from subword_nmt.subword_nmt import main; main()"]
WINDOWS = sys.platform == "win32"
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
ROUNDS = float(os.environ.get("BPE_ROUNDS", 1))  # multiplies the examples of the property tests


def write(path, text):
    Path(path).write_bytes(text.encode())
    return path


def read(path):
    return Path(path).read_bytes().decode()


def read_soon(process):
    """What a process with unbuffered pipes writes next. It is killed if that takes too long."""
    timer = threading.Timer(30, process.kill)
    timer.start()
    try:
        return process.stdout.read(99)
    finally:
        timer.cancel()


def sample(language):
    return read(DATA / f"sample.{language}")


def subword_nmt(*arguments, stdin=""):
    command = [*SUBWORD_NMT, *map(str, arguments)]
    result = subprocess.run(command, input=stdin.encode(), capture_output=True, check=True)
    return result.stdout.decode()


def codes_text(merges, scheme="chars"):
    header = {"chars": HEADER, "paper": "#version: 0.1\n", "gpt2": "#version: 0.2 gpt2\n"}[scheme]
    return header + "".join(f"{left} {right}\n" for left, right in merges)


def merges_in(codes):
    lines = codes.split("\n")[codes.startswith("#version:") : -1]
    return [tuple(line.split(" ")) for line in lines]


def peak_kilobytes(script):
    """Of a shell script. Through a small process, since a child's peak counts its parent's."""
    report = "import resource, subprocess, sys; subprocess.run(sys.argv[1], shell=True, check=True)"
    report += "; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", report, script]))
