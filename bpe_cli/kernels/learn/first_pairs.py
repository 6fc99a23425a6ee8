"""What models with a word-start mark do with a PairIndex before the first merge.

A new pair is always made from an old one at the same place. So a boundary between two characters
needs to be checked only here, once for each distinct pair.
"""

from cython import cast, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.machine import isize, u8, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.learn.pairs import PairIndex


def symbol_names(index: PairIndex) -> list[str]:
    return [index.symbols.name(symbol).decode() for symbol in range(index.first_symbols.count)]


def symbol_counts(index: PairIndex, parts: isize) -> list[dict[int, int]]:
    """For each of the first parts, how often each symbol follows another, or else leads one."""
    memory = Buffer()
    counts = cast(pointer[u64], memory.reserve(16 * cast(isize, index.first_symbols.count)))
    leading = counts + index.first_symbols.count
    all_counts = []
    number: isize = 1
    for part in range(parts):
        while number < index.count and index.parts[number] == part:
            counts[index.pairs[number].right] += index.pairs[number].count
            leading[index.pairs[number].left] += index.pairs[number].count
            number += 1
        part_counts = {}
        for symbol in range(index.first_symbols.count):
            if counts[symbol] or leading[symbol]:
                part_counts[symbol] = max(counts[symbol], leading[symbol])
                counts[symbol] = leading[symbol] = 0
        all_counts.append(part_counts)
    return all_counts


def rule_out(index: PairIndex, first_kinds: bytes, last_kinds: bytes, joins: list[bytes]) -> None:
    """Keep only the pairs for which `joins[the left's last kind][the right's first kind]`."""
    matrix = b"".join(joins)
    firsts, lasts = cast(pointer[u8], first_kinds), cast(pointer[u8], last_kinds)
    allowed = cast(pointer[u8], matrix)
    kinds: isize = len(joins)
    with nogil:
        for number in range(1, index.count):
            pair = index.pairs + number
            pair.count *= allowed[kinds * lasts[pair.left] + firsts[pair.right]]
