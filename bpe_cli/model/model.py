"""The model: all that decides a segmentation. `bpe_cli.options.load_model` builds one."""

from typing import NamedTuple

from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.units.table import BASIC_CHARACTERS, Kind, UnitTable
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.glossary import Glossary
from bpe_cli.model.normalizers import Normalizer
from bpe_cli.model.parts import (
    SPACE_MARK,
    Alphabet,
    Controls,
    Learning,
    Marking,
    Merging,
    Notation,
    Origin,
    Splitter,
    byte_spelling,
)


class Model(NamedTuple):
    """It is immutable, and can be pickled. Text goes through its parts from top to bottom."""

    scheme: str  # the preset's name, or the kind of a published model; for messages and headers
    splitter: Splitter
    alphabet: Alphabet
    notation: Notation = Notation()
    normalizer: Normalizer = ()
    added_tokens: tuple[AddedToken, ...] = ()
    units: UnitTable = UnitTable()
    merging: Merging = Merging()
    learning: Learning = Learning()
    controls: Controls = Controls()
    ids_from: str | None = None  # what gave the units their ids, if they have any; for messages
    origin: Origin | None = None  # if the model is a published one

    # The user's options set the rest.
    given_glossary: Glossary = Glossary()
    vocabulary: WordTable | None = None  # the only units that may be written
    avoided: tuple[str, ...] = ()  # units that are cut smaller, since a toolkit cannot read them
    allow_special: bool = False
    toolkit_note: str = ""  # it says whose dictionary we took it for, if the file left that open

    @property
    def has_ids(self) -> bool:
        return self.ids_from is not None

    @property
    def has_all_units(self) -> bool:
        """Whether the table holds every unit. With separators, any character is a unit too."""
        return not self.alphabet.ends_words

    @property
    def numbers_units(self) -> bool:
        """Whether each unit is looked up in the table, so that the model has a size in ids."""
        return self.has_ids or self.has_all_units

    @property
    def glossary(self) -> Glossary:
        """A table that holds every unit holds the terms too."""
        if not self.has_all_units:
            return self.given_glossary
        terms = (name.replace(SPACE_MARK, " ") for name, _, _ in self.units.rows(Kind.term))
        return Glossary(terms=tuple(terms))

    @property
    def boundary_mark(self) -> str:
        """It shows in written units where words meet: `@@`, `▁` or `Ġ`."""
        if self.alphabet.ends_words:
            return self.notation.separator
        return byte_spelling()[ord(" ")] if self.alphabet.bytewise else SPACE_MARK

    @property
    def unexpected_mark(self) -> str:
        """A text with many of these seems segmented already. `Ġ` is also a Maltese letter."""
        return "" if self.alphabet.bytewise else self.boundary_mark

    @property
    def fixed_units(self) -> list[str]:
        """The units that even a model without merges has."""
        if self.alphabet.bytewise:
            return sorted(byte_spelling().values())
        return list(BASIC_CHARACTERS if self.alphabet.marking is Marking.WORD_START else "")

    def with_merges(self, lines: bytes) -> Model:
        """Add merges after the model's own. Each line is exactly `left right`."""
        units = self.units.copy() if self.units else UnitTable(len(lines) // 8)
        units.add((name, -1) for name in self.fixed_units if not self.units)
        units.add_merge_lines(lines)
        return self._replace(units=units)

    def first(self, merges: int) -> Model:
        """Keep that many merges, or all for -1. A published model keeps all its ids."""
        if not 0 <= merges <= self.units.merge_count:
            return self
        fixed = max(map(self.units.index, self.fixed_units), default=0)
        units = self.units.first(merges, len(self.units) if self.origin else fixed)
        is_whole = self.merging.whole_pieces and merges == self.units.merge_count
        return self._replace(units=units, merging=self.merging._replace(whole_pieces=is_whole))

    def first_ids(self, ids: int) -> Model:
        """Keep as many merges as leave so many ids, or at least the units that are fixed."""
        units = self.units
        if self.origin is not None:
            return self.first(max(units.merge_count - max(units.id_limit() - ids, 0), 0))
        ids = min(max(ids, *map(units.index, self.fixed_units)), len(units))
        return self._replace(units=units.first(units.merges_within(ids), ids))

    def control_unit(self, number: int | None) -> int:
        """Return the unit of the control with this id, or 0."""
        named = (name for name, own, _ in self.units.rows(Kind.control) if own == number)
        return self.units.index(next(named, ""), reserved=True)
