"""Where text comes from: a path, standard input, or a Python file or list of lines."""

import contextlib
import errno
import io
import itertools
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Protocol, cast

from bpe_cli.errors import BpeError
from bpe_cli.streams.files import STANDARD_STREAM, blaming, compression_of, through_compression
from bpe_cli.system import prepare_descriptor

# Fills some of the view and returns how much, waiting only if nothing is ready. 0 is the end.
ReadInto = Callable[[memoryview], int]

Source = str | os.PathLike[str] | IO[str] | IO[bytes] | Iterable[str]


class Input(Protocol):
    name: str
    size: int | None  # in bytes of text, if that is known
    status: os.stat_result | None  # of the file behind it, if there is one

    def open(self) -> contextlib.AbstractContextManager[ReadInto]: ...


class PathInput:
    """Checked when it is made, and opened only when its turn comes."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.is_stdin = path == STANDARD_STREAM
        self.name = "standard input" if self.is_stdin else path
        self.compression = compression_of(path)
        with blaming(self.name):
            status = os.stat(0 if self.is_stdin else path)
            if stat.S_ISDIR(status.st_mode):
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            if not self.is_stdin and not os.access(path, os.R_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        self.status: os.stat_result | None = status
        is_file = stat.S_ISREG(status.st_mode)
        if is_file and self.compression and status.st_size == 0:
            raise BpeError(f"{path}: cannot decompress it: the file has zero bytes")
        self.size = status.st_size if is_file and not self.compression else None
        # What reading this input uses up, so that no other input may share it.
        self.drains: set[object] = {STANDARD_STREAM} if self.is_stdin else set()
        if stat.S_ISFIFO(status.st_mode):
            self.drains.add((status.st_dev, status.st_ino))

    @contextlib.contextmanager
    def open(self) -> Iterator[ReadInto]:
        target = 0 if self.is_stdin else self.path
        with blaming(self.name), io.FileIO(target, closefd=not self.is_stdin) as file:
            prepare_descriptor(file.fileno())
            if self.compression is None:
                yield cast(ReadInto, file.readinto)
                return
            with through_compression(io.BufferedReader(file), "rb", self.compression) as text:
                yield lambda view: self._decompress(cast(io.BufferedIOBase, text), view)

    def _decompress(self, text: io.BufferedIOBase, view: memoryview) -> int:
        try:
            return text.readinto(view)
        except Exception as error:  # each library has classes of its own
            raise BpeError(f"{self.name}: cannot decompress it: {error}") from error


class ObjectInput:
    """An open file, text or binary, or lines with or without their line ends."""

    def __init__(self, source: IO[str] | IO[bytes] | Iterable[str]) -> None:
        self.source = source
        self.name = str(getattr(source, "name", "the input"))
        self.size: int | None = None
        self.status: os.stat_result | None = None
        with contextlib.suppress(AttributeError, OSError):
            self.status = os.stat(cast(IO[str], source).fileno())

    @contextlib.contextmanager
    def open(self) -> Iterator[ReadInto]:
        chunks = self._chunks()
        waiting = io.BytesIO()

        def read_into(view: memoryview) -> int:
            nonlocal waiting
            if count := waiting.readinto(view):
                return count
            waiting = io.BytesIO(next(chunks, b""))
            return waiting.readinto(view)

        yield read_into

    def _chunks(self) -> Iterator[bytes]:
        if hasattr(self.source, "read"):
            while chunk := self.source.read(1 << 19):
                yield chunk.encode() if isinstance(chunk, str) else chunk
        else:
            remaining = iter(self.source)
            while lines := [line.removesuffix("\n") for line in itertools.islice(remaining, 4096)]:
                yield "\n".join([*lines, ""]).encode()


def input_from(source: Source) -> Input:
    if isinstance(source, str | os.PathLike):
        return PathInput(os.fspath(source))
    return ObjectInput(source)
