"""One thread's own cache of short words, which sifts a batch before the shared cache sees it.

A slot holds a word with the gap before it, and the output of both, in half a cache line. Each word
can be in only one slot, so a lookup is one memory access and no branch. A word takes its slot from
any other, but only once the shared cache holds it, which keeps out those that occur once.

The hits' outputs are joined at once, and the segmenter then splices in those of the other words:

    text     the cat ate archaeopteryxes for tea
    others   the         archaeopteryxes
    hits     | cat ate| for tea
"""

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import Batch
from cython.cimports.bpe_cli.kernels.base.machine import MIX, isize, load64, prefetch, u8, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.rewrite.layouts import (
    LONGEST_SHORT_WORD,
    SHORT_SLOT_BITS,
    USUAL_HIT_BYTES,
    ShortKey,
    ShortSlot,
)
from cython.cimports.libc.string import memcpy

# A key is 16 bytes: the text, zeros, and last its length. A longer text gets the length 16, which
# no slot has, and an empty slot has the length 0. These are masks and lengths, by that length.
HEAD_MASKS = declare(cython.ulonglong[17], [2 ** (8 * min(n, 8)) - 1 for n in range(17)])
TAIL_MASKS = declare(cython.ulonglong[17], [2 ** (8 * min(n, 15)) - 1 >> 64 for n in range(17)])
LENGTHS = declare(cython.ulonglong[17], [n << 56 for n in range(17)])


@final
@cclass
class ShortWords:
    others: Batch
    hits: pointer[u8]
    places: pointer[u32]
    gap_starts: pointer[u32]
    hits_before: pointer[u32]
    outputs: pointer[pointer[u8]]
    output_lengths: pointer[u32]

    def __init__(self) -> None:
        self.memory = Buffer()
        size: isize = cython.sizeof(ShortSlot) << SHORT_SLOT_BITS
        self.slots = cast(pointer[ShortSlot], self.memory.reserve(size))

    def sift(self, batch: pointer[Batch], copied: isize) -> pointer[Batch]:
        """Return the other words. The first is one of them, and its gap starts at `copied`."""
        keys = declare(ShortKey[64])
        text, slots, hits = batch.text, self.slots, cast(pointer[u8], self.hits)
        others: isize = 1
        size: u32 = 0
        for first in range(1, batch.count, 64):  # in groups, whose cache misses overlap
            ends: pointer[u32] = batch.ends + first
            count: isize = min(64, batch.count - first)
            for i in range(count):
                keys[i] = _key(text + ends[i - 1], ends[i] - ends[i - 1], slots)
                prefetch(keys[i].slot)
            for i in range(count):
                slot = keys[i].slot
                differs: u32 = (slot.head ^ keys[i].head) | (slot.tail ^ keys[i].tail) != 0
                memcpy(hits + size, slot, LONGEST_SHORT_WORD + 1)
                self.places[others], self.hits_before[others] = first + i, size
                others += differs
                size += slot.length & (differs - 1)
        self.hits_before[others] = size
        self.places[0] = 0
        for other in range(others):
            place: isize = self.places[other]
            self.gap_starts[other] = batch.ends[place - 1] if other else copied
            self.others.starts[other] = batch.starts[place]
            self.others.ends[other] = batch.ends[place]
        self.others.text, self.others.count = text, others
        return address(self.others)

    def splice(self, other: isize, output: pointer[u8], end: pointer[u8]) -> pointer[u8]:
        """Append the hits that follow a word's `output`, which is NULL if it is not to be kept."""
        self.outputs[other] = output
        self.output_lengths[other] = end - output if output != NULL else LONGEST_SHORT_WORD + 1
        hits = cast(pointer[u8], self.hits) + self.hits_before[other]
        length: isize = self.hits_before[other + 1] - self.hits_before[other]
        memcpy(end, hits, USUAL_HIT_BYTES)
        if length > USUAL_HIT_BYTES:
            memcpy(end, hits, length)
        return end + length

    def remember(self) -> cython.void:
        """Keep the short words that were spliced. The first word's gap may start a block."""
        others, chosen = address(self.others), self.places  # which are not needed any more
        count: isize = 0
        for i in range(1, others.count):
            longest: u32 = max(others.ends[i] - self.gap_starts[i], self.output_lengths[i])
            chosen[count] = i
            count += (others.entries[i] != NULL) & (longest <= LONGEST_SHORT_WORD)
        for i in chosen[:count]:
            start = self.gap_starts[i]
            key = _key(others.text + start, others.ends[i] - start, self.slots)
            memcpy(key.slot, self.outputs[i], LONGEST_SHORT_WORD + 1)
            key.slot.length = self.output_lengths[i]
            key.slot.head, key.slot.tail = key.head, key.tail


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _key(text: pointer[u8], length: u32, slots: pointer[ShortSlot]) -> ShortKey:
    """Words that collide only go on to the shared cache, so this hash needs no secret."""
    length = min(length, cast(u32, LONGEST_SHORT_WORD + 1))
    head: u64 = load64(text) & HEAD_MASKS[length]
    tail: u64 = load64(text + 8) & TAIL_MASKS[length] | LENGTHS[length]
    slot = slots + ((head + tail) * MIX >> 64 - SHORT_SLOT_BITS)
    return ShortKey(head=head, tail=tail, slot=slot)
