"""Segmenting running text.

Text has far fewer distinct words than words, so a word's output is cached in a WordTable and only
the misses are cut. All threads read one cache without locking. A thread adds its misses only if no
other is doing so: skipping them is harmless, and nobody ever waits. In a long text, each thread
first sifts out the short words that it knows itself, and only the others go this way.
"""

import re
from typing import Any

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import (
    ADDED_TOKEN,
    DROPPED,
    END_OF_DOCUMENT,
    ENDS_WORD,
    LF,
    OUTPUTS_AHEAD,
    SPACE,
    UNKNOWN,
    Batch,
)
from cython.cimports.bpe_cli.kernels.base.machine import (
    copy_short,
    fallible,
    isize,
    load_acquire,
    prefetch,
    store_release,
    u8,
    u32,
    u64,
    unlikely,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.table import WordTable
from cython.cimports.bpe_cli.kernels.base.utf8 import check_utf8
from cython.cimports.bpe_cli.kernels.rewrite.chain import Chain, miss_all
from cython.cimports.bpe_cli.kernels.rewrite.layouts import USUAL_HIT_BYTES
from cython.cimports.bpe_cli.kernels.rewrite.short_words import ShortWords
from cython.cimports.bpe_cli.kernels.scan.scanner import Scanner
from cython.cimports.cpython.pythread import (
    NOWAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8String
from cython.cimports.libc.string import memcpy, memset

from bpe_cli.errors import TextError, same_record

# Longer words seldom recur.
LONGEST_CACHED_WORD = declare(cython.const[isize], 64)
LONGEST_CACHED_OUTPUT = declare(cython.const[isize], 256)
ARENA_BYTES_PER_WORD = declare(cython.const[isize], 56)
WARM_UP_BATCHES = declare(cython.const[isize], 16)
FIRST_SLOTS_FOR = declare(cython.const[isize], 1 << 17)  # words, which makes one huge page
SMALL_JOB_BYTES = 1 << 20  # A thread that gets no more than this would not repay its ShortWords.


@final
@cclass
class Cache:
    """The outputs of words seen so far. When it is full, an empty table takes its place.

    A table's slots start few, and grow, since lookups are quicker the less memory they range over.
    An entry's value has the output's length in its low half, and dropout's draws in its high half.
    """

    table: WordTable
    turn: u64

    def __init__(self, first_words: isize, most_words: isize) -> None:
        """The first table holds `first_words`, and each later one `most_words`."""
        self.lock = PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError
        self.most_words = most_words
        self._renew(first_words)

    def __dealloc__(self) -> None:
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    def _renew(self, words: isize) -> fallible:
        self.words = words
        self.table = WordTable(min(words, FIRST_SLOTS_FOR), words * ARENA_BYTES_PER_WORD)

    def current_table(self) -> WordTable:
        """A thread keeps this for a whole block, so an old table lives until all have moved on."""
        # Without a GIL, another thread could free the table before this one has its reference.
        with cython.critical_section(self):
            if _try_lock(self):
                try:
                    _make_room(self)
                finally:
                    _unlock(self)
            return self.table


@cfunc
@nogil
@exceptval(check=False)
def _try_lock(cache: Cache) -> cython.bint:
    """ThreadSanitizer cannot see inside Python's locks, so `turn` shows it the order they give."""
    if not PyThread_acquire_lock(cache.lock, NOWAIT_LOCK):
        return False
    load_acquire(address(cache.turn))
    return True


@cfunc
@nogil
@exceptval(check=False)
def _unlock(cache: Cache) -> cython.void:
    store_release(address(cache.turn), 0)
    PyThread_release_lock(cache.lock)


@cfunc
def _make_room(cache: Cache) -> fallible:
    held: isize = cache.table.count
    slots_for: isize = cast(isize, 1) << (cache.table.slot_bits - 1)
    if slots_for < cache.words and 4 * held > 3 * slots_for:
        cache.table = cache.table.with_room_for(slots_for + 1 - held)
    elif not cache.table.has_room(1, LONGEST_CACHED_WORD + LONGEST_CACHED_OUTPUT):
        cache._renew(cache.most_words)


@cclass
class Segmenter:
    """For one thread."""

    batch: Batch
    unknowns: isize
    dropped_bytes: isize
    futile_batches: isize
    bytes_seen: isize
    short_words: ShortWords | None

    def __init__(
        self,
        scanner: Scanner,
        chain: Chain,
        normalizing: Any = None,
        has_added_tokens: bool = False,
    ) -> None:
        """`normalizing` rewrites a block before it is scanned, and may mark added tokens in it."""
        self.scanner = scanner
        self.chain = chain
        self.normalizing = normalizing
        self.has_added_tokens = has_added_tokens
        self.miss_bounds = Buffer()
        self.is_counted = Buffer()
        self.line = Buffer()
        self.segmented_line = Buffer()

    def segment_block(self, block: Buffer, target: Buffer, cache: Cache | None) -> None:
        """Replace `target` with a line of units for each record."""
        dropped_before = self.dropped_bytes
        self.run(block, target, cache, False)
        if self.scanner.record_end != LF:
            text = target.data
            with nogil:
                for i in range(target.size):
                    text[i] = LF if text[i] == END_OF_DOCUMENT else text[i]
        if self.dropped_bytes > dropped_before:  # a word that had nothing else leaves its space
            target.load(re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", target.read()))

    def segment_text(self, text: object, cache: Cache | None) -> str:
        """Do the same for a short string of lines."""
        self.line.load(PyUnicode_AsUTF8String(text))  # as `text: str`, no subclass would pass
        self.run(self.line, self.segmented_line, cache, True)
        return self.segmented_line.data[: self.segmented_line.size].decode()

    def run(
        self, block: Buffer, target: Buffer, cache: Cache | None, is_short: cython.bint
    ) -> fallible:
        """Segment a block. A short one keeps the GIL, which would cost more to release."""
        table: WordTable | None = None if cache is None else cache.current_table()
        if self.short_words is None and not is_short and self.chain.rng is None:
            self.bytes_seen += block.size
            if self.bytes_seen > SMALL_JOB_BYTES:
                self.short_words = ShortWords()
        text: Buffer = block if self.normalizing is None else self.normalizing.rewrite(block)
        try:
            if is_short:
                self.segment(text, target, cache, table)
            else:
                with nogil:
                    self.segment(text, target, cache, table)
        except TextError as error:
            if text is not block:
                end = self.scanner.record_end
                error.offset = same_record(error.offset, text.read(), block.read(), end)
            raise

    def segment(
        self, block: Buffer, target: Buffer, cache: Cache | None, table: WordTable | None
    ) -> fallible:
        batch = address(self.batch)
        scanned: isize = 0
        copied: isize = 0
        target.size = 0
        while scanned < block.size:
            scanned = self.scanner.scan(block.data, scanned, block.size, batch)
            if batch.count == 0:
                continue
            words = batch if self.short_words is None else self.short_words.sift(batch, copied)
            self._find_outputs(words, table)
            most: isize = scanned - copied + batch.count * LONGEST_CACHED_OUTPUT + USUAL_HIT_BYTES
            target.reserve(target.size + most + self.chain.written.size)
            self.assemble(words, copied, target)
            copied = batch.ends[batch.count - 1]
            if self.short_words is not None:
                self.short_words.remember()
            if cache is None or table is None or words.miss_count == 0:
                continue
            # Phrases without spaces seldom recur. A sample of them will show if that changes.
            if batch.count - words.miss_count < batch.count // 16:
                self.futile_batches += 1
                if self.futile_batches > WARM_UP_BATCHES and self.futile_batches % 8:
                    continue
            if _try_lock(cache):
                self._remember(words, table)
                _unlock(cache)
        self.finish(block, copied, target)

    def _find_outputs(self, batch: pointer[Batch], table: WordTable | None) -> fallible:
        if table is None:
            miss_all(batch)
            memset(batch.entries, 0, batch.count * cython.sizeof(batch.entries[0]))
        else:
            table.find_all(batch)
            if self.chain.rng is not None:
                self.chain.rng.miss_skipping_words(batch)
        if batch.miss_count:
            self._segment_misses(batch)

    def finish(self, block: Buffer, copied: isize, target: Buffer) -> fallible:
        """Append the gap after the last word."""
        target.append(block.data + copied, block.size - copied)

    def _segment_misses(self, batch: pointer[Batch]) -> fallible:
        for miss in range(batch.miss_count):
            start: isize = batch.starts[batch.misses[miss]]
            if not (self.has_added_tokens and batch.text[start] == ADDED_TOKEN):
                check_utf8(batch.text, start, batch.ends[batch.misses[miss]])
        self.chain.run(batch)
        units, unit_bounds = self.chain.units.items, self.chain.bounds
        bounds = cast(pointer[u32], self.miss_bounds.reserve(4 * (batch.miss_count + 1)))
        finished: isize = 0
        any_flags: u32 = 0
        for unit in range(self.chain.units.count):
            bounds[finished + 1] = unit_bounds[unit + 1]
            finished += units[unit].flags & ENDS_WORD
            any_flags |= units[unit].flags
        memset(self.is_counted.reserve(batch.miss_count), 0, batch.miss_count)
        if any_flags & (UNKNOWN | DROPPED):
            self._count_losses()

    def _count_losses(self) -> fallible:
        """A word with an unknown unit or a dropped byte is never cached, so each one counts."""
        miss: isize = 0
        is_counted: pointer[u8] = self.is_counted.data
        for unit in range(self.chain.units.count):
            flags: u32 = self.chain.units.items[unit].flags
            self.unknowns += flags & UNKNOWN != 0
            self.dropped_bytes += flags & DROPPED != 0
            is_counted[miss] |= flags & (UNKNOWN | DROPPED)
            miss += flags & ENDS_WORD

    def assemble(self, batch: pointer[Batch], copied: isize, target: Buffer) -> cython.void:
        """Append each word's output, and the gap before it. The first gap starts at `copied`."""
        text, written = batch.text, self.chain.written.data
        bounds = cast(pointer[u32], self.miss_bounds.data)
        position = target.data + target.size
        for i in range(batch.count):
            prefetch(cast(pointer[u8], batch.entries[i + OUTPUTS_AHEAD]) + 16)
            prefetch(cast(pointer[u8], batch.entries[i + OUTPUTS_AHEAD]) + 60)
            start = position
            if self.short_words is not None:
                copied = self.short_words.gap_starts[i]
            gap: isize = batch.starts[i] - copied
            if unlikely(gap > 1 or copied == 0):
                position += _write_gap(text, copied, gap, position)
            else:  # one separator, or a space between two chunks
                position[0] = SPACE ^ (text[copied] ^ SPACE) & -gap
                position += 1
            copied = batch.ends[i]

            entry = batch.entries[i]
            if entry != NULL:
                output: pointer[u8] = entry.text + entry.length
                length: isize = cast(u32, entry.value)
            else:
                output, length = written + bounds[0], max(bounds[1] - bounds[0], 1) - 1
                bounds += 1
            copy_short(position, output, length)
            position += length
            if self.short_words is not None:
                position = self.short_words.splice(i, start, position)
        target.size = position - target.data

    def _remember(self, batch: pointer[Batch], table: WordTable) -> cython.void:
        bounds = cast(pointer[u32], self.miss_bounds.data)
        table.prefetch_misses(batch)
        for miss in range(batch.miss_count):
            i = batch.misses[miss]
            length: isize = batch.ends[i] - batch.starts[i]
            output_length: isize = bounds[miss + 1] - bounds[miss] - self.chain.writer.spacing
            if length > LONGEST_CACHED_WORD or output_length > LONGEST_CACHED_OUTPUT:
                continue
            if self.is_counted.data[miss]:
                continue
            draws: isize = 0 if self.chain.rng is None else self.chain.rng.draws_without_skip(miss)
            if draws >= 0 and table.has_room(1, length + output_length):
                word, output = batch.text + batch.starts[i], self.chain.written.data + bounds[miss]
                value: u64 = cast(u64, draws) << 32 | output_length
                table.insert(word, length, batch.hashes[i], output, output_length, value)


@cfunc
@nogil
@exceptval(check=False)
def _write_gap(text: pointer[u8], start: isize, length: isize, target: pointer[u8]) -> isize:
    """Spaces between two words (or nothing, between chunks) become one; any other gap is copied."""
    spaces: isize = 0
    while spaces < length and text[start + spaces] == SPACE:
        spaces += 1
    if spaces == length and start > 0:
        target[0] = SPACE
        return 1
    memcpy(target, text + start, length)
    return length
