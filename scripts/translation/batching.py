"""Batches of about equal numbers of units, in few shapes, since each shape needs a CUDA graph."""

import math
from collections.abc import Iterator

import numpy as np
from vocabulary import PADDING_ID, Sentences

WIDTH_RATIO = 1.2  # between one shape and the next; a larger one means more padding


def width_for(length: int) -> int:
    """The first of 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, ... that holds `length` units."""
    width = 2
    while width < length:
        width = math.ceil(width * WIDTH_RATIO)
    return width


def group_by_length(lengths: np.ndarray, batch_units: int) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the line numbers and width of each batch, longest lines first. Ties keep order."""
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        width = width_for(lengths[waiting[0]])
        rows = max(1, batch_units // width)
        yield waiting[:rows], width
        waiting = waiting[rows:]


def training_batches(
    source: Sentences, target: Sentences, batch_units: int, random: np.random.Generator
) -> list[np.ndarray]:
    """One epoch in random order. Each batch is indexed by side, row and position."""
    shuffled = random.permutation(len(source.lengths))
    lengths = np.maximum(source.lengths, target.lengths)[shuffled]
    batches = []
    for chosen, width in group_by_length(lengths, batch_units):
        # Empty rows fill the last batch up to a shape that is already known.
        rows = min(len(lengths), max(1, batch_units // width))
        batch = np.full((2, rows, width), PADDING_ID, np.int64)
        batch[:, : len(chosen)] = [
            side.padded(shuffled[chosen], width) for side in (source, target)
        ]
        batches.append(batch)
    return [batches[index] for index in random.permutation(len(batches))]
