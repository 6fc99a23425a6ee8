"""Running the cutters: over running text with a cache, or over a table of word counts.

Text has far fewer distinct words than words, so a word's output is cached in a WordTable and only
the misses are cut. All threads read one cache without locking. A thread adds its misses only if no
other is doing so: skipping them is harmless, and nobody ever waits.
"""

from collections.abc import Sequence

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.counts import add_count
from cython.cimports.bpe_cli.kernels.layouts import (
    BATCH_WORDS,
    ENDS_WORD,
    PROTECTED,
    SPACE,
    Batch,
)
from cython.cimports.bpe_cli.kernels.machine import copy_short, fallible, isize, prefetch, u8, u32
from cython.cimports.bpe_cli.kernels.memory import Buffer
from cython.cimports.bpe_cli.kernels.scan import Scanner
from cython.cimports.bpe_cli.kernels.spans import Cutter, Spans
from cython.cimports.bpe_cli.kernels.table import WordTable
from cython.cimports.bpe_cli.kernels.utf8 import check_utf8
from cython.cimports.bpe_cli.kernels.writers import Writer
from cython.cimports.cpython.pythread import (
    NOWAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cython.cimports.libc.string import memcpy

from bpe_cli.kernels.spans import chain

# Longer words seldom recur.
LONGEST_CACHED_WORD = declare(cython.const[isize], 64)
LONGEST_CACHED_OUTPUT = declare(cython.const[isize], 256)
LOOK_AHEAD = declare(cython.const[isize], 24)
TEXT_BYTES_PER_CACHED_WORD = declare(cython.const[isize], 28)


@final
@cclass
class Cache:
    """The outputs of words seen so far. When it is full, an empty table takes its place."""

    table: WordTable
    most_words: isize
    lock: PyThread_type_lock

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

    @cfunc
    def _renew(self, words: isize) -> fallible:
        self.table = WordTable(words, words * TEXT_BYTES_PER_CACHED_WORD)

    @cfunc
    def current_table(self) -> WordTable:
        """A thread keeps this for a whole block, so an old table lives until all have moved on."""
        if not self.table.has_room(1, LONGEST_CACHED_WORD + LONGEST_CACHED_OUTPUT):
            self._renew(self.most_words)
        return self.table


@final
@cclass
class Segmenter:
    """One thread's cutters and scratch space."""

    scanner: Scanner
    cutter: Cutter
    writer: Writer
    spans: Spans
    written: Buffer  # the units of the batch's misses, each followed by a space
    ends: Buffer  # offsets into `written`: 0, then the end of each unit or word
    line: Buffer
    segmented_line: Buffer
    batch: Batch

    def __init__(self, scanner: Scanner, cutters: Sequence[Cutter], writer: Writer) -> None:
        self.scanner = scanner
        self.cutter = chain(cutters)
        self.writer = writer
        self.spans = Spans()
        self.written = Buffer()
        self.ends = Buffer()
        self.line = Buffer()
        self.segmented_line = Buffer()

    def segment_block(self, block: Buffer, target: Buffer, cache: Cache | None) -> None:
        """Replace `target` with the segmentation of whole lines."""
        table: WordTable | None = None if cache is None else cache.current_table()
        with nogil:
            self._segment(block, target, cache, table)

    def segment_text(self, text: str, cache: Cache | None) -> str:
        """The same for a short string, for which releasing the GIL costs more than it gains."""
        self.line.load(text.encode())
        table: WordTable | None = None if cache is None else cache.current_table()
        self._segment(self.line, self.segmented_line, cache, table)
        return self.segmented_line.data[: self.segmented_line.size].decode()

    @cfunc
    @nogil
    @exceptval(-1)
    def _segment(
        self, block: Buffer, target: Buffer, cache: Cache | None, table: WordTable | None
    ) -> fallible:
        batch = address(self.batch)
        scanned: isize = 0
        copied: isize = 0
        target.size = 0
        while scanned < block.size:
            scanned = self.scanner.scan(block.data, scanned, block.size, batch)
            if table is None:
                _miss_all(batch)
            else:
                table.find_all(batch)
            if batch.miss_count:
                self._segment_misses()
            if batch.count:
                most: isize = scanned - copied + batch.count * LONGEST_CACHED_OUTPUT
                target.reserve(target.size + most + self.written.size)
                copied = self._assemble(copied, target)
            if cache is None or table is None or batch.miss_count == 0:
                continue
            if PyThread_acquire_lock(cache.lock, NOWAIT_LOCK):
                self._remember(table)
                PyThread_release_lock(cache.lock)
        target.append(block.data + copied, block.size - copied)

    @cfunc
    @nogil
    @exceptval(-1)
    def _write_misses(self) -> fallible:
        """Cut and write the batch's misses. Unit i lies between ends[i] and ends[i + 1]."""
        self.spans.take_misses(address(self.batch))
        self.cutter.run(self.spans)
        ends = cast(pointer[u32], self.ends.reserve(4 * (self.spans.count + 1)))
        self.writer.write(self.spans, self.written, ends + 1)

    @cfunc
    @nogil
    @exceptval(-1)
    def _segment_misses(self) -> fallible:
        """Afterwards the output of miss i lies between ends[i] and ends[i + 1]."""
        batch = address(self.batch)
        for miss in range(batch.miss_count):
            check_utf8(batch.text, batch.starts[batch.misses[miss]], batch.ends[batch.misses[miss]])
        self._write_misses()
        ends = cast(pointer[u32], self.ends.data) + 1
        units = self.spans.items
        word: isize = 0
        for unit in range(self.spans.count):
            ends[word] = ends[unit]
            word += units[unit].flags & ENDS_WORD

    @cfunc
    @nogil
    @exceptval(check=False)
    def _assemble(self, copied: isize, target: Buffer) -> isize:
        """Append each word's output, and the gap before it. Return where the last word ends."""
        batch = address(self.batch)
        text, written = batch.text, self.written.data
        ends = cast(pointer[u32], self.ends.data)
        position = target.data + target.size
        for i in range(batch.count):
            prefetch(cast(pointer[u8], batch.entries[i + LOOK_AHEAD]) + 16)
            prefetch(cast(pointer[u8], batch.entries[i + LOOK_AHEAD]) + 60)
            gap: isize = batch.starts[i] - copied
            if gap == 1:
                position[0] = text[copied]
                position += 1
            else:
                position += _write_gap(text, copied, gap, position)
            copied = batch.ends[i]

            entry = batch.entries[i]
            if entry != NULL:
                output: pointer[u8] = entry.text + entry.length
                length: isize = entry.value
            else:
                output, length = written + ends[0], ends[1] - ends[0] - 1
                ends += 1
            copy_short(position, output, length)
            position += length
        target.size = position - target.data
        return copied

    @cfunc
    @nogil
    @exceptval(check=False)
    def _remember(self, table: WordTable) -> cython.void:
        batch = address(self.batch)
        ends = cast(pointer[u32], self.ends.data)
        table.prefetch_misses(batch)
        for miss in range(batch.miss_count):
            i = batch.misses[miss]
            length: isize = batch.ends[i] - batch.starts[i]
            output_length: isize = ends[miss + 1] - ends[miss] - 1
            if (
                length <= LONGEST_CACHED_WORD
                and output_length <= LONGEST_CACHED_OUTPUT
                and table.has_room(1, length + output_length)
            ):
                word, output = batch.text + batch.starts[i], self.written.data + ends[miss]
                table.insert(word, length, batch.hashes[i], output, output_length)

    def count_units(
        self, words: WordTable, start: isize, stop: isize, units: WordTable, protected: cython.bint
    ) -> None:
        """Add to `units` the units of the words in a range, with or without the protected ones."""
        memory = Buffer()
        listed = cast(pointer[Batch], memory.reserve(cython.sizeof(Batch)))
        with nogil:
            while start < stop:
                start = words.list_entries(start, stop, address(self.batch))
                self._count_batch(listed, units, protected)

    @cfunc
    @nogil
    @exceptval(-1)
    def _count_batch(
        self, listed: pointer[Batch], units: WordTable, protected: cython.bint
    ) -> fallible:
        words = address(self.batch)
        words.miss_count = words.count
        for i in range(words.count):
            words.misses[i] = i
        self._write_misses()
        ends = cast(pointer[u32], self.ends.data)
        listed.text = self.written.data
        word: isize = 0
        first: isize = 0
        while first < self.spans.count:
            spans = self.spans.items + first
            count: isize = min(self.spans.count - first, BATCH_WORDS - 1)
            listed.count = 0
            for i in range(count):
                listed.starts[listed.count] = ends[first + i]
                listed.ends[listed.count] = ends[first + i + 1] - 1
                listed.count += protected or not spans[i].flags & PROTECTED
            units.add_all(listed)
            unit: isize = 0
            for i in range(count):
                if protected or not spans[i].flags & PROTECTED:
                    entry = words.entries[word]
                    seen_at = entry.first_seen + (spans[i].start - words.starts[word])
                    add_count(listed.entries[unit], entry.value, seen_at)
                    unit += 1
                word += spans[i].flags & ENDS_WORD
            first += count


@cfunc
@nogil
@exceptval(check=False)
def _miss_all(batch: pointer[Batch]) -> cython.void:
    for i in range(batch.count):
        batch.entries[i] = NULL
        batch.misses[i] = i
    batch.miss_count = batch.count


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
