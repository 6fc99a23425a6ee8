"""One thread's cutters and a writer: words in, written units out."""

from collections.abc import Sequence

import cython
from cython import cast, cclass, final, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import Batch
from cython.cimports.bpe_cli.kernels.base.machine import fallible, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.encode.dropout import DropoutRng
from cython.cimports.bpe_cli.kernels.rewrite.writers import Writer
from cython.cimports.bpe_cli.kernels.split.spans import Cutter, Spans


@final
@cclass
class Link:
    """Unlike a Python list, a linked one can be walked without the GIL."""

    def __init__(self, cutter: Cutter, following: "Link | None") -> None:
        self.cutter = cutter
        self.following = following


@final
@cclass
class Chain:
    first: Link | None
    rng: DropoutRng | None

    def __init__(
        self, cutters: Sequence[Cutter], writer: Writer, rng: DropoutRng | None = None
    ) -> None:
        """`rng` is the encoder's, if that does dropout."""
        self.rng = rng
        self.first = linked(cutters)
        self.writer = writer
        self.units = Spans()
        self.written = Buffer()
        self.bound_memory = Buffer()

    def run(self, batch: pointer[Batch]) -> fallible:
        """Cut the batch's misses into `units`.

        Unit i is then in `written` from `bounds[i]` up to the space before `bounds[i + 1]`.
        """
        self.units.take_misses(batch)
        cut_through(self.first, self.units)
        self.bounds = cast(pointer[u32], self.bound_memory.reserve(4 * (self.units.count + 1)))
        self.writer.write(self.units, self.written, self.bounds + 1)


def linked(cutters: Sequence[Cutter]) -> Link | None:
    first = None
    for cutter in reversed(cutters):
        first = Link(cutter, first)
    return first


def cut_through(link: Link | None, spans: Spans) -> fallible:
    if link is not None:
        link.cutter.cut(spans)
        cut_through(link.following, spans)


def miss_all(batch: pointer[Batch]) -> cython.void:
    """Have every word of the batch cut."""
    for i in range(batch.count):
        batch.misses[i] = i
    batch.miss_count = batch.count
