"""A trie of strings, which finds the longest that starts at a given place.

Following a byte from a node leads to `edges[node << 8 | byte]`, and the root is 0. `numbers[node]`
is one more than the index of the string that ends there, or 0.
"""

from collections.abc import Sequence

from cython import cast, cclass, final, pointer
from cython.cimports.bpe_cli.kernels.base.keys import KeyTable
from cython.cimports.bpe_cli.kernels.base.layouts import CR
from cython.cimports.bpe_cli.kernels.base.machine import isize, u8, u32, u64
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.normalize.stage import Stage


@final
@cclass
class Literals:
    """Of equal strings the first counts, and an empty one never matches. Threads share one."""

    def __init__(self, strings: Sequence[bytes]) -> None:
        self.edges = KeyTable()
        self.memory = Buffer()
        self.numbers = cast(pointer[u32], self.memory.reserve(4 * (sum(map(len, strings)) + 1)))
        string: bytes
        byte: u8
        for number, string in enumerate(strings, 1):
            node: u64 = 0
            for byte in string:
                node = self.edges.add(node << 8 | byte)
            if not self.numbers[node]:
                self.numbers[node] = number

    def longest(self, stage: Stage, start: isize, index: pointer[isize]) -> isize:
        """Return the end of the match within the stretch, or else `start`, and set its index."""
        end = start
        node: u64 = 0
        for position in range(start, stage.size):
            byte = stage.text[position]
            node = self.edges.find(node << 8 | byte)
            if not node or (byte <= CR and stage.ends_stretch(position)):
                break
            if self.numbers[node]:
                end, index[0] = position + 1, self.numbers[node] - 1
        return end
