"""What the dictionaries that spell out their ids have in common: the checks, and control tokens."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from bpe_cli.errors import BpeError, quoted
from bpe_cli.model.controls import END_OF_TEXT, never_text
from bpe_cli.model.model import Model
from bpe_cli.model.numbering import CONTROLS, END, PADDING, START, UNKNOWN, Numbering

BLANK, MASK = "<blank>", "<mask>"  # eole pads with the first
CONTROL_NAMES = (*CONTROLS, BLANK, MASK, END_OF_TEXT)
ID_LIMIT = 1 << 31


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
    try:
        "".join(ids).encode()
    except UnicodeEncodeError:
        raise BpeError("a unit holds half of a surrogate pair, which is no character") from None
    return ids


def by_name(
    ids: dict[str, int], model: Model | None = None, reserved: Sequence[str] = CONTROLS
) -> Numbering:
    """A name that the file's owner has not reserved is a control only if no text can yield it."""
    names = [name for name in CONTROL_NAMES if name in ids]
    if model is not None:
        sure = {*reserved, *never_text([name for name in names if name not in reserved], model)}
        names = [name for name in names if name in sure]
    controls = {name: ids[name] for name in names}

    def first(*names: str) -> int | None:
        return next((controls[name] for name in names if name in controls), None)

    # GPT-2 has one token for everything.
    shared = [] if END in controls else [END_OF_TEXT]
    roles = [first(PADDING, BLANK), *(first(name, *shared) for name in (UNKNOWN, START, END))]
    padding, unknown, start, end = roles
    if end is None and unknown is None and (ids.get("eos"), ids.get("UNK")) == (0, 1):
        end, unknown = 0, 1  # Nematus's names, which Marian takes too
    others = frozenset(controls.values()).difference(roles)
    return Numbering(ids, padding, unknown, start, end, others)
