"""Adding up the inputs' counts, perhaps so that small inputs weigh more."""

from collections.abc import Sequence
from functools import partial

from bpe_cli.kernels.base.table import WordList, WordTable
from bpe_cli.kernels.count.counts import add_counts, count_characters
from bpe_cli.streams.workers import interruptibly

WEIGHT_ONE = 256  # temperature weights are whole multiples of 1/256, so counts stay exact
INPUT_STRIDE = 1 << 44  # keeps the first-seen offsets of separately counted inputs in order


def weigh(counts: Sequence[WordList], temperature: float = 1) -> tuple[WordList, int]:
    """The sum, and what one occurrence in the largest input weighs in it."""
    if len(counts) == 1:
        return counts[0], 1
    occurrence, weights = 1, [1] * len(counts)
    if temperature != 1:
        # Not in words: a text without spaces has few, however long it is.
        sizes = [max(count_characters(words), 1) for words in counts]
        occurrence = WEIGHT_ONE
        weights = [
            round(WEIGHT_ONE * (size / max(sizes)) ** (1 / temperature - 1)) for size in sizes
        ]
    total = WordTable()
    for position, (words, weight) in enumerate(zip(counts, weights, strict=True)):
        bounded = min(max(weight, 1), 2**64 - 1)
        interruptibly(partial(add_counts, total, words, bounded, position * INPUT_STRIDE))
    return total, occurrence
