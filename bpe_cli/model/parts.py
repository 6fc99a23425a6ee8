"""The parts of a model, as plain data. `bpe_cli.pipeline` turns them into kernels."""

import enum
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bpe_cli.model.normalizers import Normalizer
from bpe_cli.model.patterns import Split

END_OF_WORD = "</w>"
SPACE_MARK = "▁"
DEFAULT_SEPARATOR = "@@"
EVERY_BYTE = bytes(range(256))  # as a Splitter's `glued`, it lets no space start a piece
# In raw codes these have the ids 0 to 3. Every toolkit spells them like this.
CONTROLS = PADDING, UNKNOWN, START, END = "<pad>", "<unk>", "<s>", "</s>"
END_OF_TEXT = "<|endoftext|>"  # GPT-2's one special token


class Splitter(NamedTuple):
    """It cuts a record into the pieces that are merged apart from each other.

    Unless it `keeps_spaces`, the pieces are the words, and the whitespace between them is in none.
    """

    keeps_spaces: bool = False
    tabs_in_words: bool = False
    steps: Normalizer = ()  # what it rewrites first, such as a space that it puts in front
    splits: tuple[Split, ...] = ()  # the patterns, which apply in turn
    glued: bytes = b""  # without patterns, a space starts a piece unless it follows one of these


class Marking(enum.Enum):
    """How the first symbols of a piece show where words meet. The examples spell "low"."""

    END_GLUED = "l o w</w>"
    END_ALONE = "l o w </w>"
    WORD_START = "▁ l o w"  # each word gains a mark
    SPACES = "▁ l o w, after a space"  # the mark is a space of the text
    BYTES = "Ġ l o w, after a space"  # each byte is a visible character


class Alphabet(NamedTuple):
    """It says which symbols a piece starts as, and what becomes of one that has no id."""

    marking: Marking
    byte_fallback: bool = False  # such a character is written as <0xC3> <0xA9>
    fuses_unknowns: bool = False  # or else each is an unknown token of its own
    dropped: bytes = b""  # bytes that the model's owner leaves out

    @property
    def ends_words(self) -> bool:
        """Whether a mark ends each word. Units are then written with a separator."""
        return self.marking in (Marking.END_GLUED, Marking.END_ALONE)

    @property
    def bytewise(self) -> bool:
        return self.marking is Marking.BYTES


class Merging(NamedTuple):
    """The two points on which BPE programs differ. The defaults are subword-nmt's."""

    one_at_a_time: bool = False  # or else a step merges every occurrence of the best pair
    whole_pieces: bool = False  # a piece that is itself a unit is that unit, whatever the merges


class Notation(NamedTuple):
    """It says how units are written and read back, beyond what their names say."""

    separator: str = ""  # it follows a unit that does not end its word: `low@@ est`
    strips_prefix: bool = False  # decoding drops the space that starts a record
    strips_until_text: bool = False  # it drops each unit's first space until there is some text
    strips_only_marks: bool = False  # it drops a leading `▁`, but keeps a leading `<0x20>`
    unknown_text: str = UNKNOWN  # what the unknown token is decoded as
    spells_unknowns: bool = False  # an unknown unit is written as its own text


class Learning(NamedTuple):
    """These rules matter only for learning more merges."""

    ties_to_first: bool = False  # or else to the greatest pair
    by_script: bool = False  # no merge joins two scripts, or letters to digits or signs
    split_digits: bool = False
    space_ends_word: bool = False  # a space joins the word before it, and not the one after


class Controls(NamedTuple):
    """The ids of the four CONTROLS, whatever the model calls them."""

    padding: int | None = None
    unknown: int | None = None
    start: int | None = None
    end: int | None = None


class Origin(NamedTuple):
    """A published model's files as they were read, so that writing it again loses nothing."""

    format: str  # "huggingface", "tiktoken" or "sentencepiece"
    content: bytes
    files: Mapping[str, bytes] = {}  # the other tokenizer files of its folder, by name
    is_folder: bool = False
    merge_count: int = 0  # a model that now has more or fewer cannot be saved as it was


def byte_names() -> list[str]:
    """Name the 256 units of byte fallback."""
    return [f"<0x{byte:02X}>" for byte in range(256)]


def byte_spelling() -> dict[int, str]:
    """A byte that is visible in Latin-1 is that character; the rest are U+0100 and up, in order."""
    invisible = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    spelling = {byte: chr(byte) for byte in range(256)}
    return spelling | {byte: chr(0x100 + position) for position, byte in enumerate(invisible)}


def spelled_in_bytes(texts: list[str]) -> list[str]:
    """Name the unit that each text would be in a byte-level model."""
    spelling = byte_spelling()
    return [text.encode().decode("latin-1").translate(spelling) for text in texts]


def glued_bytes(names: Iterable[str], has_mark: bool) -> bytes:
    """Work out a Splitter's `glued` from the units that have a mark after their start."""
    if not has_mark:  # as a unit of its own; then a run of unknown characters can cross a space
        return EVERY_BYTE
    # Looking for the mark, and only then behind it, is far quicker.
    joined = "\ud800".join(names)  # no name can hold a surrogate
    before = re.findall(f"{SPACE_MARK}(?<=([^{SPACE_MARK}\ud800]){SPACE_MARK})", joined)
    return bytes({character.encode()[-1] for character in before})
