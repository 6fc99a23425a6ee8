"""A model's alphabet compiled to a kernel, and its units as they are written."""

from collections.abc import Mapping

from bpe_cli.kernels.encode.alphabet import Alphabet
from bpe_cli.kernels.units.strings import Strings, written_names
from bpe_cli.model.model import Model
from bpe_cli.model.parts import Marking, byte_spelling


def compile_alphabet(model: Model, respelling: Mapping[int, str] = {}) -> Alphabet:
    """`respelling` has the letters that are to be learned as others."""
    marking = model.alphabet.marking
    return Alphabet(
        byte_spelling() if marking is Marking.BYTES else respelling,
        bytewise=marking is Marking.BYTES,
        glued_mark=marking is Marking.END_GLUED,
        lone_mark=marking is Marking.END_ALONE,
        leading_mark=marking is Marking.WORD_START,
        spaces_as_marks=marking is Marking.SPACES,
        dropped=model.alphabet.dropped,
    )


def written_strings(model: Model) -> Strings:
    return written_names(model.units, compile_alphabet(model), model.notation.separator.encode())


def written_rows(model: Model) -> list[tuple[str, int, int]]:
    """List each unit's name as `apply` writes it, its id (or -1) and its kind."""
    names = written_strings(model).listed()
    return [(name.decode(), *row[1:]) for name, row in zip(names, model.units.rows(), strict=True)]
