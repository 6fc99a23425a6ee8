"""When to stop merging: after a number of merges, or at a size of vocabulary.

A goal says how many of the sequence's merges or entries to keep. If it is not reached, its note
ends with `advice`.
"""

import collections
import itertools
from collections.abc import Callable

from bpe_cli.errors import BpeError
from bpe_cli.learning.sequence import MergeSequence
from bpe_cli.model.model import Model
from bpe_cli.reporter import Reporter

MOST_MERGES = 16_000_000  # so that codes in two spellings stay within what a MergeTable holds
MERGES_PER_REPORT = 2000
CAREFUL_STEPS = 10  # after these, the steps towards a size double


def merge_symbols(
    sequence: MergeSequence, symbols: int, with_characters: bool, advice: str, reporter: Reporter
) -> None:
    wanted = symbols
    if with_characters:
        characters = len(sequence.first_symbols)
        wanted = max(symbols - characters, 0)
        reporter.note(f"characters take {characters} symbols, which leaves {wanted} merges")
    done = 0
    with reporter.progress("merging", wanted, "merge") as advance:
        while done < wanted and (merges := sequence.extend(min(wanted - done, MERGES_PER_REPORT))):
            reporter.merged(done, merges)
            advance(len(merges))
            done += len(merges)
            if done > MOST_MERGES:
                raise BpeError(f"the codes would pass the limit of {MOST_MERGES:,} merges")
    if done < wanted:
        reporter.note(
            f"learned {done} of {wanted} merges, since no other pair reaches a frequency of "
            f"{sequence.min_frequency}. {advice}"
        )


def merge_to_ids(
    sequence: MergeSequence, size: int, fixed: int, advice: str, reporter: Reporter
) -> int:
    """This is for a model that numbers its units, and has `fixed` ids without any new one."""
    if size < fixed:
        raise BpeError(
            f"a vocabulary of {size} is too small: before any new merge it has {fixed} ids"
        )
    wanted = min(size - fixed, MOST_MERGES)
    with reporter.progress("merging", wanted, "unit") as advance:
        while (before := len(sequence.entries)) < wanted:
            merges = sequence.extend(min(wanted - before, MERGES_PER_REPORT))
            advance(min(len(sequence.entries), wanted) - before)
            if not merges:
                break
    kept = sum(entry.startswith(b"merge") for entry in sequence.entries[:wanted])
    reporter.merged(0, sequence.merges[:kept])
    if len(sequence.entries) < size - fixed:
        reporter.note(
            f"the text gives only {fixed + len(sequence.entries)} of {size} ids, since nothing "
            f"else reaches a frequency of {sequence.min_frequency}. {advice}"
        )
    return wanted


def merge_to_size(
    sequence: MergeSequence,
    size: int,
    units_of: Callable[[Model], int],
    slope: int,
    reporter: Reporter,
) -> int:
    """Find the number of merges that gives the most distinct units, up to `size`.

    Units are counted by really segmenting the words, so this holds for any scheme and options.
    `slope` is the most units that one merge can add.
    """
    curve = _Curve(lambda merges: units_of(sequence.model(merges)), size, slope)
    learned, units = 0, curve.measure(0)
    with reporter.progress("merging", size, "unit") as advance:
        advance(min(units, size))
        for steps in itertools.count():
            # A merge of the default scheme adds at most one unit, so this step cannot pass `size`.
            step = max(abs(size - units), 2 ** max(steps - CAREFUL_STEPS, 0))
            if curve.is_exact or not (merges := sequence.extend(min(step, MOST_MERGES - learned))):
                break
            before, learned = units, learned + len(merges)
            units = curve.measure(learned)
            advance(min(units, size) - min(before, size))
            if before < size < units:
                curve.search()
        curve.search()
    if curve.best is None:
        raise BpeError(
            f"a vocabulary of {size} is too small: before any merge it has {curve.sizes[0]} units"
        )
    if not curve.is_exact:
        reporter.note(
            f"no number of merges gives exactly {size} units. These codes give "
            f"{curve.sizes[curve.best]}, the most below that, and are complete and ready to use."
        )
    reporter.merged(0, sequence.merges[: curve.best])
    return curve.best


class _Curve:
    """The number of units by the number of merges. It falls where a merge uses up its parts."""

    def __init__(self, units_after: Callable[[int], int], limit: int, slope: int) -> None:
        """A merge adds at most `slope` units, and takes away at most twice that."""
        self.sizes: dict[int, int] = {}
        self.best: int | None = None  # merges that give the most units within the limit
        self._units_after = units_after
        self._limit = limit
        self._slope = slope

    @property
    def is_exact(self) -> bool:
        return self._best_size() == self._limit

    def measure(self, merges: int) -> int:
        size = self.sizes[merges] = self._units_after(merges)
        if self._best_size() < size <= self._limit:
            self.best = merges
        return size

    def search(self) -> None:
        """Halve each gap between the measurements that could hide a better one."""
        gaps = collections.deque(itertools.pairwise(sorted(self.sizes)))
        while gaps and not self.is_exact:
            low, high = gaps.popleft()
            first, last, reach = self.sizes[low], self.sizes[high], 2 * self._slope * (high - low)
            peak, trough = (2 * first + last + reach) // 3, (first + 2 * last - reach) // 3
            if high - low > 1 and peak > self._best_size() and trough <= self._limit:
                middle = (low + high) // 2
                self.measure(middle)
                gaps += [(low, middle), (middle, high)]

    def _best_size(self) -> int:
        return 0 if self.best is None else self.sizes[self.best]
