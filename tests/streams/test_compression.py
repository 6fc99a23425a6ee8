"""Compressed inputs and outputs: every byte is read, or is an error."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import time
from compression import zstd
from pathlib import Path

import pytest
from support import COMMAND, TOY_CODES, WINDOWS, peak_kilobytes, read, sample, write

from bpe_cli import BPE, BpeError, read_vocabulary

APPLY = ["apply", "-c", "codes"]
LINE, SEGMENTED = b"low lower\n", "low low@@ er\n"
LIBRARIES = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}


@pytest.fixture(params=LIBRARIES)
def suffix(request):
    return request.param


@pytest.fixture
def compress(suffix):
    return LIBRARIES[suffix].compress


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_both_ways(bpe, suffix, compress, case):
    source, target = Path(f"in.{case(suffix)}"), Path(f"out.{case(suffix)}")
    source.write_bytes(compress("\ufeff".encode() + LINE * 200_000))
    bpe(*APPLY, "-i", source, "-o", target)
    assert LIBRARIES[suffix].decompress(target.read_bytes()).decode() == SEGMENTED * 200_000
    assert target.stat().st_size < 100_000


def test_an_empty_text(bpe, suffix):
    bpe(*APPLY, "-o", f"out.{suffix}")
    assert bpe(*APPLY, "-i", f"out.{suffix}").out == ""


def test_gzip_without_isal(bpe, monkeypatch):
    write("isal.py", "raise ImportError")
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), prepend=os.pathsep)
    bpe(*APPLY, "-o", "out.gz", stdin=gzip.compress(LINE))
    assert gzip.decompress(Path("out.gz").read_bytes()).decode() == SEGMENTED


def test_zst_has_a_checksum(bpe):
    bpe(*APPLY, "-o", "out.zst", stdin=LINE)
    assert Path("out.zst").read_bytes()[4] & 0b100


@pytest.mark.parametrize(
    "arguments",
    [
        "< in",
        "-i in",
        "-i misnamed.gz",
        pytest.param("-i <(cat in)", marks=pytest.mark.posix("/dev")),
    ],
)
def test_the_content_tells(compress, arguments):
    Path("in").write_bytes(compress(LINE))
    os.link("in", "misnamed.gz")
    script = f"bpe apply -c codes {arguments}"
    shell = None if WINDOWS else "bash"
    assert subprocess.check_output(script, shell=True, executable=shell).decode() == SEGMENTED


def test_a_signature_that_arrives_in_pieces(compress):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    data = compress(LINE)
    with subprocess.Popen([*COMMAND, *APPLY], **pipes) as process:
        for position in range(16):
            process.stdin.write(data[position : position + 1])
            time.sleep(0.02 if position else 0.3)
        assert process.communicate(data[16:])[0].decode() == SEGMENTED


def test_files_in_python(suffix, compress):
    Path(name := f"codes.{suffix}").write_bytes(compress(TOY_CODES.encode()))
    with open(name, "rb") as compressed, LIBRARIES[suffix].open(name) as decompressed:
        assert BPE(compressed).segment("lower") == BPE(decompressed).segment("lower") == "low@@ er"


def test_several_streams(bpe, compress):
    streams = compress(LINE[:5]) + compress(b"") + compress(LINE[5:]) + compress(LINE) * 5000
    assert bpe(*APPLY, stdin=streams).out == SEGMENTED * 5001


@pytest.mark.parametrize("padding", [4, 1 << 20])
def test_padding_in_xz(bpe, padding):
    assert bpe(*APPLY, stdin=(lzma.compress(LINE) + bytes(padding)) * 2).out == SEGMENTED * 2


def test_skippable_frames_in_zst(bpe):
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0four"
    assert bpe(*APPLY, stdin=(skippable + zstd.compress(LINE)) * 2).out == SEGMENTED * 2


@pytest.mark.parametrize("kept", [0, 0.5, 0.9999])
def test_a_truncated_file(bpe, suffix, compress, kept):
    data = compress(sample("en").encode() * 100)
    Path(name := f"in.{suffix}").write_bytes(data[: int(len(data) * kept)])
    error = bpe(*APPLY, "-i", name, "-o", write("out", "old"), status=1).err
    assert f"{name}: cannot decompress" in error and read("out") == "old"


@pytest.mark.parametrize("garbage", [b"x", b"low lower\n" * 9, b"\0\0\0\0x"])
def test_trailing_garbage(bpe, compress, garbage):
    assert "cannot decompress" in bpe(*APPLY, stdin=compress(LINE) + garbage, status=1).err


def test_a_later_stream_that_is_cut_or_damaged_anywhere(bpe, suffix, compress):
    bpe("vocab", "-o", f"second.{suffix}", stdin="b")
    first, second = compress(b"a 1\n"), Path(f"second.{suffix}").read_bytes()
    for position, byte in enumerate(second):
        with pytest.raises(BpeError, match="cannot decompress"):
            read_vocabulary(io.BytesIO(first + second[: max(position, 1)]))
        damaged = second[:position] + bytes([byte ^ 0x55]) + second[position + 1 :]
        try:
            assert read_vocabulary(io.BytesIO(first + damaged)) == {"a", "b"}  # as in a time stamp
        except BpeError as error:
            assert "cannot decompress" in str(error)


@pytest.mark.posix("resource limits")
@pytest.mark.memory
@pytest.mark.usual_allocator
def test_memory_does_not_grow_with_the_ratio(compress):
    Path("in").write_bytes(compress((b"a" * 1023 + b"\n") * 2048) * 100)
    assert peak_kilobytes("bpe vocab -i in -o out --num-workers 1") < 150_000
    assert read("out").endswith("a 204800\n")
