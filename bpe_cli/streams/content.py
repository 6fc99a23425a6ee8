"""Telling from an input's first bytes what it holds: text, compressed text, or something else."""

import codecs
import io
import re

from bpe_cli.errors import BpeError
from bpe_cli.streams.compression import Compression, compression_by_content
from bpe_cli.streams.files import ReadInto

PARQUET_SIGNATURE = b"PAR1\x15"  # with the first byte of a page's header

_HEAD_BYTES = 1 << 16  # enough for a small input to stay one block
_SAMPLE_BYTES = 4096
_NUL_RUN = 32
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x20)])  # without the whitespace
_WIDE_ENCODINGS = ["UTF-32LE", "UTF-32BE", "UTF-16LE", "UTF-16BE"]


def text_reader(
    source: ReadInto, name: str, promised: Compression | None = None, may_be_binary: bytes = b""
) -> ReadInto:
    """Read a source's text. What its name has `promised` counts if the content does not tell.

    A source that starts as the pattern `may_be_binary` does need not be text.
    """
    head, source = _peek(source)
    if compression := compression_by_content(head) or promised:
        if not head:
            raise BpeError(f"{name}: cannot decompress it: the file has zero bytes")
        head, source = _peek(naming_damage(compression.reader(source), name))
    if may_be_binary:
        head, source = _peek(source, whole_sample=True)
        if re.match(may_be_binary, head):
            return source
    if fault := _fault_in(head[:_SAMPLE_BYTES]):  # `_peek` has then waited for all of the sample
        raise BpeError(f"{name}: {fault}")
    return source if len(head) >= _SAMPLE_BYTES else _judging_later(source, name)


def _judging_later(source: ReadInto, name: str) -> ReadInto:
    """It judges the first 4 KiB when all are there, or the input ends, however they arrive.

    Lines that come sooner are passed on meanwhile, since their writer may wait for an answer.
    """
    sample: bytes | None = b""

    def read_into(view: memoryview) -> int:
        nonlocal sample
        count = source(view)
        if sample is not None:
            sample += view[: min(count, _SAMPLE_BYTES - len(sample))]
            if len(sample) == _SAMPLE_BYTES or not count:
                if fault := _fault_in(sample):
                    raise BpeError(f"{name}: {fault}")
                sample = None
        return count

    return read_into


def _fault_in(sample: bytes) -> str | None:
    if sample.startswith(PARQUET_SIGNATURE):
        return "not text: it is Parquet, which needs --field, and neither a pipe nor compression"
    if bytes(_NUL_RUN) in sample:
        return "not text: it has long runs of NUL bytes, as a tar archive does"
    encoding = _wide_encoding(sample)
    return encoding and f"not UTF-8: it looks like {encoding}"


def _peek(source: ReadInto, whole_sample: bool = False) -> tuple[bytes, ReadInto]:
    """The first bytes, and a source that still has them. In text, it waits for just one line."""
    buffer = bytearray(_HEAD_BYTES)
    head, ended = b"", False
    while not ended and len(head) < _SAMPLE_BYTES:
        if b"\n" in head and not (whole_sample or _fault_in(head)):
            break
        count = source(memoryview(buffer)[len(head) :])
        head, ended = bytes(buffer[: len(head) + count]), not count
    unread = io.BytesIO(head)
    # A terminal reports its end only once.
    return head, lambda view: unread.readinto(view) or (0 if ended else source(view))


def naming_damage(decompress: ReadInto, name: str) -> ReadInto:
    def read_into(view: memoryview) -> int:
        try:
            return decompress(view)
        except BpeError, MemoryError:
            raise
        except Exception as error:  # each library has classes of its own
            raise BpeError(f"{name}: cannot decompress it: {error}") from error

    return read_into


def _wide_encoding(sample: bytes) -> str | None:
    """The encoding in which the sample's control bytes are parts of ordinary characters, if any.

    Almost any bytes decode as UTF-16, so the controls must also be too regular to be strays: in
    most spaces or line ends, or in one half of nearly every character. Less will do if it
    cannot be UTF-8.
    """
    controls = _count_controls(sample)
    if not controls:
        return None
    try:
        if not codecs.getincrementaldecoder("utf-8")().decode(sample).isascii():
            return None  # which does not happen by chance
        is_utf8 = True
    except UnicodeDecodeError:
        is_utf8 = False
    readings = {
        encoding: codecs.getincrementaldecoder(encoding)("replace").decode(sample)
        for encoding in _WIDE_ENCODINGS
    }
    encoding = max(readings, key=lambda name: _likeness_to_text(readings[name]))
    text = readings[encoding]
    if not any(map(str.isalnum, text)) or 4 * _count_faults(text) >= controls:
        return None
    gaps = [(text.count(gap), sample.count(gap.encode())) for gap in " \n"]
    in_most_gaps = sum(wide for wide, total in gaps if wide > 0.75 * total) > 1
    in_one_half = max(_count_controls(sample[half::2]) for half in (0, 1))
    in_most_characters = in_one_half > max(1, 0.4 * len(sample))
    in_any_gap = any(wide for wide, _ in gaps)
    return encoding if in_most_gaps or in_most_characters or (in_any_gap and not is_utf8) else None


def _likeness_to_text(text: str) -> tuple[int, int]:
    return text.count(" ") + text.count("\n") - _count_faults(text), -len(text.encode())


def _count_faults(text: str) -> int:
    return _count_controls(text.encode()) + text.count("\ufffd")


def _count_controls(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROLS))
