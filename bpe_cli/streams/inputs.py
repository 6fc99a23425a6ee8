"""Where text comes from: a path, standard input, or a Python file or list of lines."""

import contextlib
import errno
import io
import itertools
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Protocol, cast

from bpe_cli.errors import BpeError, quoted
from bpe_cli.streams.compression import SIGNATURE_BYTES, compression_by_content, compression_by_name
from bpe_cli.streams.content import PARQUET_SIGNATURE, naming_damage, text_reader
from bpe_cli.streams.files import STANDARD_STREAM, blaming, open_raw
from bpe_cli.streams.files import ReadInto as ReadInto
from bpe_cli.system import prepare_descriptor

Source = str | os.PathLike[str] | IO[str] | IO[bytes] | Iterable[str]


class Input(Protocol):
    name: str
    size: int | None  # in bytes of text, if that is known
    status: os.stat_result | None  # of the file behind it, if there is one

    def open(self, may_be_binary: bytes = b"") -> contextlib.AbstractContextManager[ReadInto]: ...


class PathInput:
    """Checked when it is made, and read only when its turn comes."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.is_stdin = path == STANDARD_STREAM
        self.name = "standard input" if self.is_stdin else path
        with blaming(self.name):
            status = os.stat(0 if self.is_stdin else path)
            if stat.S_ISDIR(status.st_mode):
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            if not self.is_stdin and not os.access(path, os.R_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        self.status: os.stat_result | None = status
        is_file = stat.S_ISREG(status.st_mode)
        head = self._head() if is_file else b""
        self.is_parquet = head.startswith(PARQUET_SIGNATURE)
        is_packed = self.is_parquet or compression_by_content(head) or compression_by_name(path)
        self.size = status.st_size if is_file and not is_packed else None
        # What reading this input uses up, so that no other input may share it.
        self.drains: set[object] = {STANDARD_STREAM} if self.is_stdin else set()
        if stat.S_ISFIFO(status.st_mode):
            self.drains.add((status.st_dev, status.st_ino))

    @contextlib.contextmanager
    def open(self, may_be_binary: bytes = b"") -> Iterator[ReadInto]:
        with self._open_source() as source:
            yield text_reader(source, self.name, compression_by_name(self.path), may_be_binary)

    @contextlib.contextmanager
    def open_bytes(self) -> Iterator[ReadInto]:
        """Any bytes can start such a file, so only its name says whether it is compressed."""
        with self._open_source() as source:
            compression = compression_by_name(self.path)
            yield naming_damage(compression.reader(source), self.name) if compression else source

    @contextlib.contextmanager
    def open_file(self) -> Iterator[io.FileIO]:
        with blaming(self.name), open_raw(0 if self.is_stdin else self.path, "rb") as file:
            yield file

    @contextlib.contextmanager
    def _open_source(self) -> Iterator[ReadInto]:
        with self.open_file() as file:
            prepare_descriptor(file.fileno())
            source = cast(ReadInto, file.readinto)
            yield _refusing_to_shrink(source, file.fileno(), self.status, self.name)

    def _head(self) -> bytes:
        with self.open_file() as file:
            if not file.seekable():
                return b""
            head = file.read(SIGNATURE_BYTES)
            file.seek(-len(head), os.SEEK_CUR)  # standard input keeps its place
        return head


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
    def open(self, may_be_binary: bytes = b"") -> Iterator[ReadInto]:
        chunks = self._chunks()
        waiting = io.BytesIO()

        def read_into(view: memoryview) -> int:
            nonlocal waiting
            if count := waiting.readinto(view):
                return count
            waiting = io.BytesIO(next(chunks, b""))
            return waiting.readinto(view)

        source: ReadInto = read_into
        if self.status is not None:
            descriptor = cast(IO[str], self.source).fileno()
            source = _refusing_to_shrink(source, descriptor, self.status, self.name)
        yield text_reader(source, self.name, None, may_be_binary)

    def _chunks(self) -> Iterator[bytes]:
        if hasattr(self.source, "read"):
            while chunk := self.source.read(1 << 19):
                yield chunk.encode() if isinstance(chunk, str) else chunk
        else:
            remaining = iter(self.source)
            while lines := [line.removesuffix("\n") for line in itertools.islice(remaining, 4096)]:
                yield "\n".join([*lines, ""]).encode()


def _refusing_to_shrink(
    source: ReadInto, descriptor: int, checked: os.stat_result | None, name: str
) -> ReadInto:
    """To a reader, a file that someone truncates would just seem to end."""
    opened = os.fstat(descriptor)
    if not stat.S_ISREG(opened.st_mode):
        return source
    size = (checked if checked and os.path.samestat(checked, opened) else opened).st_size

    def read_into(view: memoryview) -> int:
        nonlocal size
        count = source(view)
        earlier, size = size, os.fstat(descriptor).st_size
        if size < earlier:
            raise BpeError(f"{name}: it shrank from {earlier} to {size} bytes while it was read")
        return count

    return read_into


def input_from(source: Source) -> Input:
    if isinstance(source, str | os.PathLike):
        return PathInput(os.fspath(source))
    if isinstance(source, Mapping):  # such as a Counter, whose keys alone would pass for lines
        return ObjectInput(itertools.starmap(_count_line, source.items()))
    return ObjectInput(source)


def _count_line(word: str, count: int) -> str:
    if not word or " " in word or "\n" in word or "\r" in word:
        raise BpeError(f"{quoted(word)} has a count, but is not one word")
    return f"{word} {count}"


def as_sources(given: Source | Iterable[Source]) -> list[Source]:
    """Where several files are expected, one path or open file may stand alone."""
    if isinstance(given, str | os.PathLike | Mapping) or hasattr(given, "read"):
        return [cast(Source, given)]
    return list(given)
