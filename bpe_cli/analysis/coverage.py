"""What a model's vocabulary covers. This is all that the measures know of a model's parts."""

from collections.abc import Callable

from bpe_cli.kernels.count.counts import words_of
from bpe_cli.kernels.units.table import Kind
from bpe_cli.model.model import Model
from bpe_cli.model.parts import byte_names, byte_spelling
from bpe_cli.pipeline.spelling import written_rows

_BYTE_OF = {spelled: byte for byte, spelled in byte_spelling().items()}


def vocabulary_size(model: Model) -> int | None:
    """Return None if the model writes any character that it meets, and so has no fixed size."""
    return id_count(model) if model.vocabulary is None else len(model.vocabulary)


def id_count(model: Model) -> int | None:
    """Count the ids that the model has, or would have in an export."""
    if model.origin is not None:  # which keeps the ids of any merges that were cut off
        return model.units.id_limit() - (model.origin.merge_count - model.units.merge_count)
    return len(model.units) if model.has_all_units else None


def unknown_test(model: Model) -> Callable[[str], bool] | None:
    """Its result tells if a written unit is unknown or a byte. It is None if none can be."""
    if model.vocabulary is not None:
        known = set(words_of(model.vocabulary))
        known -= set(byte_names() if model.alphabet.byte_fallback else [])
    elif model.has_ids and not model.alphabet.bytewise:
        known = {row[0] for row in written_rows(model) if row[2] not in (Kind.byte, Kind.control)}
    else:
        return None
    return lambda unit: unit not in known


def splits_a_character(token: str) -> bool:
    """Whether a byte-level token holds only part of one. Nothing is lost by that."""
    try:
        bytes(map(_BYTE_OF.__getitem__, token)).decode()
    except UnicodeDecodeError:
        return True
    return False
