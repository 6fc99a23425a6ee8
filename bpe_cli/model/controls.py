"""A word of a text can be `<s>` too. It must not be taken for a control token, and dropped."""

from collections.abc import Sequence

from bpe_cli.kernels.encode.alphabet import END_OF_WORD
from bpe_cli.model.model import Model
from bpe_cli.model.schemes import PAPER

END_OF_TEXT = "<|endoftext|>"  # GPT-2's one token for everything


def never_text(names: Sequence[str], model: Model) -> list[str]:
    """Those of these names that neither the merges nor the glossary can end a word with."""
    if not names:
        return []
    from bpe_cli.model.segmentation import Segmentation

    merged = b"\n" + model.codes.lines.replace(b" ", b"")
    endings = [END_OF_WORD, ""] if model.scheme is PAPER else [END_OF_WORD]
    pieces = Segmentation.into_pieces(model).unit_lister().list_units

    def is_text(name: str) -> bool:
        # A pattern may match only after something, as `\b<\w+>` and `(?<=-)<s>` do.
        last_pieces = (pieces(before + name)[-1] for before in ("", "a", "0"))
        return (
            any(f"\n{name}{ending}\n".encode() in merged for ending in endings)
            or any(name in pattern for pattern in model.glossary.patterns)
            or any(is_whole and end - start == len(name) for _, start, end, is_whole in last_pieces)
        )

    return [name for name in names if not is_text(name)]
