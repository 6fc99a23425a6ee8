"""Where results go. A file appears whole or not at all, and an old one survives any failure."""

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
lazy import shutil

from bpe_cli.errors import UsageError
from bpe_cli.streams.compression import Compressor, compression_by_name
from bpe_cli.streams.files import STANDARD_OUTPUT, STANDARD_STREAM, blaming, open_raw
from bpe_cli.streams.inputs import Input
from bpe_cli.streams.signals import cleaning_up, signals_postponed
from bpe_cli.system import copy_permissions, inherited_descriptor, prepare_descriptor


class Output:
    """A regular file is written beside its target and renamed. Anything else, directly."""

    def __init__(self, path: str) -> None:
        if not path:
            raise UsageError("the name of an output is empty")
        self.name = STANDARD_OUTPUT if path == STANDARD_STREAM else path
        self._descriptor = 1 if path == STANDARD_STREAM else inherited_descriptor(path)
        self._path = path
        self._temporary: str | None = None
        self._file: io.FileIO | None = None
        self._stream: io.BufferedWriter | None = None
        self._compressor: Compressor | None = None
        self.status: os.stat_result | None = None
        with blaming(self.name):
            with contextlib.suppress(FileNotFoundError):
                self.status = os.stat(path if self._descriptor is None else self._descriptor)
            # Through symlinks, which stay as they are.
            self._target = os.path.realpath(path) if self.status else _place_of_new_file(path)

    def is_same_file(self, other: Output | Input) -> bool:
        if self.status is None or other.status is None:
            place = os.path.normcase(self._target)
            return isinstance(other, Output) and place == os.path.normcase(other._target)
        return stat.S_ISREG(self.status.st_mode) and os.path.samestat(self.status, other.status)

    def is_terminal(self) -> bool:
        """Call this after `create`."""
        is_device = self.status is not None and stat.S_ISCHR(self.status.st_mode)
        with blaming(self.name):
            return is_device and self._open_stream().isatty()

    def write(self, data: bytes | memoryview) -> None:
        with blaming(self.name):
            stream = self._open_stream()
            stream.write(self._compressor.compress(data) if self._compressor else data)
            if self._temporary is None:  # someone may be waiting for these lines
                stream.flush()

    def create(self) -> None:
        """Fail now if the output cannot be written."""
        with blaming(self.name):
            if self._descriptor is not None:
                self._file = open_raw(self._descriptor, "wb")
            elif self.status and stat.S_ISDIR(self.status.st_mode):
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            elif self.status and not os.access(self._path, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            elif self.status is None or stat.S_ISREG(self.status.st_mode):
                self._temporary = _hidden_beside(self._target)
                self._file = io.FileIO(self._temporary, "x")
                if self.status:
                    copy_permissions(self.status, self._temporary)

    def _open_stream(self) -> io.BufferedWriter:
        if self._stream is None:
            # A FIFO is opened this late because that waits for its reader.
            self._file = self._file or open_raw(self._path, "wb")
            prepare_descriptor(self._file.fileno())
            self._stream = io.BufferedWriter(self._file)
            if compression := compression_by_name(self._path):
                self._compressor = compression.compressor()
        return self._stream

    def finish(self) -> None:
        with blaming(self.name), self._open_stream() as stream:
            if self._compressor:
                stream.write(self._compressor.flush())

    def discard(self) -> None:
        """Nothing more is written, so half a compressed stream cannot come to look whole."""
        with contextlib.suppress(OSError):
            if self._file is not None:
                self._file.close()
        with contextlib.suppress(OSError):
            if self._temporary is not None:
                os.unlink(self._temporary)

    @staticmethod
    def put_in_place(outputs: Sequence[Output]) -> None:
        """All of them or none. The old files go first, so that none is ever beside a new one."""
        new = [(output, output._temporary) for output in outputs if output._temporary]
        is_atomic = len(new) == 1
        old = [
            (output, _hidden_beside(output._target))
            for output, _ in new
            if not is_atomic and os.path.isfile(output._target)
        ]
        renames = [(output.name, output._target, aside) for output, aside in old]
        renames += [(output.name, temporary, output._target) for output, temporary in new]
        with signals_postponed():
            _rename_all_or_none(renames)
            for _, aside in old:
                with contextlib.suppress(OSError):
                    os.unlink(aside)


def _hidden_beside(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".bpe-{os.urandom(6).hex()}.tmp")


def _rename_all_or_none(renames: Sequence[tuple[str, str, str]]) -> None:
    """Each is a name for messages, a source and a destination."""
    for done, (name, source, destination) in enumerate(renames):
        try:
            with blaming(name):
                os.replace(source, destination)
        except OSError:
            for _, back, renamed in reversed(renames[:done]):
                with contextlib.suppress(OSError):
                    os.replace(renamed, back)
            raise


def _place_of_new_file(path: str) -> str:
    """Where the system would create it. `realpath` alone takes `missing/../name` for `name`."""
    while os.path.islink(path):
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    os.stat(os.path.dirname(path) or os.curdir)
    return os.path.realpath(path)


@contextlib.contextmanager
def open_outputs(paths: Sequence[str], inputs: Sequence[Input]) -> Iterator[list[Output]]:
    """None of the outputs is put in place until all of them are written."""
    outputs = [Output(path) for path in paths]
    for position, output in enumerate(outputs):
        if any(map(output.is_same_file, inputs)):
            raise UsageError(f"{output.name} is also an input; write to another file")
        if any(map(output.is_same_file, outputs[:position])):
            raise UsageError(f"{output.name} is named as two of the outputs")
    with contextlib.ExitStack() as stack:
        for output in outputs:
            stack.enter_context(cleaning_up(output.discard))
            output.create()
        yield outputs
        for output in outputs:
            output.finish()
        Output.put_in_place(outputs)


def write_folder(path: str, contents: Mapping[str, bytes], inputs: Sequence[Input]) -> None:
    """A new folder appears whole. In an old one, these files are replaced and the others stay."""
    if not path:
        raise UsageError("the name of an output is empty")
    if os.path.exists(path):
        if not os.path.isdir(path):  # Windows would say that a file in it is missing
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path)
        with open_outputs([os.path.join(path, name) for name in contents], inputs) as outputs:
            for output, data in zip(outputs, contents.values(), strict=True):
                output.write(data)
        return
    with blaming(path):
        target = _place_of_new_file(path.rstrip(os.sep + (os.altsep or "")))
        hidden = _hidden_beside(target)
        with cleaning_up(lambda: shutil.rmtree(hidden, ignore_errors=True)):
            os.mkdir(hidden)
            write_folder(hidden, contents, inputs)
            os.rename(hidden, target)
