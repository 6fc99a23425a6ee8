"""Normalisers as data: the steps that rewrite a record before it is split into words."""

from typing import NamedTuple

FORMS = ("nfc", "nfkc")


class UnicodeForm(NamedTuple):
    """Unicode normalisation, with the same tables as Hugging Face's tokenizers."""

    name: str  # one of FORMS


class SentencePieceRules(NamedTuple):
    """SentencePiece's normaliser, except that it writes a space where that writes `▁`."""

    charsmap: bytes  # the model's precompiled rules, or empty if it has none
    protected: tuple[str, ...]  # user-defined symbols, which no rule rewrites
    dummy_prefix: bool  # a record gains a space
    remove_extra_spaces: bool  # runs of spaces become one, and none is left at either end
    as_suffix: bool  # the dummy space ends the record instead of starting it


class Spaces(NamedTuple):
    """What a tokenizer.json does to whitespace, in each stretch of text between added tokens.

    `collapse` comes first: each run of space, tab, CR and LF becomes one space, and none is left at
    either end. Then `marks` turns each `▁` into a space. Last, `prefix` puts a space before

    never    no stretch
    always   each one that is not empty
    missing  each one that is not empty and does not start with a space
    first    as `missing`, but only the one that starts the record
    """

    prefix: str = "never"
    marks: bool = False
    collapse: bool = False


Step = UnicodeForm | SentencePieceRules | Spaces
Normalizer = tuple[Step, ...]  # applied in order


def writes_space_for_mark(step: Step) -> bool:
    return isinstance(step, SentencePieceRules) or (isinstance(step, Spaces) and step.marks)
