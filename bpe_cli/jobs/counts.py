"""The jobs that make counts: of the words in a text, and of the units in counted words."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence

from bpe_cli.errors import TextError, same_record
from bpe_cli.jobs.runner import BlockWorker, Job, Text, process_blocks
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.table import WordList, WordTable
from bpe_cli.kernels.count.counts import WordCounter, add_counts, add_known
from bpe_cli.kernels.count.frequency_list import FrequencyList
from bpe_cli.kernels.scan.lines import END
from bpe_cli.pipeline.words import WordFinder
from bpe_cli.streams.blocks import Block
from bpe_cli.streams.workers import map_in_order, run_in_order
lazy from bpe_cli.kernels.count.unit_counter import UnitCounter
lazy from bpe_cli.kernels.formats.codes_lines import parse_word_counts
lazy from bpe_cli.kernels.scan.documents import documents_as_lines
lazy from bpe_cli.pipeline.segmentation import Segmentation

BlockCounter = Callable[[Buffer, int, WordTable], None]  # of a block at this offset

ALL_WORKERS_BYTES = 192 << 20
LEAST_WORKER_BYTES = 4 << 20
TASK_BYTES = 1 << 19


def count_words(text: Text, finder: WordFinder, job: Job, unexpected_mark: str = "") -> WordList:
    return count_words_and_lines(text, [finder], job, unexpected_mark)[0][0]


def count_words_and_lines(
    text: Text, finders: Sequence[WordFinder], job: Job, unexpected_mark: str = ""
) -> tuple[list[WordList], int]:
    """The words that each finder finds, in one reading, and the number of records."""
    tallies = [_Tally(job.workers) for _ in finders]

    def new_worker() -> BlockWorker:
        counters = [_new_counter(finder, text) for finder in finders]
        own_tables = [tally.new_table() for tally in tallies]

        def work(block: Block) -> None:
            for counter, own_table in zip(counters, own_tables, strict=True):
                counter(block.text, block.bytes_before, own_table())

        return work

    def probe(document: bytes) -> Counter[tuple[int, str]]:
        found: Counter[tuple[int, str]] = Counter()
        for number, finder in enumerate(finders):
            _new_counter(finder, text)(Buffer(document + END), 0, table := WordTable())
            found.update({(number, word): count for word, count in FrequencyList(table).entries()})
        return found

    lines = process_blocks(text, new_worker, job, unexpected_mark=unexpected_mark, probe=probe)
    return [tally.listed() for tally in tallies], lines


def _new_counter(finder: WordFinder, text: Text) -> BlockCounter:
    """To a finder of lines, the line ends in a document only separate words."""
    count = _new_record_counter(finder, text.is_counts)
    if not (text.documents and finder.reads_lines):
        return count
    lines = Buffer()

    def count_as_lines(block: Buffer, offset: int, counts: WordTable) -> None:
        documents_as_lines(block, lines)
        count(lines, offset, counts)

    return count_as_lines


def _new_record_counter(finder: WordFinder, is_counts: bool) -> BlockCounter:
    counter = WordCounter(finder.scanner, finder.has_added_tokens)
    if (normalizing := finder.normalizing()) is None:
        return parse_word_counts if is_counts else counter.count

    def count(block: Buffer, offset: int, counts: WordTable) -> None:
        if is_counts:  # normalising can split a word, so each becomes text that has its count
            parse_word_counts(block, offset, listed := WordTable())
            for word, times in FrequencyList(listed).entries():
                counter.count(normalizing.rewrite(Buffer(word.encode())), offset, counts, times)
            return
        text = normalizing.rewrite(block)
        try:
            counter.count(text, offset, counts)
        except TextError as error:
            end = finder.scanner.record_end
            error.offset = same_record(error.offset, text.read(), block.read(), end)
            raise

    return count


def count_units(
    words: WordList, segmentation: Segmentation, workers: int, *, skip_protected: bool = False
) -> WordTable:
    """What counting the segmented text would give, perhaps without glossary matches."""
    tally, segmentation = _Tally(workers), segmentation.writing_units()

    def new_worker() -> Callable[[tuple[int, int]], None]:
        counter, own_table = UnitCounter(segmentation.chain(), skip_protected), tally.new_table()
        return lambda part: counter.count(words, *part, own_table())

    run_in_order(words.partition(TASK_BYTES), new_worker, lambda done: None, workers)
    return tally.total()


class _Tally:
    """Each worker counts into a table of its own, and hands it in when it grows too large.

    So memory follows the number of distinct words, and not that times the number of workers.
    """

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._most_bytes = max(ALL_WORKERS_BYTES // workers, LEAST_WORKER_BYTES)
        self._own_tables: list[WordTable] = []
        self._total = WordTable()
        self._lock = threading.Lock()

    def new_table(self) -> Callable[[], WordTable]:
        """Returns a function that gives one worker the table for its next task."""
        with self._lock:
            position = len(self._own_tables)
            self._own_tables.append(WordTable())

        def own_table() -> WordTable:
            if self._own_tables[position].size > self._most_bytes:
                self._hand_in(self._own_tables[position])
                self._own_tables[position] = WordTable()
            return self._own_tables[position]

        return own_table

    def total(self) -> WordTable:
        return self._add_up(1)[0]

    def listed(self) -> WordList:
        """The total without its index, which lets all workers share the last addition."""
        *others, largest = self._add_up(2)  # so that no new word can come from two tables
        words = largest.unindexed(sum(table.size for table in others))
        tasks = ((table, *bounds) for table in others for bounds in table.partition(TASK_BYTES))

        def add(task: tuple[WordTable, int, int]) -> WordList:
            return add_known(largest, *task)

        run_in_order(tasks, lambda: add, words.extend, self._workers)
        return words

    def _add_up(self, most: int) -> list[WordTable]:
        """Add the tables in pairs, until at most so many are left. The largest comes last."""
        tables = [table for table in self._own_tables if table] + [self._total] * bool(self._total)
        self._own_tables, self._total = [], WordTable()
        while len(tables) > most:
            pairs = [tables[first : first + 2] for first in range(0, len(tables), 2)]
            tables.clear()
            tables = map_in_order(_added, pairs, self._workers)
        return sorted(tables, key=len) or [WordTable()]

    def _hand_in(self, table: WordTable) -> None:
        with self._lock:
            self._total = _added([self._total, table])


def _added(tables: list[WordTable]) -> WordTable:
    """The largest, with the others added to it. The list is emptied, to free them."""
    tables.sort(key=len)
    total = tables.pop()
    while tables:
        add_counts(total, tables.pop())
    return total
