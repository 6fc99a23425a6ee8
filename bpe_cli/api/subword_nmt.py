"""The call shapes of subword-nmt's library."""

import os
import random
from collections.abc import Iterable
from typing import IO, Any

from bpe_cli.api.arguments import Warner, plain
from bpe_cli.api.engine import HUGE_TEXT, Compiled, Engine, EnginePerThread
from bpe_cli.formats.vocabulary import read_units
from bpe_cli.jobs.rewrites import Dropout
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.count.counts import words_of
from bpe_cli.kernels.scan.lines import drop_boms
from bpe_cli.model.model import Model
from bpe_cli.model.parts import DEFAULT_SEPARATOR
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.pipeline.decoding import Decoding
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Source, input_from
lazy from bpe_cli.api.training import learn
lazy from bpe_cli.formats.codes import codes_file


class BPE:
    """Segments text with learned codes. It can be pickled, shared by threads and used after a fork.

    >>> BPE(["#version: 0.2", "l o", "lo w", "e r</w>"]).segment("lower")
    'low@@ er'
    """

    def __init__(
        self,
        codes: Source,
        merges: int = -1,
        separator: str = DEFAULT_SEPARATOR,
        vocab: Iterable[str] | None = None,
        glossaries: Iterable[str] | None = None,
        *,
        tabs_in_words: bool = False,
    ) -> None:
        """`codes` is a path, an open file (read from its start) or a list of lines.

        `merges` limits the codes to that many, `vocab` holds the only units that may be written,
        and `glossaries` are regular expressions for text that must stay whole.
        """
        if hasattr(codes, "seekable") and hasattr(codes, "seek") and codes.seekable():
            codes.seek(0)
        self._configure(
            ModelOptions(codes, **plain({"merges": merges}))._replace(
                separator=separator, tabs_in_words=tabs_in_words
            ),
            vocab,
            glossaries,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._engine = EnginePerThread(Compiled(self._model, documents=False))

    @property
    def separator(self) -> str:
        return self._model.notation.separator

    @property
    def bpe_codes(self) -> dict[tuple[str, str], int]:
        """The rank of each merge."""
        return {
            pair: rank for rank, pair in reversed(list(enumerate(self._model.units.merge_pairs())))
        }

    @property
    def vocab(self) -> frozenset[str] | None:
        """The units that may be written, or None for all. Assign to change them."""
        units = self._model.vocabulary
        return None if units is None else frozenset(words_of(units))

    @vocab.setter
    def vocab(self, units: Iterable[str] | None) -> None:
        self._configure(self._fixed_options(), units, self.glossaries)

    @property
    def glossaries(self) -> tuple[str, ...]:
        return self._model.glossary.patterns

    @glossaries.setter
    def glossaries(self, patterns: Iterable[str] | None) -> None:
        self._configure(self._fixed_options(), self.vocab, patterns)

    def _fixed_options(self) -> ModelOptions:
        model = self._model
        return ModelOptions(
            model, separator=model.notation.separator or DEFAULT_SEPARATOR * model.has_all_units
        )

    def _configure(
        self, options: ModelOptions, vocab: Iterable[str] | None, glossaries: Iterable[str] | None
    ) -> None:
        if isinstance(vocab, str):
            raise TypeError("vocab must be a set of units; see read_vocabulary")
        units = vocab if vocab is None or hasattr(vocab, "read") else frozenset(vocab)
        patterns = glossaries if isinstance(glossaries, str) else tuple(glossaries or ())
        options = options._replace(vocabulary=units, glossaries=patterns)
        self._model: Model = load_model(options, FileSet(), Warner())
        self.__setstate__({})

    def process_line(self, line: str, dropout: float = 0) -> str:
        """Segment a line, as `bpe apply` does. Outer whitespace stays.

        With dropout, each call draws a seed from `random`, so `random.seed` makes it repeatable.
        """
        engine = self._engine if len(line) < HUGE_TEXT else Engine(self._engine.shared)
        if "\ufeff" in line:
            lines = Buffer(line.encode())
            drop_boms(lines, on_every_line=True)
            line = lines.read().decode()
        if dropout and (draw := Dropout.checked(float(dropout), random.getrandbits(64))):
            engine.rng.start_block(draw.probability, draw.seed, 0)
            return engine.dropout_segmenter.segment_text(line, engine.shared.dropout_unit_cache)
        return engine.segmenter.segment_text(line, engine.shared.unit_cache)

    def segment(self, sentence: str, dropout: float = 0) -> str:
        """Segment a sentence, without the spaces and line ends around it."""
        return self.process_line(sentence.strip(" \r\n"), dropout)

    def segment_tokens(self, tokens: Iterable[str], dropout: float = 0) -> list[str]:
        """Segment words, and return all their units."""
        if isinstance(tokens, str):
            raise TypeError("tokens must be a list of words, not one string; see segment")
        segmented = self.process_line(" ".join(tokens).strip(" "), dropout)
        return segmented.split(" ") if segmented else []


def read_vocabulary(vocab_file: Source, threshold: int | None = None) -> set[str]:
    """The units of a vocabulary file whose count reaches the threshold."""
    return set(words_of(read_units([input_from(vocab_file)], threshold)))


def learn_bpe(
    infile: Source,
    outfile: str | os.PathLike[str] | IO[str],
    num_symbols: int,
    min_frequency: int = 2,
    verbose: bool = False,
    is_dict: bool = False,
    total_symbols: bool = False,
    num_workers: int = -1,
) -> None:
    """Learn codes from a path, an open file or a list of lines, as `bpe learn` would.

    `outfile` is a path or an open text file. `verbose` logs each merge to the "bpe_cli" logger.
    """
    tokenizer = learn(
        [infile],
        outfile if isinstance(outfile, str | os.PathLike) else None,
        symbols=num_symbols,
        min_frequency=min_frequency,
        verbose=verbose,
        dict_input=is_dict,
        total_symbols=total_symbols,
        num_workers=num_workers,
    )
    if not isinstance(outfile, str | os.PathLike):
        outfile.write(codes_file(tokenizer._state.codes).decode())


def decode(text: str, separator: str = DEFAULT_SEPARATOR, scheme: str = "chars") -> str:
    """Undo a segmentation.

    >>> decode("low@@ er")
    'lower'
    """
    model = load_model(ModelOptions(scheme=scheme, separator=separator), FileSet(), Warner())
    units, decoded = Buffer(text.encode()), Buffer()
    drop_boms(units, on_every_line=True)
    Decoding.of(model, reads_ids=False).decoder().decode(units, decoded)
    return decoded.read().decode()
