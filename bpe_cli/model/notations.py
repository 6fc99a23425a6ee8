"""Notations: how units are written, which of them may be, and how they are read back."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from bpe_cli.errors import OptionError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.encode.alphabet import END_OF_WORD

if TYPE_CHECKING:  # each command imports only the kernels that it runs
    from bpe_cli.kernels.encode.merge_table import MergeTable
    from bpe_cli.kernels.rewrite.writers import Writer
    from bpe_cli.model.model import Model
    from bpe_cli.model.segmentation import NewCutter

DEFAULT_SEPARATOR = "@@"


class Decoder(Protocol):
    def decode(self, block: Buffer, target: Buffer) -> None: ...


class Output(NamedTuple):
    """What follows the merges."""

    cutters: "list[NewCutter]"
    writer: "Writer"  # of units
    names: list[str]  # the units by the index that the cutters leave, if ids are wanted
    gap: int = 0  # as a NameWriter takes it


class Notation(Protocol):
    description: str

    def output(self, model: "Model", table: "MergeTable") -> Output: ...

    def units(self, model: "Model") -> list[str]:
        """The units that the codes name, as they are written."""

    def joiner(self, model: "Model") -> Callable[[], Decoder] | None:
        """Makes the decoder of written units, or is None if they are simply put side by side."""


class Separators:
    """A unit that does not end its word is followed by a separator: `low@@ est`."""

    description = "units with separators"

    def output(self, model: "Model", table: "MergeTable") -> Output:
        from bpe_cli.kernels.encode.undoer import MergeUndoer
        from bpe_cli.kernels.rewrite.writers import SeparatorWriter

        separator = model.separator.encode()
        undoer = partial(MergeUndoer, table, separator, model.vocabulary)
        writer = SeparatorWriter(separator)
        if model.ids is None:
            return Output([undoer], writer, [])
        from bpe_cli.kernels.encode.numberers import TextNumberer, index_table

        names = list(model.ids.ids)
        numberer = partial(TextNumberer, writer, index_table(names))
        return Output([undoer, numberer], writer, [" ", *names])  # no unit is a space

    def units(self, model: "Model") -> list[str]:
        from bpe_cli.model.schemes import PAPER

        units = []
        for left, right in model.codes.pairs():
            for symbol in (left, right, left + right):
                text = symbol.removesuffix(END_OF_WORD)
                if text == symbol:
                    units.append(text + model.separator)
                if text and (text != symbol or model.scheme is PAPER):
                    units.append(text)
        return list(dict.fromkeys(units))

    def joiner(self, model: "Model") -> Callable[[], Decoder]:
        from bpe_cli.kernels.rewrite.decoders import SeparatorDecoder

        if not model.separator:
            raise OptionError("separator", "is empty, so the text cannot be decoded")
        return partial(SeparatorDecoder, model.scanner(), model.separator.encode())


class ByteTokens:
    """GPT-2's: each byte is a visible character, and a space is `Ġ`: `Ġlow est`."""

    description = "GPT-2's tokens"

    def output(self, model: "Model", table: "MergeTable") -> Output:
        from bpe_cli.kernels.rewrite.writers import NameWriter, byte_level_names

        names, gap = byte_level_names(table.compounds(), byte_spelling().values())
        units = [] if model.ids is None else [name.decode() for name in names]
        return Output([], NameWriter(names, gap=gap), units, gap)

    def units(self, model: "Model") -> list[str]:
        merged = [left + right for left, right in model.codes.pairs()]
        return list(dict.fromkeys(sorted(byte_spelling().values()) + merged))

    def joiner(self, model: "Model") -> Callable[[], Decoder]:
        from bpe_cli.kernels.rewrite.decoders import ByteDecoder

        return partial(ByteDecoder, byte_spelling())


class Marks:
    """SentencePiece's: a word starts with `▁`, and a byte can be a unit: `▁low est <0xC3>`."""

    description = "units of the raw scheme"

    def output(self, model: "Model", table: "MergeTable") -> Output:
        from bpe_cli.kernels.encode.numberers import RawNumberer
        from bpe_cli.kernels.rewrite.writers import MarkWriter

        inventory = model.codes.inventory
        assert inventory is not None
        names = [] if model.ids is None else model.codes.units()
        numberer = partial(RawNumberer, inventory, model.vocabulary)
        return Output([numberer], MarkWriter(), names)

    def units(self, model: "Model") -> list[str]:
        return model.codes.units()

    def joiner(self, model: "Model") -> None:
        return None


def byte_units() -> dict[str, bytes]:
    return {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}


def byte_spelling() -> dict[int, str]:
    """A byte that is visible in Latin-1 is that character; the rest are U+0100 and up, in order."""
    invisible = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    spelling = {byte: chr(byte) for byte in range(256)}
    return spelling | {byte: chr(0x100 + position) for position, byte in enumerate(invisible)}
