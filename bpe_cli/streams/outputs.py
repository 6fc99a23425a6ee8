"""Where results go. A file appears whole or not at all, and an old one survives any failure."""

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from bpe_cli.errors import UsageError
from bpe_cli.streams.files import STANDARD_STREAM, blaming, compression_of, through_compression
from bpe_cli.streams.inputs import Input
from bpe_cli.system import inherited_descriptor, prepare_descriptor


class Output:
    """A regular file is written beside its target and renamed. Anything else, directly."""

    def __init__(self, path: str) -> None:
        if not path:
            raise UsageError("the name of an output is empty")
        self.name = "standard output" if path == STANDARD_STREAM else path
        self._descriptor = 1 if path == STANDARD_STREAM else inherited_descriptor(path)
        self._path = path
        self._target = os.path.realpath(path)  # through symlinks, which stay as they are
        self._temporary: str | None = None
        self._file: io.FileIO | None = None
        self._stream: BinaryIO | None = None
        self.status: os.stat_result | None = None
        with blaming(self.name), contextlib.suppress(FileNotFoundError):
            self.status = os.stat(path if self._descriptor is None else self._descriptor)

    def is_same_file(self, other: "Output | Input") -> bool:
        if self.status is None or other.status is None:
            return isinstance(other, Output) and self._target == other._target
        return stat.S_ISREG(self.status.st_mode) and os.path.samestat(self.status, other.status)

    def write(self, data: bytes | memoryview) -> None:
        with blaming(self.name):
            stream = self._open_stream()
            stream.write(data)
            if self._temporary is None:  # someone may be waiting for these lines
                stream.flush()

    def create(self) -> None:
        """Fail now if the output cannot be written."""
        with blaming(self.name):
            if self._descriptor is not None:
                self._file = io.FileIO(self._descriptor, "w", closefd=False)
            elif self._path.endswith(os.sep) or (self.status and stat.S_ISDIR(self.status.st_mode)):
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            elif self.status and not os.access(self._path, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            elif self.status is None or stat.S_ISREG(self.status.st_mode):
                folder = os.path.dirname(self._target)
                self._temporary = os.path.join(folder, f".bpe-{os.urandom(6).hex()}.tmp")
                self._file = io.FileIO(self._temporary, "x")
                if self.status:
                    os.chmod(self._temporary, stat.S_IMODE(self.status.st_mode))

    def _open_stream(self) -> BinaryIO:
        if self._stream is None:
            # A FIFO is opened this late because that waits for its reader.
            self._file = self._file or io.FileIO(self._path, "w")
            prepare_descriptor(self._file.fileno())
            self._stream = self._buffered = io.BufferedWriter(self._file)
            if compression := compression_of(self._path):
                self._stream = through_compression(self._buffered, "wb", compression)
        return self._stream

    def finish(self) -> None:
        with blaming(self.name):
            self._open_stream().close()
            self._buffered.close()

    def put_in_place(self) -> None:
        if self._temporary is not None:
            with blaming(self.name):
                os.replace(self._temporary, self._target)
            self._temporary = None

    def discard(self) -> None:
        """Close under the compressor's feet, so that it cannot make half a stream look whole."""
        with contextlib.suppress(OSError):
            if self._file is not None:
                self._file.close()
        with contextlib.suppress(OSError):
            if self._temporary is not None:
                os.unlink(self._temporary)


@contextlib.contextmanager
def open_outputs(paths: Sequence[str], inputs: Sequence[Input]) -> Iterator[list[Output]]:
    """None of the outputs is put in place until all of them are written."""
    outputs = [Output(path) for path in paths]
    for position, output in enumerate(outputs):
        if any(map(output.is_same_file, inputs)):
            raise UsageError(f"{output.name} is also an input; write to another file")
        if any(map(output.is_same_file, outputs[:position])):
            raise UsageError(f"{output.name} is named as two of the outputs")
    try:
        for output in outputs:
            output.create()
        yield outputs
        for output in outputs:
            output.finish()
        for output in outputs:
            output.put_in_place()
    finally:
        for output in outputs:
            output.discard()
