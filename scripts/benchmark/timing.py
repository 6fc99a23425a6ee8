"""Timing whole processes, in turns, so that a noisy machine treats them alike."""

import hashlib
import os
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Program:
    """A shell command that writes the file `out` in the working folder.

    If it also writes the file `seconds`, that is taken for its time.
    """

    name: str
    command: str
    slow: bool = False  # takes tens of seconds, so it runs once, and only with --slow
    start: str = ""  # the same command for one line in place of the file `text`
    checked: bool = True  # whether to keep the digests of its outputs
    seconds: list[float] = field(default_factory=list)
    start_seconds: list[float] = field(default_factory=list)
    megabytes: float = 0
    digests: set[str] = field(default_factory=set)

    @property
    def median(self):
        return statistics.median(self.seconds)

    @property
    def further_gigabyte(self):
        """The seconds that one more would take."""
        return (self.median - self.on_one_line().median) * 1e9 / os.path.getsize("text")

    def on_one_line(self):
        return Program(f"{self.name}, one line", self.start, seconds=self.start_seconds)

    def can_start(self):
        try:
            self.on_one_line().run()
        except SystemExit:
            return False
        return True

    def run(self):
        if self.start and len(self.start_seconds) <= len(self.seconds):
            self.on_one_line().run()
        for name in ("out", "seconds"):
            Path(name).unlink(missing_ok=True)
        with open("errors", "w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(self.command, shell=True, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            self.seconds.append(time.perf_counter() - start)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{self.command} failed:\n{Path('errors').read_text()}")
        if Path("seconds").exists():
            self.seconds[-1] = float(Path("seconds").read_text())
        self.megabytes = max(self.megabytes, usage.ru_maxrss / 1024)  # Linux counts in KiB
        if self.checked:
            self.digests.add(digest("out"))


def digest(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def run_in_turns(programs, runs, with_slow=False):
    for turn in range(runs):
        for program in programs:
            if not program.slow or (with_slow and turn == 0):
                program.run()
