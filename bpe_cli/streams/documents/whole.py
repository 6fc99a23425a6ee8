"""Reading a whole input as one document, in parts, so that its size does not matter.

The workers take each part for a document of its own, so a part may end only where that changes
nothing. Models differ in where that is: GPT-2 keeps a space with the next word, SentencePiece puts
one before each document, and a model can bring any pattern. So this module only proposes cuts at
whitespace, and the job's own work on the text around a cut decides.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from bpe_cli.errors import TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.utf8 import INVALID
from bpe_cli.kernels.scan.lines import END, LONGEST_LINE, count_lines, drop_boms
from bpe_cli.streams.blocks import BLOCK_BYTES, Block, Layout, fill_to, next_block
from bpe_cli.streams.inputs import Input, ReadInto

# What a job makes of a short document, such as its ids. Two results can be added and compared.
Probe = Callable[[bytes], Any]

CONTEXT_BYTES = 1024  # what a probe sees on each side of a cut
GAPS_TRIED = 8  # of each kind, in each further block of text

_GAPS = [rb"(?<=\S) (?=\S)", rb"(?<=\S)(\r?\n){1,2}(?=\S)"]


def read_whole(source: Input, used: list[Block], probe: Probe) -> Iterator[Block]:
    """The parts depend only on the text, and not on how it arrives."""
    with source.open() as read_into:
        line, is_first = 1, True
        rest: bytes | None = b""
        while rest is not None:
            block = next_block(used, source.name, line, Layout.WHOLE)
            text = block.text
            text.load(rest)
            with block.locating_errors():
                rest = _read_part(text, read_into, probe)
                if is_first:
                    drop_boms(text, on_every_line=False)
                if (fault := text.find(END, 0, text.size)) >= 0:
                    raise TextError(INVALID, fault)
            line += count_lines(text, text.size)
            with text.view(text.size, text.size + 1) as view:
                view[:] = END
            text.size += 1
            block.lines, block.starts_record, block.ends_record = 1, is_first, rest is None
            is_first = False
            yield block


def _read_part(text: Buffer, read_into: ReadInto, probe: Probe) -> bytes | None:
    """Leave a part in `text`. Returns what was read of the next, or None at the input's end."""
    start = BLOCK_BYTES - 32 * CONTEXT_BYTES
    for size in range(BLOCK_BYTES, LONGEST_LINE + BLOCK_BYTES + 1, BLOCK_BYTES):
        if not fill_to(text, size, read_into):
            return None
        with text.view(start, text.size) as view:
            searched = bytes(view)
        for end, resume in _cuts(searched):
            if _changes_nothing(searched, end, resume, probe):
                text.size = start + end
                return searched[resume:]
        start = text.size - 2 * CONTEXT_BYTES
    raise TextError(
        f"the text goes on for over {LONGEST_LINE >> 20} MiB with no space or line end "
        "at which this model can cut it"
    )


def _cuts(text: bytes) -> Iterator[tuple[int, int]]:
    """Where one part could end and the next begin: before a gap, after it, or without a space."""
    for pattern in _GAPS:
        gaps = re.compile(pattern).finditer(text, CONTEXT_BYTES, len(text) - CONTEXT_BYTES)
        for gap in itertools.islice(gaps, GAPS_TRIED):
            yield gap.start(), gap.start()
            yield gap.span() if gap[0] == b" " else (gap.end(), gap.end())


def _changes_nothing(text: bytes, end: int, resume: int, probe: Probe) -> bool:
    # The context may start or stop within a character. The workers report any other fault.
    before = text[end - CONTEXT_BYTES : end].decode(errors="ignore").encode()
    after = text[resume : resume + CONTEXT_BYTES].decode(errors="ignore").encode()
    try:
        return bool(probe(before) + probe(after) == probe(before + text[end:resume] + after))
    except TextError:
        return False
