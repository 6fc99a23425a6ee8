"""What is taken for text, and what is not."""

import contextlib
import io
import os
import subprocess
import tarfile

import pytest
from support import COMMAND, read_soon, sample, write

from bpe_cli import BpeError, read_vocabulary
from bpe_cli.streams.blocks import read_blocks
from bpe_cli.streams.inputs import ObjectInput

APPLY = ["apply", "-c", "codes"]
TEXTS = {
    "letter": "a\n",
    "word": "lower",
    "english": sample("en"),
    "german": sample("de"),
    "russian": sample("ru"),
    "russian word": "привет\n",
    "chinese": "一个上午，他说：“这是中文。”\n" * 500,
    "japanese": "こんにちは\n",
    "chinese in ascii bytes": "你好\n你好\n",
    "hindi": "दो शब्द\n",
    "punjabi": "ਸਤ ਸ੍ਰੀ ਅਕਾਲ\n" * 9,
    "with a control": "low\x1a lower\r\n" * 9,
}


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"])
def test_wide_encodings_are_refused(bpe, encoding, tmp_path):
    error = bpe(*APPLY, stdin=sample("ru").encode(encoding), status=1).err
    assert error == f"bpe: error: standard input: not UTF-8: it looks like {encoding}\n"
    for text in TEXTS.values():
        (tmp_path / "in").write_bytes(text.encode(encoding))
        with pytest.raises(BpeError, match=f"looks like {encoding}"):
            read_vocabulary("in")


@pytest.mark.parametrize("layout", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_a_tar_archive_is_refused(bpe, layout, compression):
    with tarfile.open("corpus", f"w:{compression}", format=layout) as archive:
        archive.add(write("текст", sample("ru")))
    result = bpe(*APPLY, "-i", "corpus", status=1)
    assert "corpus: not text" in result.err and "tar archive" in result.err and not result.out


@pytest.mark.parametrize(
    "text",
    [
        "\0",
        "a\0b",
        "a\0b\n",
        "ab\0\n",
        "a\0b\0c\n",
        "on\0 two thre\0\n",
        "я\0 \0 \0\n",
        "ab\0\n" * 2 + "ab\n" * 9,
        "\x1b[1mbold\x1b[0m\n",
        "BZh",
        "BZh9 is text\n",
        "BZh91AY&SY starts a bz2 file\n",
    ],
)
def test_odd_text_is_still_text(bpe, text):
    assert bpe("decode", stdin=text).out == text


@pytest.mark.parametrize("line", [b"\n", b"B\n", b"(\n", b"\0\n", b"BZh\n", b"BZh91AY&SY\n"])
def test_a_short_first_line_is_answered_at_once(line):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*COMMAND, "decode"], **pipes) as process:
        process.stdin.write(line)
        assert read_soon(process) == line


class Trickle(io.RawIOBase):
    """A file that gives at most so many bytes at a time, as a slow pipe does."""

    def __init__(self, content, most):
        self.content, self.most = io.BytesIO(content), most

    def read(self, size):
        return self.content.read(min(size, self.most))


@pytest.mark.parametrize("most", [1, 2, 3, 7, 100, 5000])
@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"low\n" * 9 + bytes(40) + b"\n", "runs of NUL"),
        (b"low\n" * 1024 + bytes(40) + b"\n", None),
        ("\nlow lower\nlow lower\n".encode("UTF-16LE"), "UTF-16LE"),
        ("a\nb\n".encode("UTF-16BE") + b"plain text\n" * 99, None),
    ],
    ids=["early NULs", "late NULs", "UTF-16", "only its start is like UTF-16"],
)
def test_the_verdict_does_not_depend_on_how_the_bytes_arrive(content, fault, most):
    with pytest.raises(BpeError, match=fault) if fault else contextlib.nullcontext():
        blocks = read_blocks([ObjectInput(Trickle(content, most))])
        assert b"".join(block.text.read() for block in blocks) == content


@pytest.mark.posix("pseudo-terminals")
def test_one_ctrl_d_ends_a_terminal():
    import pty

    terminal, device = pty.openpty()
    os.write(terminal, b"\x04")
    assert subprocess.check_output([*COMMAND, *APPLY], stdin=device, timeout=30) == b""
    os.close(terminal)
    os.close(device)
