"""The vocabulary file that each translation toolkit reads."""

import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bpe_cli.errors import BpeError, quoted
from bpe_cli.formats.dictionaries.line_formats import EOLE, FAIRSEQ, JOEYNMT, MARIAN
from bpe_cli.formats.dictionaries.numbering import (
    BLANK,
    Numbering,
    numbered,
    numbering_for_export,
    placeholder,
    units_of,
)
from bpe_cli.kernels.units.table import Kind
from bpe_cli.model.model import Model
from bpe_cli.model.parts import CONTROLS, PADDING, Controls
from bpe_cli.reporter import Reporter

Entries = Sequence[tuple[str, int]]  # units and their counts

LONGEST_YAML_KEY = 1000  # YAML needs another form for keys beyond 1,024 characters


class Toolkit(NamedTuple):
    write: Callable[[Entries], str]  # given them in the order of their ids
    controls: Sequence[str]  # what it puts first
    can_read: Callable[[str], bool]
    insists: bool = True  # or else it finds its controls wherever they are
    adds_controls: bool = True  # to a file that lacks them
    splits_at_any_space: bool = False  # in its text, although its dictionary can hold one
    shares_ids: bool = False  # with a SentencePiece model, which it can read in its place


def toolkit_vocabulary(
    name: str, entries: Entries, model: Model | None, kept: Numbering | None, reporter: Reporter
) -> bytes:
    """The kept ids, then these entries, then the other units that the model can make."""
    toolkit, counts = TOOLKITS[name], dict(entries)
    if model is None and kept is None:
        unreadable = [unit for unit in counts if not toolkit.can_read(unit)]
        first = [] if toolkit.adds_controls else toolkit.controls
        units = list(numbered([*first, *filter(toolkit.can_read, counts)]))
        action = "left out"
    else:
        numbering = _numbering(name, list(counts), model, kept)
        if kept is not None and not kept.roles().items() <= numbering.roles().items():
            reporter.note(f"the control tokens of {kept.name} moved to where {name} needs them")
        units, unreadable = _spelled(numbering, toolkit)
        action = "wrote placeholders for"
    if unreadable:
        has_bytes = model is not None and model.alphabet.byte_fallback
        advice = f"; `bpe apply --toolkit {name}` writes their bytes" if has_bytes else ""
        reporter.warn(
            f"{action} {len(unreadable)} units that {name} cannot read, "
            f"such as {quoted(unreadable[0])}{advice}"
        )
    return toolkit.write([(unit, counts.get(unit, 1)) for unit in units]).encode()


def _numbering(
    name: str, counted: list[str], model: Model | None, kept: Numbering | None
) -> Numbering:
    toolkit = TOOLKITS[name]
    controls = [PADDING if control == BLANK else control for control in toolkit.controls]
    units = []
    if model is not None and model.has_ids:
        numbering = numbering_for_export(model, kept)
        known = {*numbering.ids, *numbering.control_names.values()}
        for unit in sorted(set(counted) - known):
            raise BpeError(f"the vocabulary has {quoted(unit)}, which the codes cannot make")
    else:
        # What it cannot read comes late, so the rest have the same ids as without codes.
        units = [*filter(toolkit.can_read, counted), *counted, *(units_of(model) if model else [])]
        numbering = kept or Numbering({})
    if len(set(numbering.roles().values())) < len(numbering.roles()):  # GPT-2's one for everything
        numbering = numbering._replace(controls=Controls())
    keeps_places = kept is not None or (toolkit.shares_ids and bool(numbering.ids))
    if toolkit.insists or not keeps_places:
        numbering = numbering.starting_with(controls, name)
    numbering = numbering.having(controls)
    # To the toolkit, such a word is its control, so no id of the word's own would ever be used.
    taken = {*numbering.roles(), *numbering.control_names.values()}
    return numbering.extended(unit for unit in units if unit not in taken)


def _spelled(numbering: Numbering, toolkit: Toolkit) -> tuple[list[str], list[str]]:
    """What to write for each id, and the units that had to be replaced."""
    controls = {
        number: BLANK if control == PADDING and BLANK in toolkit.controls else control
        for control, number in numbering.roles().items()
    }
    names, unreadable = numbering.names(), []
    for number, unit in enumerate(names):
        if number in controls:
            names[number] = controls[number]
        elif unit in controls.values() or not toolkit.can_read(unit):
            names[number] = placeholder(unit)
            unreadable.append(unit)
    return names, unreadable


def unreadable_units(model: Model, name: str) -> tuple[str, ...]:
    """List the units that this toolkit would not find in its dictionary, or would split."""
    toolkit = TOOLKITS["opennmt" if name.startswith("eole") else name]
    units = (unit for unit, _, kind in model.units.rows() if kind in (Kind.normal, Kind.term))
    return tuple(
        unit
        for unit in units
        if unit in toolkit.controls
        or not toolkit.can_read(unit)
        or (toolkit.splits_at_any_space and unit.split() != [unit])
    )


def _fairseq(entries: Entries) -> str:
    return "".join(f"{unit} {count}\n" for unit, count in entries if unit not in FAIRSEQ)


def _marian(entries: Entries) -> str:
    lines = []
    for number, (unit, _) in enumerate(entries):
        key = _yaml_string(unit)
        # To YAML 1.1, U+2028 and U+2029 end a line, which only a key of this form may span.
        # CTranslate2 takes the quotes off such a key twice.
        spans_lines = re.search("[\u2028\u2029]", unit) and unit[0] + unit[-1] not in ("''", '""')
        is_explicit = spans_lines or len(key.encode()) > LONGEST_YAML_KEY
        lines.append(f"? {key}\n: {number}\n" if is_explicit else f"{key}: {number}\n")
    return "".join(lines)


def _sockeye(entries: Entries) -> str:
    return json.dumps(numbered(unit for unit, _ in entries), ensure_ascii=False, indent=4) + "\n"


def _opennmt(entries: Entries) -> str:
    return "".join(f"{unit}\t{count}\n" for unit, count in entries)


def _joeynmt(entries: Entries) -> str:
    return "".join(f"{unit}\n" for unit, _ in entries)


def _without(pattern: str) -> Callable[[str], bool]:
    return lambda unit: not re.search(pattern, unit)


TOOLKITS = {
    "fairseq": Toolkit(_fairseq, FAIRSEQ, _without("[ \r\n]"), splits_at_any_space=True),
    "marian": Toolkit(
        _marian,
        MARIAN,
        _without("(?s).[\0\4\r\n]|[\0\4\r\n]."),
        insists=False,
        adds_controls=False,
        shares_ids=True,
    ),
    "sockeye": Toolkit(
        _sockeye, CONTROLS, lambda unit: True, adds_controls=False, splits_at_any_space=True
    ),
    "opennmt": Toolkit(_opennmt, EOLE, _without(r"\s"), insists=False),
    "joeynmt": Toolkit(_joeynmt, JOEYNMT, lambda unit: unit.splitlines() == [unit]),
}


def _yaml_string(text: str) -> str:
    """Quoted for both Marian and CTranslate2, which knows \\xNN only as a whole unit."""
    if len(text) == 1 and re.match("[\0-\x1f\x7f-\x9f]", text):
        return f'"\\x{ord(text):02x}"'
    if text.startswith("\\x"):
        return "'" + text.replace("'", "''") + "'"
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
