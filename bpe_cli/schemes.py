"""The schemes: how a word becomes symbols, and how units are written and read back."""

from collections.abc import Callable, Mapping
from typing import Protocol

from bpe_cli.errors import BpeError, UsageError, quoted
from bpe_cli.kernels.alphabet import Alphabet
from bpe_cli.kernels.memory import Buffer
from bpe_cli.kernels.merges import MergeTable
from bpe_cli.kernels.scan import Scanner
from bpe_cli.kernels.spans import Cutter
from bpe_cli.kernels.writers import NameWriter, SeparatorWriter, Writer

DEFAULT_SEPARATOR = "@@"

NewCutter = Callable[[], Cutter]


class Decoder(Protocol):
    def decode(self, block: Buffer, target: Buffer) -> None: ...


class Scheme:
    """Words are characters and an end-of-word mark. Units are written with a separator."""

    marks_units = True  # so merges can be undone, and separators in the text mean something
    refused_options = frozenset({"ids"})

    def __init__(
        self, name: str, header: bytes, explicit_header: bytes, *, as_in_paper: bool = False
    ) -> None:
        self.name = name
        self.header = header
        self.explicit_header = explicit_header  # for codes that look like another scheme's
        self.lone_mark = self.ties_to_first = as_in_paper

    def alphabet(self, respelling: Mapping[int, str] | None = None) -> Alphabet:
        return Alphabet(respelling or {}, glued_mark=not self.lone_mark, lone_mark=self.lone_mark)

    def scanner(self, tabs_in_words: bool) -> Scanner:
        return Scanner(tabs_in_words)

    def splitters(self) -> list[NewCutter]:
        """The cutters that come before any merging."""
        return []

    def writer(self, table: MergeTable, separator: str, ids: Mapping[str, int] | None) -> Writer:
        return SeparatorWriter(encode_separator(separator))

    def decoder(self, separator: str, tabs_in_words: bool) -> Decoder:
        from bpe_cli.kernels.decoder import SeparatorDecoder

        if not separator:
            raise UsageError("text with an empty separator cannot be decoded")
        return SeparatorDecoder(self.scanner(tabs_in_words), encode_separator(separator))

    def refuse_unsupported(self, **given: object) -> None:
        """Raise if any of these options is set, and means nothing in this scheme."""
        for option in sorted(self.refused_options):
            if given.get(option):
                flag = option.replace("_", "-")
                raise UsageError(f"--{flag} does not go with the {self.name} scheme")


class ByteScheme(Scheme):
    """GPT-2's: words are bytes, spaces included. Units are written as tokens or ids."""

    marks_units = False
    refused_options = frozenset(
        [
            "separator",
            "vocabulary",
            "glossaries",
            "glossary_file",
            "tabs_in_words",
            "dict_input",
            "transliterate",
        ]
    )

    def alphabet(self, respelling: Mapping[int, str] | None = None) -> Alphabet:
        return Alphabet(byte_spelling(), bytewise=True)

    def scanner(self, tabs_in_words: bool) -> Scanner:
        from bpe_cli.kernels.cutters.gpt2 import ChunkScanner  # imports regex, which is slow

        return ChunkScanner()

    def splitters(self) -> list[NewCutter]:
        from bpe_cli.kernels.cutters.gpt2 import ChunkCutter

        return [ChunkCutter]

    def writer(self, table: MergeTable, separator: str, ids: Mapping[str, int] | None) -> Writer:
        names = {ord(spelled): spelled.encode() for spelled in byte_spelling().values()}
        names |= table.compounds()
        if ids is None:
            return NameWriter(names)
        try:
            return NameWriter(
                {symbol: b"%d" % ids[name.decode()] for symbol, name in names.items()}
            )
        except KeyError as missing:
            raise BpeError(
                f"the file of ids lacks the token {quoted(missing.args[0])}; is it for other codes?"
            ) from None

    def decoder(self, separator: str, tabs_in_words: bool) -> Decoder:
        from bpe_cli.kernels.decoder import ByteDecoder

        return ByteDecoder(byte_spelling())


CHARS = Scheme("chars", b"#version: 0.2\n", b"#version: 0.2.0\n")
PAPER = Scheme("paper", b"", b"#version: 0.1\n", as_in_paper=True)
GPT2 = ByteScheme("gpt2", b"#version: 0.2 gpt2\n", b"#version: 0.2 gpt2\n")
SCHEMES = {scheme.name: scheme for scheme in (CHARS, PAPER, GPT2)}


def byte_spelling() -> dict[int, str]:
    """A byte that is visible in Latin-1 is that character; the rest are U+0100 and up, in order."""
    invisible = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    spelling = {byte: chr(byte) for byte in range(256)}
    return spelling | {byte: chr(0x100 + position) for position, byte in enumerate(invisible)}


def encode_separator(separator: str) -> bytes:
    if not Scanner().is_within_word(separator):
        raise UsageError(
            f"the separator {quoted(separator)} holds whitespace, so the text could not be decoded"
        )
    return separator.encode()
