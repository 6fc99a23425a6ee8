"""The schemes. Each is a model without units, and one that is in SCHEMES is known everywhere."""

from bpe_cli.errors import OptionError
from bpe_cli.model import patterns
from bpe_cli.model.model import Model
from bpe_cli.model.parts import (
    DEFAULT_SEPARATOR,
    Alphabet,
    Learning,
    Marking,
    Notation,
    Splitter,
)

CHARS = Model("chars", Splitter(), Alphabet(Marking.END_GLUED), Notation(DEFAULT_SEPARATOR))
PAPER = CHARS._replace(
    scheme="paper", alphabet=Alphabet(Marking.END_ALONE), learning=Learning(ties_to_first=True)
)
RAW = Model(
    "raw",
    Splitter(),
    Alphabet(Marking.WORD_START, byte_fallback=True),
    Notation(strips_prefix=True),
    learning=Learning(by_script=True),
)


def byte_level(name: str, pattern: str) -> Model:
    splitter = Splitter(keeps_spaces=True, splits=(patterns.Split(pattern, keeps_gaps=False),))
    return Model(name, splitter, Alphabet(Marking.BYTES))


GPT2 = byte_level("gpt2", patterns.GPT2)
CL100K = byte_level("cl100k", patterns.CL100K)
O200K = byte_level("o200k", patterns.O200K)

DEFAULT = CHARS
SCHEMES = {model.scheme: model for model in (CHARS, RAW, PAPER, GPT2, CL100K, O200K)}


def named_pattern(pattern: str) -> str:
    """A byte-level scheme's name stands for its pattern. As a pattern it would be of no use."""
    if not pattern:
        raise OptionError("pattern", "is empty")
    splits = SCHEMES[pattern].splitter.splits if pattern in SCHEMES else ()
    return splits[0].pattern if splits else pattern


def preset(name: str, pattern: str | None = None, split_digits: bool = False) -> Model:
    """Return the scheme of this name. One that has a pattern can take another."""
    if name not in SCHEMES:
        raise OptionError("scheme", f"must be one of {', '.join(SCHEMES)}, not {name!r}")
    model = SCHEMES[name]
    if pattern is None and not split_digits:
        return model
    if not model.splitter.splits:
        option = "split_digits" if pattern is None else "pattern"
        raise OptionError(option, f"does not go with the {name} scheme")
    (split,) = model.splitter.splits
    split = split._replace(pattern=split.pattern if pattern is None else named_pattern(pattern))
    if split_digits:
        split = split._replace(pattern=patterns.with_single_digits(split.pattern))
    return model._replace(splitter=model.splitter._replace(splits=(split,)))
