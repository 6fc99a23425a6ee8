"""The compressed formats. Their libraries are slow to import, so each is imported on use."""

import io
import os
import re
from collections.abc import Callable
from typing import Any, Protocol
lazy import bz2
lazy import lzma
lazy from compression import zstd

from bpe_cli.streams.files import ReadInto

SIGNATURE_BYTES = 15  # the longest
_CHUNK_BYTES = 1 << 17


class Compressor(Protocol):
    def compress(self, data: bytes | memoryview, /) -> bytes: ...
    def flush(self) -> bytes: ...


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class Compression(Protocol):
    suffix: str
    signature: bytes  # a pattern for the first bytes, which no text has

    def compressor(self) -> Compressor: ...

    def reader(self, source: ReadInto) -> ReadInto:
        """Every byte of the source is read, or is an error."""


class _Gzip:
    """ISA-L is several times as fast as zlib, but is not built for every processor."""

    suffix = ".gz"
    signature = rb"\x1f\x8b"

    def compressor(self) -> Compressor:
        try:
            from isal.isal_zlib import compressobj
        except ImportError:
            from zlib import compressobj  # type: ignore[assignment]
        return compressobj(level=1, wbits=31)  # 31 asks for gzip's header

    def reader(self, source: ReadInto) -> ReadInto:
        try:
            from isal.igzip import GzipFile
        except ImportError:
            from gzip import GzipFile  # type: ignore[assignment]
        file = io.BufferedReader(_RawFile(source))
        return GzipFile(fileobj=file, mode="rb").readinto  # type: ignore[no-untyped-call]


class _Bzip2:
    suffix = ".bz2"
    # The magic numbers are printable, so this goes on past the checksum, to a byte that is not.
    signature = rb"BZh[1-9](1AY&SY....[\x00-\x06]|\x17rE8P\x90)"

    def compressor(self) -> Compressor:
        return bz2.BZ2Compressor()

    def reader(self, source: ReadInto) -> ReadInto:
        return _Streams(source, bz2.BZ2Decompressor).read_into


class _Xz:
    suffix = ".xz"
    signature = rb"\xfd7zXZ\x00"

    def compressor(self) -> Compressor:
        return lzma.LZMACompressor()

    def reader(self, source: ReadInto) -> ReadInto:
        return _Streams(source, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ), b"\0").read_into


class _Zstandard:
    suffix = ".zst"
    signature = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"  # pzstd starts with a skippable frame

    def compressor(self) -> Compressor:
        options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
        compressor: Compressor = zstd.ZstdCompressor(options=options)
        return compressor

    def reader(self, source: ReadInto) -> ReadInto:
        window = zstd.DecompressionParameter.window_log_max
        options: dict[int, int] = {window: window.bounds()[1]}  # for what `zstd --long` writes
        return _Streams(source, lambda: zstd.ZstdDecompressor(options=options)).read_into


_COMPRESSIONS: list[Compression] = [_Gzip(), _Bzip2(), _Xz(), _Zstandard()]


def compression_by_name(path: str) -> Compression | None:
    suffix = os.path.splitext(path)[1].lower()
    return next((kind for kind in _COMPRESSIONS if kind.suffix == suffix), None)


def compression_by_content(head: bytes) -> Compression | None:
    if head[:SIGNATURE_BYTES].decode(errors="surrogateescape").isprintable():
        return None  # which spares most runs the compiling of the patterns
    return next((kind for kind in _COMPRESSIONS if re.match(kind.signature, head, re.DOTALL)), None)


class _RawFile(io.RawIOBase):
    def __init__(self, source: ReadInto) -> None:
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._source(memoryview(buffer))


class _Streams:
    """One stream after another. Python's own readers take a damaged later stream for the end."""

    def __init__(
        self, source: ReadInto, new_stream: Callable[[], _Decompressor], padding: bytes = b""
    ) -> None:
        self._source = source
        self._new_stream = new_stream
        self._padding = padding
        self._stream = new_stream()
        self._chunk = memoryview(bytearray(_CHUNK_BYTES))

    def read_into(self, view: memoryview) -> int:
        filled = 0
        while filled < len(view) and (text := self._decompress(len(view) - filled)):
            view[filled : filled + len(text)] = text
            filled += len(text)
        return filled

    def _decompress(self, most: int) -> bytes:
        while True:
            data = b""
            if self._stream.eof:
                if not (data := self._start_of_next_stream()):
                    return b""
                self._stream = self._new_stream()
            elif self._stream.needs_input and not (data := self._read()):
                raise EOFError("it ends in the middle of a stream")
            if text := self._stream.decompress(data, most):
                return text

    def _start_of_next_stream(self) -> bytes:
        data = self._stream.unused_data.lstrip(self._padding)
        while not data and (chunk := self._read()):
            data = chunk.lstrip(self._padding)
        return data

    def _read(self) -> bytes:
        return bytes(self._chunk[: self._source(self._chunk)])
