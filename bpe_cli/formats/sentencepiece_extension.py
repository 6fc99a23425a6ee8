"""Appending pieces to a SentencePiece model."""

import math
import struct
from collections.abc import Iterator

from bpe_cli.errors import BpeError
from bpe_cli.formats import sentencepiece_schema as schema
from bpe_cli.formats.extension import Additions

SMALLEST_STEP = 2**-23  # of a 32-bit float, as a share of its size
LEAST_SCORE = -3e38  # 32 bits hold little more


def extended_sentencepiece(content: bytes, additions: Additions) -> bytes:
    """Each new piece scores below all before it, so its merge comes after theirs."""
    proto = schema.parse_proto(content)
    scores = _scores_below(min(piece.score for piece in proto.pieces))
    for unit in additions.units:
        proto.pieces.add(piece=unit, score=next(scores))
    for token in additions.specials:
        proto.pieces.add(piece=token, score=0, type=schema.CONTROL)
    proto.trainer_spec.vocab_size = len(proto.pieces)
    data: bytes = proto.SerializeToString()
    return data


def _scores_below(score: float) -> Iterator[float]:
    """Count down by 1, or by what 32 bits can tell apart: below Mistral's -1e9, that is 128."""
    while score > LEAST_SCORE:
        score -= max(1, math.ceil(abs(score) * SMALLEST_STEP))
        (score,) = struct.unpack("f", struct.pack("f", score))
        yield score
    raise BpeError("the SentencePiece model has a score so low that no new piece can follow it")
