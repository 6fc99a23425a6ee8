"""One pass over the inputs on all workers, with progress and errors that name their line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from bpe_cli.errors import OptionError
from bpe_cli.jobs.records import BlockWorker as BlockWorker
from bpe_cli.jobs.records import on_columns, on_field
from bpe_cli.kernels.scan.lines import LONGEST_LINE, LONGEST_SEGMENTED_LINE
from bpe_cli.model.parts import SPACE_MARK
from bpe_cli.reporter import Reporter
from bpe_cli.streams.blocks import Block, read_blocks
from bpe_cli.streams.inputs import Input
from bpe_cli.streams.workers import run_in_order
lazy from bpe_cli.streams.documents.reading import read_fields, read_wholes
lazy from bpe_cli.streams.documents.whole import Probe

Write = Callable[[bytes | memoryview], object]

SAMPLE_BYTES = 4096
SEGMENTED_SHARE = 0.01  # of words that end in the separator; BPE text has 5% or more


class Job(NamedTuple):
    """How to run, as opposed to what to compute. None of it changes a result."""

    workers: int = 1
    reporter: Reporter = Reporter()


class Text(NamedTuple):
    """Inputs that are read as one, and what their records are: by default, the lines."""

    inputs: Sequence[Input]
    is_counts: bool = False  # lines of `word count`, and not running text
    columns: Sequence[int] = ()  # the only ones to use, ascending from 1; or none for whole lines
    field: str | None = None  # each record is this string of JSON Lines or Parquet
    whole: bool = False  # each record is an input
    is_segmented: bool = False  # lines of units or ids, which are longer than their text was

    @classmethod
    def checked(
        cls,
        inputs: Sequence[Input],
        columns: Iterable[int],
        tabs_in_words: bool,
        is_counts: bool = False,
        field: str | None = None,
        whole: bool = False,
    ) -> Text:
        chosen = sorted(set(columns))
        if chosen and not 1 <= chosen[0] <= chosen[-1] <= LONGEST_LINE:
            raise OptionError("columns", f"must be from 1 to {LONGEST_LINE}")
        if chosen and tabs_in_words:
            raise OptionError("columns", "does not go with", "tabs_in_words")
        ways = {"columns": chosen, "field": field is not None, "whole": whole}
        given = [name for name, is_given in (ways | {"dict_input": is_counts}).items() if is_given]
        if len(given) > 1:
            raise OptionError(given[0], "does not go with", given[1])
        return cls(inputs, is_counts, chosen, field, whole)

    @property
    def documents(self) -> bool:
        """Whether the records that a worker gets end in END_OF_DOCUMENT, and not in LF."""
        return self.field is not None or self.whole

    @property
    def name(self) -> str:
        names = [source.name for source in self.inputs]
        return ", ".join(names if len(names) <= 4 else [*names[:3], f"and {len(names) - 3:,} more"])

    def each_input(self) -> list[Text]:
        return [self._replace(inputs=[source]) for source in self.inputs]


def process_blocks(
    text: Text,
    new_worker: Callable[[], BlockWorker],
    job: Job,
    *,
    then: BlockWorker = lambda block: None,
    unexpected_mark: str = "",
    probe: Probe | None = None,
    keeps_other_columns: bool = True,
) -> int:
    """Give each block to a worker, and pass the blocks in order to `then`. Count the records.

    A whole input needs a `probe`, to find where it can be cut into parts.
    """
    records = 0
    is_plain = not (text.documents or text.is_counts or text.is_segmented)

    def new_record_worker() -> BlockWorker:
        worker = new_worker()
        if text.columns:
            return on_columns(worker, text.columns, keeps_other_columns)
        return worker if text.field is None else on_field(worker, text.field)

    def finish(block: Block) -> None:
        nonlocal records
        records += block.lines if block.ends_record else 0
        if unexpected_mark and _looks_segmented(block, unexpected_mark):
            place = "start with" if unexpected_mark == SPACE_MARK else "end in"
            job.reporter.warn(
                f"the text seems segmented already: many words {place} {unexpected_mark!r}"
            )
        if is_plain and block.line_in_input == 1 and _looks_like_json(block):
            job.reporter.warn("the text seems to be JSON Lines; to read a field, give --field")
        then(block)

    def read(used: list[Block]) -> Iterator[Block]:
        if not text.documents:
            longest = LONGEST_SEGMENTED_LINE if text.is_segmented else LONGEST_LINE
            return read_blocks(text.inputs, used, inner_boms=text.is_counts, longest_line=longest)
        if text.field is not None:
            return read_fields(text.inputs, used, text.field)
        assert probe is not None
        return read_wholes(text.inputs, used, probe)

    run_blocks(text.inputs, read, new_record_worker, finish, job)
    return records


def run_blocks(
    inputs: Sequence[Input],
    read: Callable[[list[Block]], Iterator[Block]],
    new_worker: Callable[[], BlockWorker],
    then: BlockWorker,
    job: Job,
) -> None:
    """The same for any blocks. `read` gets a list of used ones, to fill them again."""

    def new_locating_worker() -> Callable[[Block], Block]:
        worker = new_worker()

        def work(block: Block) -> Block:
            with block.locating_errors():
                worker(block)
            return block

        return work

    def finish(block: Block) -> None:
        then(block)
        advance(block.text.size)
        used.append(block)

    used: list[Block] = []
    sizes = [source.size for source in inputs]
    total = None if None in sizes else sum(filter(None, sizes))
    with job.reporter.progress("reading", total, "B") as advance:
        run_in_order(read(used), new_locating_worker, finish, job.workers)


def writing(write: Write) -> BlockWorker:
    def write_output(block: Block) -> None:
        with block.output.view(0, block.output.size) as view:
            write(view)

    return write_output


def _looks_like_json(block: Block) -> bool:
    """Its keys and escapes would get tokens too, and nothing later would show the mistake."""
    with block.text.view(0, block.text.size) as view:
        return view[0] == ord("{") and bool(re.match(rb'\{ *"[^"\n]*" *:.*\}[ \r]*$', view, re.M))


def _looks_segmented(block: Block, mark: str) -> bool:
    with block.text.view(0, min(block.text.size, SAMPLE_BYTES)) as view:
        sample = b" " + bytes(view)
    if mark == SPACE_MARK:
        starts = sum(sample.count(gap + mark.encode()) for gap in (b" ", b"\n"))
        return starts > 1 and starts >= SEGMENTED_SHARE * sample.count(b" ")
    ending = mark.encode() + b" "
    if ending not in sample:
        return False
    alone = sample.count(b" " + ending) + sample.count(b"\n" + ending)
    return sample.count(ending) - alone >= SEGMENTED_SHARE * sample.count(b" ")
