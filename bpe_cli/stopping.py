"""When to stop merging: after a number of merges, or at a size of vocabulary."""

from collections.abc import Callable

from bpe_cli.codes import Codes
from bpe_cli.errors import BpeError
from bpe_cli.merging import MergeSequence
from bpe_cli.reporting import Reporter

MOST_MERGES = 16_000_000  # so that codes in two spellings stay within what a MergeTable holds
MERGES_PER_REPORT = 2000
CAREFUL_STEPS = 10  # after these, the steps towards a size double


def merge_symbols(
    sequence: MergeSequence, symbols: int, with_characters: bool, reporter: Reporter
) -> Codes:
    wanted = symbols
    if with_characters:
        characters = sequence.alphabet_size()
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
            f"{sequence.min_frequency}. The codes are complete and ready to use."
        )
    return sequence.codes()


def merge_to_size(
    sequence: MergeSequence, size: int, units_of: Callable[[Codes], int], reporter: Reporter
) -> Codes:
    """Codes that give exactly `size` distinct units.

    Units are counted by really segmenting the words, so this holds for any scheme and options. A
    merge of the default scheme adds at most one unit, so a step of the shortfall is safe. Other
    schemes can overshoot, as can the steps that grow when merges stop adding units: then bisect.
    """
    low = high = 0
    low_units = high_units = units_of(sequence.codes(0))
    if low_units > size:
        raise BpeError(
            f"a vocabulary of {size} is too small: before any merge it has {low_units} units"
        )
    with reporter.progress("merging", size, "unit") as advance:
        advance(low_units)
        steps = 0
        while high_units < size:
            low, low_units = high, high_units
            step = min(max(size - low_units, 2 ** max(steps - CAREFUL_STEPS, 0)), MOST_MERGES - low)
            high += len(sequence.extend(step))
            if high == low:
                raise BpeError(
                    f"a vocabulary of {size} is out of reach: after {low} merges it has "
                    f"{low_units} units, and no other pair reaches --min-frequency"
                )
            high_units = units_of(sequence.codes(high))
            advance(min(high_units, size) - low_units)
            steps += 1
    while high_units != size:
        if high == low + 1:
            raise BpeError(
                f"no number of merges gives a vocabulary of exactly {size}: "
                f"merge {high} takes it from {low_units} to {high_units} units"
            )
        middle = (low + high) // 2
        units = units_of(sequence.codes(middle))
        if units < size:
            low, low_units = middle, units
        else:
            high, high_units = middle, units
    reporter.merged(0, sequence.merges[:high])
    return sequence.codes(high)
