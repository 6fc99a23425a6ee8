"""The Tokenizer: from lines of text to units and ids, and back."""

import copyreg
import itertools
import operator
import os
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from types import MappingProxyType
from typing import Literal, NamedTuple, SupportsIndex, overload

from bpe_cli.api.engine import Compiled, Engine
from bpe_cli.errors import BpeError, TextError
from bpe_cli.formats.codes import codes_file
from bpe_cli.jobs.rewrites import Dropout
from bpe_cli.jobs.runner import Text
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.count.counts import table_of, words_of
from bpe_cli.kernels.rewrite.id_lists import IdLines, take_lines
from bpe_cli.kernels.scan.columns import ColumnPicker
from bpe_cli.kernels.scan.lines import count_lines, drop_boms
from bpe_cli.model.model import Model
from bpe_cli.model.notations import DEFAULT_SEPARATOR
from bpe_cli.options import ModelOptions, load_model, with_own_ids
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Source, as_sources
from bpe_cli.streams.workers import run_in_order
from bpe_cli.system import process_lock, worker_count

copyreg.pickle(WordTable, lambda table: (table_of, (words_of(table),)))

TASK_BYTES = 1 << 18

Draw = tuple[float, int, int]  # dropout's probability, its seed, and the number of the first line


class FlatIds(NamedTuple):
    """Line i is `ids[offsets[i] : offsets[i + 1]]`. NumPy and PyTorch take both without a copy."""

    ids: memoryview  # of int32
    offsets: memoryview  # of int64


class Tokenizer:
    """Segments lines as `bpe apply` does. It can be pickled, forked and shared by threads.

    >>> Tokenizer(["#version: 0.2", "l o", "lo w", "e r</w>"]).units("lower")
    ['low@@', 'er']

    With dropout, a call's `seed` decides its result. Failing that, the Tokenizer's `seed` does, as
    if the calls were the lines of one `bpe apply`. Failing that, a seed is drawn from `random`.
    """

    def __init__(
        self,
        codes: Source,
        *,
        merges: int = -1,
        scheme: str | None = None,
        separator: str = DEFAULT_SEPARATOR,
        vocabulary: Source | Set[str] | None = None,
        vocabulary_threshold: int | None = None,
        glossaries: Sequence[str] = (),
        glossary_file: Source | Sequence[Source] = (),
        tabs_in_words: bool = False,
        ids: Source | bool | None = None,
        columns: Iterable[int] = (),
        dropout: float = 0,
        seed: int | None = None,
        num_workers: int = -1,
    ) -> None:
        """The options are those of `bpe apply`. Raw codes hold their own `ids`."""
        if codes is None:
            raise TypeError("codes must be a path, an open file or a list of lines")
        options = ModelOptions(
            codes=codes,
            merges=merges,
            scheme=scheme,
            separator=separator,
            vocabulary=vocabulary,
            vocabulary_threshold=vocabulary_threshold,
            glossaries=glossaries,
            glossary_file=as_sources(glossary_file),
            tabs_in_words=tabs_in_words,
            ids=None if ids is False else ids,
        )
        Dropout.checked(dropout, seed)
        chosen = Text.checked([], columns, tabs_in_words).columns
        model = load_model(options, FileSet(), Reporter())
        self.__setstate__(_State(model, chosen, dropout, seed, num_workers))
        if model.ids is not None:
            _ = self._shared.to_units  # so that a dictionary for other codes is refused now

    @classmethod
    def _of(cls, model: Model, num_workers: int = -1) -> "Tokenizer":
        tokenizer = cls.__new__(cls)
        tokenizer.__setstate__(_State(model, num_workers=num_workers))
        return tokenizer

    def __getstate__(self) -> "_State":
        return self._state._replace(lines=self._lines)

    def __setstate__(self, state: "_State") -> None:
        self._state, self._lines = state, state.lines
        self._shared = Compiled(with_own_ids(state.model))
        self._engine = Engine(self._shared)
        self._is_plain = not (state.dropout or state.columns)

    def __len__(self) -> int:
        """One more than the largest id: the rows that an embedding table needs."""
        return self._shared.numbering.size()

    def __bool__(self) -> bool:
        return True

    @property
    def vocabulary(self) -> Mapping[str, int]:
        """The id of each unit."""
        return MappingProxyType(self._shared.numbering.ids)

    @property
    def pad_id(self) -> int | None:
        return self._shared.numbering.padding

    @property
    def unk_id(self) -> int | None:
        return self._shared.numbering.unknown

    @property
    def bos_id(self) -> int | None:
        return self._shared.numbering.start

    @property
    def eos_id(self) -> int | None:
        return self._shared.numbering.end

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the codes."""
        with FileSet().outputs(os.fspath(path)) as (output,):
            output.write(codes_file(self._state.model.codes))

    def units(
        self, text: str, *, dropout: float | None = None, seed: int | None = None
    ) -> list[str]:
        lines = self._fields(take_lines([text], 0, 1)[0]).read().decode()
        segmented = self._segment(lines, self._draw(dropout, seed, 1))
        return re.findall(
            r"[^ \r\n]+" if self._state.model.tabs_in_words else r"[^ \t\r\n]+", segmented
        )

    def offsets(
        self, text: str, *, dropout: float | None = None, seed: int | None = None
    ) -> list[tuple[int, int]]:
        """Each unit's start and end in the text. One for a byte covers its whole character."""
        line = take_lines([text], 0, 1)[0]
        whole = line.read().decode()
        lister = self._engine.lister
        if draw := self._draw(dropout, seed, 1):
            lister, rng = self._engine.dropping_lister
            rng.start_block(*draw)
        fields = self._fields(line).read().decode()
        # Where each character of the fields is in the text, which may start with byte-order marks.
        skipped = len(text.removesuffix("\n")) + 1 - len(whole)
        places: Sequence[int] = range(skipped, skipped + len(whole))
        if self._state.columns:
            cells = list(re.finditer("\ufeff*([^\t\n]*[\t\n])", whole))
            places = [
                i + skipped for c in self._state.columns for i in range(*cells[c - 1].span(1))
            ]
        return [(places[start], places[end]) for _, start, end, _ in lister.list_units(fields)]

    def encode(
        self, text: str, *, dropout: float | None = None, seed: int | None = None
    ) -> list[int]:
        """The ids of a line's units, without any control token."""
        if self._is_plain and not dropout:
            return self._engine.id_segmenter.encode_line(text)
        if self._state.columns or not (draw := self._draw(dropout, seed, 1)):
            return self.encode_batch([text], dropout=dropout, seed=seed)[0]
        segmenter, rng = self._engine.dropping_id_segmenter
        rng.start_block(*draw)
        return segmenter.encode_line(text)

    @overload
    def encode_batch(
        self,
        texts: Iterable[str],
        *,
        flat: Literal[False] = False,
        dropout: float | None = None,
        seed: int | None = None,
    ) -> list[list[int]]: ...

    @overload
    def encode_batch(
        self,
        texts: Iterable[str],
        *,
        flat: Literal[True],
        dropout: float | None = None,
        seed: int | None = None,
    ) -> FlatIds: ...

    def encode_batch(
        self,
        texts: Iterable[str],
        *,
        flat: bool = False,
        dropout: float | None = None,
        seed: int | None = None,
    ) -> list[list[int]] | FlatIds:
        """`encode` each line, on all cores and without the GIL."""
        if isinstance(texts, str):
            raise TypeError("texts must be a list of lines, not one string; see encode")
        maker = self._shared.lists
        lines = texts if type(texts) is list else list(texts)
        if not flat:
            lists: list[list[int]] = []
            self._encode_all(lines, dropout, seed, lambda part: lists.extend(part.as_lists(maker)))
            return lists
        whole = IdLines()
        self._encode_all(lines, dropout, seed, whole.extend)
        ids, offsets = (buffer.view(0, buffer.size) for buffer in (whole.ids, whole.offsets))
        return FlatIds(ids.cast("i"), offsets.cast("q"))

    def decode(self, ids: Iterable[SupportsIndex]) -> str:
        """Control tokens are dropped, except that <unk> stays visible."""
        numbers = ids.tolist() if hasattr(ids, "tolist") else ids  # far quicker for a tensor
        text = Buffer()
        try:
            written = " ".join(map(str, map(operator.index, numbers))).encode()
            self._engine.decoder.decode(Buffer(written), text)
        except TextError as error:
            raise BpeError(str(error)) from None
        return text.read().decode()

    def _segment(self, text: str, draw: Draw | None) -> str:
        """Any number of lines, as `bpe apply` writes them."""
        if "\ufeff" in text:
            lines = Buffer(text.encode())
            drop_boms(lines, on_every_line=True)
            text = lines.read().decode()
        if draw is None:
            return self._engine.segmenter.segment_text(text, self._shared.unit_cache)
        segmenter, rng = self._engine.dropping_segmenter
        rng.start_block(*draw)
        return segmenter.segment_text(text, self._shared.dropout_unit_cache)

    def _draw(self, dropout: float | None, seed: int | None, lines: int) -> Draw | None:
        probability = self._state.dropout if dropout is None else dropout
        if not probability:
            return None
        first = 0
        if seed is None and self._state.seed is not None:
            with process_lock("dropout"):  # so that no two threads get the same line numbers
                seed, first, self._lines = self._state.seed, self._lines, self._lines + lines
        checked = Dropout.checked(probability, random.getrandbits(64) if seed is None else seed)
        assert checked is not None
        return *checked, first * max(len(self._state.columns), 1)

    def _fields(self, lines: Buffer) -> Buffer:
        """The chosen columns, each as a line."""
        if not self._state.columns:
            return lines
        fields = Buffer()
        ColumnPicker(self._state.columns).take(lines, fields)
        return fields

    def _encode_all(
        self,
        texts: list[str],
        dropout: float | None,
        seed: int | None,
        consume: Callable[[IdLines], object],
    ) -> None:
        draw = self._draw(dropout, seed, len(texts))
        step = max(len(self._state.columns), 1)

        def encode(task: tuple[Buffer, int, int]) -> IdLines:
            lines, first, count = task
            segmenter = self._engine.id_segmenter
            if draw:
                segmenter, rng = self._engine.dropping_id_segmenter
                rng.start_block(draw[0], draw[1], draw[2] + first * step)
            try:
                fields = self._fields(lines)
            except TextError as error:
                raise BpeError(
                    f"text {first + count_lines(lines, error.offset)}: {error}"
                ) from None
            return segmenter.encode_lines(fields, count * step).joined(step)

        tasks = _tasks(texts)
        task = next(tasks, None)
        if task is not None and task[2] == len(texts):  # threads would cost more than they gain
            consume(encode(task))
        elif task is not None:
            workers = worker_count(self._state.num_workers)
            run_in_order(itertools.chain([task], tasks), lambda: encode, consume, workers)


class _State(NamedTuple):
    model: Model
    columns: Sequence[int] = ()
    dropout: float = 0
    seed: int | None = None
    num_workers: int = -1
    lines: int = 0  # that have used the seed


def _tasks(texts: list[str]) -> Iterator[tuple[Buffer, int, int]]:
    """Some lines, the index of the first, and their number."""
    first = 0
    while first < len(texts):
        lines, count = take_lines(texts, first, TASK_BYTES)
        yield lines, first, count
        first += count
