"""Ids as files list them: by the unit's written name. They go into a model's table, and back."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bpe_cli.errors import BpeError, OptionError, quoted
from bpe_cli.kernels.units.strings import number_written
from bpe_cli.kernels.units.table import Kind, UnitTable
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.model import Model
from bpe_cli.model.parts import (
    CONTROLS,
    END,
    END_OF_TEXT,
    END_OF_WORD,
    PADDING,
    START,
    UNKNOWN,
    Controls,
    Marking,
    byte_names,
)
from bpe_cli.pipeline.spelling import compile_alphabet, written_rows
lazy from bpe_cli.formats.merges import merges_that_fire

BLANK, MASK = "<blank>", "<mask>"  # eole pads with the first
CONTROL_NAMES = (*CONTROLS, BLANK, MASK, END_OF_TEXT)
ID_LIMIT = 1 << 31
MOST_UNUSED_IDS = 1 << 20  # an export writes a line for each


class Numbering(NamedTuple):
    """The ids that a model was trained with, or that an export will give."""

    ids: Mapping[str, int]  # of each unit that is not a control, spelled as `apply` writes it
    controls: Controls = Controls()
    control_names: Mapping[int, str] = {}  # of those, and of others such as <mask>, by id
    name: str = "the codes"  # for messages

    def roles(self) -> dict[str, int]:
        """Give the ids of those of the four CONTROLS that there are, by their usual names."""
        found = zip(CONTROLS, self.controls, strict=True)
        return {control: number for control, number in found if number is not None}

    def size(self) -> int:
        return max([-1, *self.ids.values(), *self.control_names]) + 1

    def names(self) -> list[str]:
        """List what has each id. Most formats can only count, so gaps are filled."""
        names = {number: unit for unit, number in self.ids.items()} | dict(self.control_names)
        if (unused := self.size() - len(names)) > MOST_UNUSED_IDS:
            raise BpeError(f"{self.name} leaves {unused:,} ids unused, too many to write out")
        return [names.get(number) or f"<unused-{number}>" for number in range(self.size())]

    def extended(self, units: Iterable[str]) -> Numbering:
        """New units follow the last id, unless a placeholder has kept one for them."""
        ids, unused = dict(self.ids), itertools.count(self.size())
        for unit in units:
            if unit not in ids:
                kept = ids.pop(placeholder(unit), None)
                ids[unit] = next(unused) if kept is None else kept
        return self._replace(ids=ids)

    def having(self, controls: Iterable[str]) -> Numbering:
        """Those of these CONTROLS that it lacks follow the last id."""
        lacking = [control for control in controls if control not in self.roles()]
        new = dict(zip(lacking, itertools.count(self.size())))
        return self._with_roles(self.roles() | new, self.control_names)

    def starting_with(self, controls: Sequence[str], owner: str) -> Numbering:
        """These CONTROLS get the first ids, and change places with any others. No unit moves."""
        old, first = self.roles(), numbered(controls)
        kept = {n: name for n, name in self.control_names.items() if n not in old.values()}
        for unit, number in [*self.ids.items(), *((name, n) for n, name in kept.items())]:
            if number < len(first):
                raise BpeError(
                    f"{owner} needs the ids 0 to {len(first) - 1} for its control tokens, "
                    f"but {self.name} gives {number} to {quoted(unit)}"
                )
        vacated = (old[control] for control in first if old.get(control, 0) >= len(first))
        others = {
            control: number if number >= len(first) else next(vacated)
            for control, number in old.items()
            if control not in first
        }
        return self._with_roles(first | others, kept)

    def _with_roles(self, roles: dict[str, int], names: Mapping[int, str]) -> Numbering:
        names = {number: control for control, number in roles.items()} | dict(names)
        return self._replace(controls=Controls(*map(roles.get, CONTROLS)), control_names=names)


def placeholder(unit: str) -> str:
    """Name what keeps a unit's id in a file that cannot hold the unit itself."""
    return f"<unit-{unit.encode().hex()}>"


def numbered(units: Iterable[str]) -> dict[str, int]:
    """Number them from 0, in order and without repeats."""
    return {unit: number for number, unit in enumerate(dict.fromkeys(units))}


def checked_ids(ids: Any) -> dict[str, int]:
    if not isinstance(ids, dict) or set(map(type, ids.values())) != {int}:
        raise BpeError("expected a JSON object of units and their ids, such as vocab.json")
    numbers = set(ids.values())
    if min(numbers) < 0 or max(numbers) >= ID_LIMIT:
        unit = next(unit for unit, number in ids.items() if not 0 <= number < ID_LIMIT)
        raise BpeError(f"the id of {quoted(unit)} is not between 0 and {ID_LIMIT - 1}")
    if len(numbers) < len(ids):
        ((repeated, _),) = Counter(ids.values()).most_common(1)
        first, second, *_ = (quoted(unit) for unit, number in ids.items() if number == repeated)
        raise BpeError(f"{first} and {second} both have the id {repeated}")
    return ids


def by_name(
    ids: dict[str, int], model: Model | None = None, reserved: Sequence[str] = CONTROLS
) -> Numbering:
    """Take the controls out of `ids`. Beyond the `reserved` ones, a word of the text is none."""
    if (ids.get("eos"), ids.get("UNK")) == (0, 1):  # Nematus's names, which Marian tries first
        del ids["eos"], ids["UNK"]
        return Numbering(ids, Controls(unknown=1, end=0), {0: "eos", 1: "UNK"})
    controls = {
        name: ids.pop(name)
        for name in CONTROL_NAMES
        if name in ids and (name in reserved or model is None or not _is_word(name, model))
    }

    def first(*names: str) -> int | None:
        return next((controls[name] for name in names if name in controls), None)

    shared = [] if END in controls else [END_OF_TEXT]  # GPT-2 starts and ends with one token
    roles = Controls(
        first(PADDING, BLANK), first(UNKNOWN), first(START, *shared), first(END, *shared)
    )
    return Numbering(ids, roles, {number: name for name, number in controls.items()})


def _is_word(name: str, model: Model) -> bool:
    """People protect <mask> with a glossary, which leaves no trace in codes with separators."""
    if model.alphabet.ends_words and (name == MASK or model.units.index(name + END_OF_WORD)):
        return True
    return model.alphabet.marking is not Marking.END_GLUED and model.units.index(name) > 0


def with_ids(model: Model, numbering: Numbering, added: Sequence[AddedToken] = ()) -> Model:
    """Give the model's units these ids in place of any others.

    `added` has the tokens to look for in a text. By default, they are the controls.
    """
    units, ids = model.units.copy(with_ids=False), dict(numbering.ids)
    if model.alphabet.byte_fallback:
        units.add([(name, ids.pop(name)) for name in byte_names() if name in ids], Kind.byte)
    number_written(units, ids.items(), compile_alphabet(model), model.notation.separator.encode())
    if not added and model.splitter.keeps_spaces:
        names = numbering.control_names.items()
        added = [AddedToken(name, number, special=True) for number, name in names]
        plain = (token for token in model.added_tokens if not token.special)
        added += [token._replace(id=ids.get(token.text, -1)) for token in plain]
    units.add(((token.text, token.id) for token in added if not token.special), Kind.added)
    units.add(((name, number) for number, name in numbering.control_names.items()), Kind.control)
    return model._replace(
        units=units,
        added_tokens=tuple(added),
        controls=numbering.controls,
        ids_from=numbering.name,
        origin=None,
    )


def numbering_of(model: Model) -> Numbering:
    """List the ids that the model's table holds."""
    assert model.ids_from is not None
    rows = [row for row in written_rows(model) if row[1] >= 0 and row[2] != Kind.control]
    rows.sort(key=lambda row: row[2] != Kind.added)  # where names are alike, the later one stays
    controls = {number: name for name, number, _ in model.units.rows(Kind.control) if number >= 0}
    ids = {name: number for name, number, _ in rows if number not in controls}
    return Numbering(ids, model.controls, controls, model.ids_from)


def numbering_for_export(model: Model, kept: Numbering | None) -> Numbering:
    """Return the model's own ids, or else the kept ones and the units that those lack."""
    own = numbering_of(model)
    return own if kept is None else kept.extended(own.ids)


def units_of(model: Model, characters: str = "") -> list[str]:
    """List the units that codes without ids can write, in the order in which they get ids.

    Where any character is a unit, those of the merges and these come first, inside a word and at
    its end.
    """
    if model.has_all_units:
        merged = (left + right for left, right in merges_that_fire(model))
        return list(dict.fromkeys([*model.fixed_units, *merged]))
    if not model.notation.separator:
        raise OptionError("separator", "is empty, so units that end a word look like the others")
    letters = {*characters, *model.units.merge_lines().decode().replace(END_OF_WORD, "")}
    symbols = [each + end for each in sorted(letters - {" ", "\n"}) for end in ("", END_OF_WORD)]
    if model.alphabet.marking is Marking.END_ALONE:  # a symbol without the mark can end a word too
        for name, _, _ in model.units.rows():
            text = name.removesuffix(END_OF_WORD)
            symbols += [name] * (text == name) + [text + END_OF_WORD] * bool(text)
    else:
        symbols += [left + right for left, right in merges_that_fire(model)]
    table = UnitTable(len(symbols))
    table.add((symbol, -1) for symbol in symbols)
    return [name for name, _, _ in written_rows(model._replace(units=table))]
