"""The target of scripts/checks/fuzz: a file is refused with its line, or is a lossless model.

The first byte chooses how much of a valid file comes before the rest, since no fuzzer would guess
the fixed entries.
"""

import io
import re
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bpe_cli"]):
    from bpe_cli import BpeError, Tokenizer, learn
    from bpe_cli.formats.codes import codes_file, read_codes
    from bpe_cli.streams.inputs import ObjectInput

TEXT = "low lower, löw <2de>low 日本 日本 ▁ 12"


def check(data):
    kept = STARTS[data[0] % len(STARTS)] if data else b""
    try:
        codes = read_codes(ObjectInput(io.BytesIO(kept + data[1:])))
    except BpeError as error:
        # Only a file that is no text at all, or has lost its header, is refused as a whole.
        assert not kept or re.search(", line |UTF-|archive", str(error)), error
        return
    if codes.inventory is not None:
        tokenizer = Tokenizer(io.BytesIO(codes_file(codes)))
        text = " ".join([TEXT, *(unit.lstrip("▁") or "x" for unit in codes.units()[355:])])
        for dropout in (0, 0.5):
            ids = tokenizer.encode(text, dropout=dropout, seed=1)
            assert min(ids) > 3
            assert tokenizer.decode(ids) == text


work = Path(sys.argv.pop(1))
learn([[TEXT]], work / "codes", scheme="raw", min_frequency=1, glossary_file=[["<2de>"]])
lines = (work / "codes").read_bytes().splitlines(keepends=True)
CUTS = [0, 1, 259, 355, 357, len(lines)]
STARTS = [b"".join(lines[:cut]) for cut in CUTS]
(work / "seeds").mkdir()
for choice, cut in enumerate(CUTS):
    (work / "seeds" / str(choice)).write_bytes(bytes([choice]) + b"".join(lines[cut : cut + 40]))
atheris.Setup([*sys.argv, str(work / "seeds")], check)
atheris.Fuzz()
