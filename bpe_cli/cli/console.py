"""Standard error: messages, and progress bars if it is a terminal."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence

import click
lazy from tqdm import tqdm

from bpe_cli.errors import printable
from bpe_cli.reporter import Reporter, describe_merges


def say(message: str) -> None:
    """Write a line in UTF-8, whatever the locale. A message that fails is no reason to stop."""
    with contextlib.suppress(OSError):
        click.echo(message.encode(errors="backslashreplace"), err=True)


class Console(Reporter):
    def __init__(self, verbose: bool = False, bars: bool = True) -> None:
        self._bars = bars
        self._verbose = verbose
        self._warned: set[str] = set()
        self._say: Callable[[str], object] = say

    @contextlib.contextmanager
    def progress(
        self, action: str, total: int | None, unit: str
    ) -> Iterator[Callable[[int], object]]:
        if not (self._bars and os.isatty(2)):
            yield lambda amount: None
            return
        with tqdm(desc=action, total=total, unit=unit, unit_scale=True, leave=False) as bar:
            self._say = lambda message: bar.write(message, file=sys.stderr)
            try:
                yield bar.update
            finally:
                self._say = say

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._say(f"bpe: warning: {printable(message)}")

    def note(self, message: str) -> None:
        self._say(f"bpe: {printable(message)}")

    def merged(self, first_rank: int, merges: Sequence[tuple[bytes, int]]) -> None:
        if self._verbose and merges:
            self._say("\n".join(describe_merges(first_rank, merges)))
