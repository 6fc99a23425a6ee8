"""The Tokenizer: from texts to units and ids, and back."""

import array
import itertools
import os
import random
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, overload

from bpe_cli.api.arguments import Warner, integer, plain
from bpe_cli.api.engine import HUGE_TEXT, Compiled, Engine, EnginePerThread
from bpe_cli.api.stream import IncrementalDecoder, Token, as_list
from bpe_cli.errors import BpeError, TextError
from bpe_cli.jobs.rewrites import Dropout
from bpe_cli.jobs.runner import Text
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.rewrite.id_lists import IdLines
from bpe_cli.kernels.scan.columns import ColumnPicker
from bpe_cli.kernels.scan.lines import count_lines
from bpe_cli.model.model import Model
from bpe_cli.model.parts import DEFAULT_SEPARATOR
from bpe_cli.options import ModelOptions, load_codes, load_model
from bpe_cli.pipeline.words import SLOW_PATTERN
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Source, as_sources
from bpe_cli.streams.workers import run_in_order
from bpe_cli.system import process_lock, worker_count
lazy from bpe_cli.formats.dictionaries.numbering import numbering_of
lazy from bpe_cli.formats.models import model_file

TASK_BYTES = 1 << 18

Draw = tuple[float, int, int]  # dropout's probability, its seed, and the number of the first record


class FlatIds(NamedTuple):
    """Text i is `ids[offsets[i] : offsets[i + 1]]`. NumPy and PyTorch take both without a copy."""

    ids: memoryview  # of int32
    offsets: memoryview  # of int64


class Tokenizer:
    """It segments texts as `bpe apply` does, and can be pickled, forked and shared by threads.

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
        pattern: str | None = None,
        split_digits: bool = False,
        separator: str = DEFAULT_SEPARATOR,
        vocabulary: Source | Set[str] | None = None,
        vocabulary_threshold: int | None = None,
        glossaries: Sequence[str] = (),
        glossary_file: Source | Sequence[Source] = (),
        tabs_in_words: bool = False,
        ids: Source | Mapping[str, int] | bool | None = None,
        toolkit: str | None = None,
        allow_special: bool = False,
        columns: Iterable[int] = (),
        dropout: float = 0,
        seed: int | None = None,
        num_workers: int = -1,
    ) -> None:
        """The options are those of `bpe apply`. Raw codes and published models have their `ids`."""
        given = plain({name: value for name, value in locals().items() if name != "self"})
        if codes is None:
            raise TypeError("codes must be a path, an open file or a list of lines")
        given |= {"glossary_file": as_sources(glossary_file), "ids": None if ids is False else ids}
        options = ModelOptions(*(given[name] for name in ModelOptions._fields))
        Dropout.checked(given["dropout"], given["seed"])
        chosen = Text.checked([], given["columns"], tabs_in_words).columns
        files, reporter = FileSet(), Warner()
        read = load_codes(codes, options, files, reporter)
        model = load_model(options._replace(codes=read, merges=-1), files, reporter)
        running = (given[name] for name in ("dropout", "seed", "num_workers"))
        self._start(_State(model, read, chosen, *running))
        if model.splitter.splits and self._shared.segmentation.words.is_slow:
            reporter.note(SLOW_PATTERN)

    @classmethod
    def _of(cls, model: Model, num_workers: int = -1) -> Tokenizer:
        tokenizer = cls.__new__(cls)
        tokenizer._start(_State(model, model, num_workers=num_workers))
        return tokenizer

    def _start(self, state: _State) -> None:
        self._state, self._records = state, state.records
        self._shared = Compiled(state.model, state.model.has_all_units and not state.columns)
        self._engine = EnginePerThread(self._shared)
        self._is_plain = not (state.dropout or state.columns)

    def __getstate__(self) -> tuple[_State, dict[str, Any]]:
        own = {"_state", "_records", "_shared", "_engine", "_is_plain", "vocabulary"}
        subclass_attributes = {name: value for name, value in vars(self).items() if name not in own}
        return self._state._replace(records=self._records), subclass_attributes

    def __setstate__(self, state: tuple[_State, dict[str, Any]]) -> None:
        self._start(state[0])
        vars(self).update(state[1])

    def __len__(self) -> int:
        """Return one more than the largest id: the rows that an embedding table needs."""
        return self._shared.numbered.units.id_limit()

    def __bool__(self) -> bool:
        return True

    @cached_property
    def vocabulary(self) -> Mapping[str, int]:
        """It has the id of each unit and each control token."""
        numbering = numbering_of(self._shared.numbered)
        controls = {name: number for number, name in numbering.control_names.items()}
        return MappingProxyType(dict(sorted((controls | {**numbering.ids}).items(), key=_by_id)))

    @property
    def pad_id(self) -> int | None:
        return self._shared.numbered.controls.padding

    @property
    def unk_id(self) -> int | None:
        return self._shared.numbered.controls.unknown

    @property
    def bos_id(self) -> int | None:
        return self._shared.numbered.controls.start

    @property
    def eos_id(self) -> int | None:
        return self._shared.numbered.controls.end

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the codes, or the published model."""
        with FileSet().outputs(os.fspath(path)) as (output,):
            output.write(model_file(self._state.codes))

    def units(
        self, text: str, *, dropout: float | None = None, seed: int | None = None
    ) -> list[str]:
        engine, shared, written = self._engine_for(len(text)), self._shared, Buffer()
        segmenter, cache = engine.segmenter, shared.unit_cache
        if draw := self._draw(dropout, seed, 1):
            engine.rng.start_block(*draw)
            segmenter, cache = engine.dropout_segmenter, shared.dropout_unit_cache
        segmenter.segment_block(self._fields(shared.records.take([text], 0, 1)[0]), written, cache)
        segmented, splitter = written.read().decode()[:-1], shared.model.splitter
        if self._state.columns and (tab := self._tab()):
            segmented = segmented.replace("\n", f" {tab[0]} ")
        has_tabs = splitter.tabs_in_words or splitter.keeps_spaces
        return re.findall(r"[^ \r\n]+" if has_tabs else r"[^ \t\r\n]+", segmented)

    def offsets(
        self, text: str, *, dropout: float | None = None, seed: int | None = None
    ) -> list[tuple[int, int]]:
        """List each unit's start and end in the text. One for a byte covers its whole character."""
        engine, draw = self._engine_for(len(text)), self._draw(dropout, seed, 1)
        record = self._shared.records.take([text], 0, 1)[0]
        has_lost_marks = text.startswith("\ufeff") and not record.read().startswith(BOM_UTF8)
        parts = [(len(text) - len(text.lstrip("\ufeff")) if has_lost_marks else 0, record)]
        if self._state.columns:
            self._fields(record)  # which refuses a line that lacks one
            cells = list(re.finditer("\ufeff*([^\t\n]*)[\t\n]", text + "\n"))
            chosen = (cells[column - 1] for column in self._state.columns)
            parts = [(cell.start(1), Buffer(f"{cell[1]}\n".encode())) for cell in chosen]
        offsets: list[Any] = []
        for number, (start, part) in enumerate(parts):
            if draw:
                engine.rng.start_block(draw[0], draw[1], draw[2] + number)
            if number and self._tab():
                offsets.append((text.rindex("\t", 0, start), start))
            offsets += (engine.dropout_lister if draw else engine.lister).list_places(part, start)
        return offsets

    def encode(
        self, text: str, *, dropout: float | None = None, seed: int | None = None
    ) -> list[int]:
        """Return the ids of a text's units, without any control token."""
        shared = self._shared
        if self._is_plain and not dropout and len(text) < HUGE_TEXT:
            return self._engine.id_segmenter.encode_text(text, shared.records, shared.lists)
        if (
            self._state.columns
            or len(text) >= HUGE_TEXT
            or not (draw := self._draw(dropout, seed, 1))
        ):
            return self.encode_batch([text], dropout=dropout, seed=seed)[0]
        self._engine.rng.start_block(*draw)
        return self._engine.dropout_id_segmenter.encode_text(text, shared.records, shared.lists)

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
        """`encode` each text, on all cores and without the GIL."""
        if isinstance(texts, str):
            raise TypeError(
                "texts must be a list of lines or documents, not one string; see encode"
            )
        maker = self._shared.lists
        listed = texts if type(texts) is list else list(texts)
        if not flat:
            lists: list[list[int]] = []
            self._encode_all(listed, dropout, seed, lambda part: lists.extend(part.as_lists(maker)))
            return lists
        whole = IdLines()
        self._encode_all(listed, dropout, seed, whole.extend)
        ids, offsets = (buffer.view(0, buffer.size) for buffer in (whole.ids, whole.offsets))
        return FlatIds(ids.cast("i"), offsets.cast("q"))

    def decode(self, ids: Iterable[Token], *, keep_special: bool = False) -> str:
        """Turn ids or units into text. Negative labels and special tokens but <unk> are dropped."""
        tokens = ids if type(ids) is list else as_list(ids)
        if (tokens and not isinstance(tokens[0], str)) or self._shared.model.has_all_units:
            return self._engine.decoder.join(tokens, False, keep_special).decode(errors="replace")
        text = Buffer()
        self._engine.separator_decoder.decode(Buffer(" ".join(tokens).encode()), text)
        return text.read().decode()

    def decode_batch(
        self, batch: Iterable[Iterable[Token]] | FlatIds, *, keep_special: bool = False
    ) -> list[str]:
        """`decode` each row of a list, an array or a tensor, or each text of a flat batch."""
        if isinstance(batch, FlatIds):
            batch = [batch.ids[start:end] for start, end in itertools.pairwise(batch.offsets)]
        return [self.decode(row, keep_special=keep_special) for row in as_list(batch)]

    def incremental_decoder(self, *, keep_special: bool = False) -> IncrementalDecoder:
        """Return a decoder that takes a text's tokens as they come."""
        return IncrementalDecoder(self._shared, keep_special)

    def _engine_for(self, length: int) -> Engine:
        return self._engine if length < HUGE_TEXT else Engine(self._shared)

    def _draw(self, dropout: float | None, seed: int | None, texts: int) -> Draw | None:
        probability = self._state.dropout if dropout is None else float(dropout)
        if not probability:
            return None
        first, seed = 0, integer("seed", seed)
        if seed is None and self._state.seed is not None:
            with process_lock("dropout"):  # so that no two threads get the same record numbers
                seed, first, self._records = self._state.seed, self._records, self._records + texts
        checked = Dropout.checked(probability, random.getrandbits(64) if seed is None else seed)
        assert checked is not None
        return *checked, first * max(len(self._state.columns), 1)

    def _fields(self, lines: Buffer) -> Buffer:
        """Return the chosen columns, each as a line."""
        if not self._state.columns:
            return lines
        fields = Buffer()
        ColumnPicker(self._state.columns).take(lines, fields)
        return fields

    def _tab(self) -> tuple[str, int | None] | None:
        """Return the unit that stands between two columns where whitespace is text, and its id."""
        model = self._shared.model
        for name, is_byte in [("ĉ" if model.alphabet.bytewise else "\t", False), ("<0x09>", True)]:
            if model.splitter.keeps_spaces and model.units.index(name, is_byte):
                return name, model.units.id_of(name, is_byte)
        return None

    def _encode_all(
        self,
        texts: list[str],
        dropout: float | None,
        seed: int | None,
        consume: Callable[[IdLines], object],
    ) -> None:
        draw, columns = self._draw(dropout, seed, len(texts)), len(self._state.columns)
        tab = self._tab() if columns > 1 else None
        between = array.array("i", [] if tab is None or tab[1] is None else [tab[1]]).tobytes()

        def encode(task: tuple[Buffer, int, int]) -> IdLines:
            block, first, count = task
            engine = self._engine_for(block.size)
            if draw:
                engine.rng.start_block(draw[0], draw[1], draw[2] + first * max(columns, 1))
            segmenter = engine.dropout_id_segmenter if draw else engine.id_segmenter
            try:
                fields = self._fields(block)
            except TextError as error:
                raise BpeError(
                    f"text {first + count_lines(block, error.offset)}: {error}"
                ) from None
            encoded = segmenter.encode_lines(fields, count * max(columns, 1))
            return encoded.joined(columns, between) if columns > 1 else encoded

        tasks = self._tasks(texts)
        task = next(tasks, None)
        if task is not None and task[2] == len(texts):  # threads would cost more than they gain
            consume(encode(task))
        elif task is not None:
            workers = worker_count(self._state.num_workers)
            run_in_order(itertools.chain([task], tasks), lambda: encode, consume, workers)

    def _tasks(self, texts: list[str]) -> Iterator[tuple[Buffer, int, int]]:
        """Yield a block of texts, the index of its first, and their number."""
        first = 0
        while first < len(texts):
            block, count = self._shared.records.take(texts, first, TASK_BYTES)
            yield block, first, count
            first += count


class _State(NamedTuple):
    model: Model
    codes: Model  # as they were read, before any dictionary
    columns: Sequence[int] = ()
    dropout: float = 0
    seed: int | None = None
    num_workers: int = -1
    records: int = 0  # that have used the seed


def _by_id(item: tuple[str, int]) -> int:
    return item[1]
