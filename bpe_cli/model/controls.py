"""A word of a text can be `<s>` too. It must not be taken for a control token, and dropped."""

from collections.abc import Sequence

from bpe_cli.kernels.encode.alphabet import END_OF_WORD
from bpe_cli.model.model import Model


def never_text(names: Sequence[str], model: Model) -> list[str]:
    """Those of these names that neither the merges nor the glossary can make a unit of."""
    if not names:
        return []
    from bpe_cli.model.segmentation import Segmentation

    merged = b"\n" + model.codes.lines.replace(b" ", b"").replace(
        f"{END_OF_WORD}\n".encode(), b"\n"
    )
    pieces = Segmentation.into_pieces(model).unit_lister().list_units
    return [
        name
        for name in names
        if b"\n%s\n" % name.encode() not in merged and pieces(name) != [(name, 0, len(name), True)]
    ]
