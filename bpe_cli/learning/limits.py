"""Which pairs are never merged, however frequent they are."""

import re
from collections import defaultdict
from itertools import pairwise

from bpe_cli.kernels.encode.merge_table import MergeTable
from bpe_cli.kernels.learn.unreachable import unreachable_units
from bpe_cli.kernels.units.table import Kind
from bpe_cli.learning.recipe import Recipe
from bpe_cli.model.model import Model
from bpe_cli.model.parts import END_OF_WORD, spelled_in_bytes

MARK = END_OF_WORD.encode()
LONGEST_UNIT = 1999  # SentencePiece refuses a piece of 8,000 bytes
# A SentencePiece model cannot hold a NUL, nor a merges.txt the others.
UNWRITABLE = re.compile(b"[ \n\0]|^#version.")

Pair = tuple[bytes, bytes]


class Limits:
    """Besides the limit on length, a published model's old ids must keep their meaning and use.

    So no new unit takes an old one's name. And tiktoken and SentencePiece join any two neighbours
    that spell a unit. If `abc` is one that the old merges leave as `a b c`, then after a new merge
    `a b` they would write `abc`, where tokenizers writes `ab c`. Such a merge is left out.
    """

    def __init__(self, recipe: Recipe, table: MergeTable) -> None:
        model = recipe.start
        self._max_length = recipe.options.max_length or LONGEST_UNIT
        self._ends_words = model.alphabet.ends_words
        self._is_published = model.origin is not None
        self._taken: set[bytes] = set()
        self._lacking: set[bytes] = set()
        # For each pair, the parts of the unreachable units that hold it, or once did.
        self._holders: defaultdict[Pair, list[list[bytes]]] = defaultdict(list)
        if not self._is_published:
            return
        self._max_length = min(self._max_length, LONGEST_UNIT)
        taken = [*_names_never_merged(model), *recipe.specials]
        if model.alphabet.bytewise:  # to tokenizers 1.0, `日` and `æĹ¥` are one token
            taken += spelled_in_bytes(taken)
        self._taken = set(map(str.encode, taken))
        self._lacking = {name.encode() for name in _never_parts(model)}
        for parts in unreachable_units(table):
            self._taken.add(b"".join(parts))
            self._hold(parts)

    def admit(self, left: bytes, right: bytes) -> bool:
        """Say whether the pair may be merged. If so, it is taken to be the next merge."""
        name = left + right
        text = name.removesuffix(MARK) if self._ends_words else name
        if len(text) > self._max_length and len(text.decode()) > self._max_length:
            return False
        if not self._is_published:
            return True
        if name in self._taken or left in self._lacking or right in self._lacking:
            return False
        if UNWRITABLE.search(name) or (
            self._ends_words and MARK in left + right.removesuffix(MARK)
        ):
            return False
        if (left, right) not in self._holders:
            return True
        changes = [(parts, _merged(parts, left, right)) for parts in self._holders[left, right]]
        if any(len(merged) < min(len(parts), 3) for parts, merged in changes):
            return False
        for parts, merged in changes:
            parts[:] = merged
            self._hold(parts, name)
        return True

    def _hold(self, parts: list[bytes], new_part: bytes | None = None) -> None:
        for pair in set(pairwise(parts)):
            if new_part is None or new_part in pair:
                self._holders[pair].append(parts)


def _names_never_merged(model: Model) -> list[str]:
    """The pairs of a text never spell a unit that merging reaches, so only the others can clash."""
    kinds = [Kind.term, Kind.byte, Kind.control, Kind.added, Kind.foreign]
    return [name for kind in kinds for name, _, _ in model.units.rows(kind)]


def _never_parts(model: Model) -> list[str]:
    """List the first symbols that will get no id, and the tokens that stand in for such ones."""
    units = model.units
    names = model.fixed_units if model.alphabet.bytewise else _names_never_merged(model)
    lacking = [name for name in names if len(name) == 1 and units.id_of(name) is None]
    unknown = [name for name, own, _ in units.rows(Kind.control) if own == model.controls.unknown]
    return lacking + unknown + [name for name, _, _ in units.rows(Kind.byte)]


def _merged(parts: list[bytes], left: bytes, right: bytes) -> list[bytes]:
    merged: list[bytes] = []
    for part in parts:
        if part == right and merged[-1:] == [left]:
            merged[-1] += right
        else:
            merged.append(part)
    return merged
