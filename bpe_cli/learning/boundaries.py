"""Where `raw` and SentencePiece never merge. Only the two characters beside a place decide."""

import importlib
from collections.abc import Iterable

import regex

from bpe_cli.kernels.learn.first_pairs import rule_out, symbol_names
from bpe_cli.kernels.learn.pairs import PairIndex
from bpe_cli.model.model import Model
from bpe_cli.model.parts import SPACE_MARK, Marking

# A character's kind is one of these, or else the script of a letter.
APART, LEADING, JOINER, MARK, DIGIT, OTHER, ANY_LETTER = range(7)
FIRST_SCRIPT = 7

KINDS = {
    APART: "[ \t]",  # a literal ▁ is spelled as a space, and a file of counts can hold a tab
    LEADING: SPACE_MARK,
    JOINER: "[\u200c\u200d]",
    MARK: r"\p{M}",
    DIGIT: r"\p{N}",
    OTHER: r"[^\p{L}\u0f0b\u0f0c]",  # Tibetan's syllable dots are letters
    ANY_LETTER: r"[\p{Script=Common}\p{Script=Inherited}]",
    FIRST_SCRIPT: r"[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]",
}


def keep_boundaries(index: PairIndex, model: Model) -> None:
    names = symbol_names(index)
    kinds = _kinds_of({character for name in names for character in (name[0], name[-1])})
    every_kind = range(max(kinds.values(), default=0) + 1)
    rule_out(
        index,
        bytes([kinds[name[0]] for name in names]),
        bytes([kinds[name[-1]] for name in names]),
        [bytes([_joins(left, right, model) for right in every_kind]) for left in every_kind],
    )


def _joins(left: int, right: int, model: Model) -> bool:
    split_digits = model.learning.split_digits
    if APART in (left, right):
        return False
    if model.alphabet.marking is Marking.SPACES:
        if split_digits and DIGIT in (left, right):  # SentencePiece does not even join `▁1`
            return False
        if LEADING in (left, right):
            return (left if model.learning.space_ends_word else right) != LEADING
    if not model.learning.by_script or left == LEADING or right == MARK or JOINER in (left, right):
        return True
    if right >= ANY_LETTER:
        return left in (right, MARK, ANY_LETTER) or (right == ANY_LETTER and left > ANY_LETTER)
    return left == right and not (split_digits and left == DIGIT)


def _kinds_of(characters: Iterable[str]) -> dict[str, int]:
    kinds: dict[str, int] = {}
    rest = "".join(characters)
    kind = APART
    while rest:
        pattern = regex.compile(KINDS.get(kind) or rf"\p{{Script={_script_of(rest[0])}}}")
        kinds |= dict.fromkeys(pattern.findall(rest), kind)
        rest = pattern.sub("", rest)
        kind += 1
    return kinds


def _script_of(letter: str) -> str:
    """Asks as `regex` does itself. Compiling a pattern for every script would take too long."""
    core = importlib.import_module("regex._regex")
    script, values = core.get_properties()["SCRIPT"]
    return next(
        str(name)
        for name, value in values.items()
        if core.has_property_value(script << 16 | value, ord(letter))
    )
