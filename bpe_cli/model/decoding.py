"""A model compiled to decoders: from its units or ids, or whatever a network wrote, to text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from bpe_cli.errors import TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.encode.alphabet import START_OF_WORD
from bpe_cli.kernels.rewrite.decoders import Replacements, TokenReplacer
from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.model.controls import END_OF_TEXT, never_text
from bpe_cli.model.model import Model
from bpe_cli.model.notations import Decoder, Separators, byte_units
from bpe_cli.model.numbering import END, PADDING, START

SILENT_CONTROLS = (PADDING, START, END, END_OF_TEXT)


class Decoding(NamedTuple):
    """Read-only, and shared by threads. Each thread makes its own decoder from it."""

    stages: Sequence[Callable[[], Decoder]]

    @classmethod
    def of(cls, model: Model) -> "Decoding":
        joiner = model.scheme.notation.joiner(model)
        if model.ids is None:
            complaint = None
            units = dict.fromkeys(_dropped_controls(model), "")
            units |= {} if joiner else {unit: unit for unit in byte_units()}
        else:
            complaint = f"is not an id of {model.ids.name}"
            units = {str(number): unit for number, unit in model.ids.units_by_id().items()}
        if joiner and not units:
            return cls([joiner])
        texts = Replacements(_texts(units, not joiner, model.tabs_in_words))
        replacer = partial(
            TokenReplacer, Scanner(model.tabs_in_words), texts, not joiner, complaint
        )
        return cls([replacer, joiner] if joiner else [replacer])

    def decoder(self) -> Decoder:
        first, *rest = (new() for new in self.stages)
        return _InTurn(first, *rest) if rest else first


def _dropped_controls(model: Model) -> list[str]:
    """Only those that `apply` cannot have written."""
    if model.scheme.lists_units:
        return [PADDING, START, END]  # any other could be a term
    if not isinstance(model.scheme.notation, Separators):
        return list(SILENT_CONTROLS)  # GPT-2's pattern cuts them all
    return never_text(SILENT_CONTROLS, model) if model.codes.lines else []


def _texts(units: dict[str, str], is_raw: bool, tabs_in_words: bool) -> dict[str, bytes]:
    """What each token is replaced by. None may add a line or a column."""
    breaks = b"\n\r" if tabs_in_words else b"\n\r\t"
    as_spaces = bytes.maketrans(breaks, b" " * len(breaks))
    as_bytes = byte_units() if is_raw else {}
    mark = START_OF_WORD if is_raw else " "
    return {
        token: (as_bytes.get(unit) or unit.replace(mark, " ").encode()).translate(as_spaces)
        for token, unit in units.items()
    }


class _InTurn:
    def __init__(self, first: Decoder, second: Decoder) -> None:
        self._first, self._second, self._between = first, second, Buffer()

    def decode(self, block: Buffer, target: Buffer) -> None:
        self._first.decode(block, self._between)
        try:
            self._second.decode(self._between, target)
        except TextError as error:
            # Both texts have the same lines, so find that line's start in the first.
            lines = self._between.read().count(b"\n", 0, error.offset)
            error.offset = block.size - len(block.read().split(b"\n", lines)[-1])
            raise
