"""The UTF-8 validator, against Python's."""

import itertools

import pytest

from bpe_cli.errors import TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.utf8 import decode_text

# The first and last of each range of bytes that UTF-8 treats alike.
EDGES = bytes.fromhex("0a 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ec ed ee ef f0 f1 f3 f4 f5 ff")


def line_of_fault(data, stale):
    text = Buffer(data + stale)
    text.size = len(data)
    try:
        decode_text(text)
    except TextError as error:
        return data.count(b"\n", 0, error.offset)
    return None


def line_by_python(data):
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start)
    return None


@pytest.mark.parametrize("before", [0, 13, 15, 16])
@pytest.mark.parametrize("after, stale", [(b"", b"\x80\x80\x80"), (b"", b"\xff"), (b"y" * 20, b"")])
def test_any_sequence_at_the_edge_of_a_vector(before, after, stale):
    """What lies in the buffer after the text must neither mend it nor spoil it."""
    tails = [b"", b"\x80", b"\xbf\x80", b"\x80\x80\x80", b"\x80a", b"a"]
    for first, second, tail in itertools.product(EDGES, [b"", *zip(EDGES)], tails):
        data = b"x" * before + bytes([first, *second]) + tail + after
        assert line_of_fault(data, stale) == line_by_python(data), data
