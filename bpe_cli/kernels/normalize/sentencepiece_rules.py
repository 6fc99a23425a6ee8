"""The stage that normalises as SentencePiece does, but writes a space for its `▁`.

The text is read in pieces: the longest user-defined symbol, or else the longest rule's key, or else
one character. Spaces are dropped from the start of a piece that follows a space, so those inside
a piece stay. A literal `▁` counts as a space only at the end of a record.

A model's rules are the trie's size in bytes, a double-array trie of the keys, and their
replacements, each ended by NUL. From a node's `base`, a byte leads to the unit at `base ^ byte` if
that has the byte as its label. If a key ends there, the unit at its own base holds the offset of
the replacement. Every index is checked as it is used, since the file may be damaged.
"""

from collections.abc import Sequence

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import CR, LF, SPACE
from cython.cimports.bpe_cli.kernels.base.machine import fallible, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length, check_utf8
from cython.cimports.bpe_cli.kernels.normalize.literals import Literals
from cython.cimports.bpe_cli.kernels.normalize.prefixes import PrefixFilter
from cython.cimports.bpe_cli.kernels.normalize.stage import Stage
from cython.cimports.libc.string import memcmp, strlen

from bpe_cli.errors import BpeError, TextError
from bpe_cli.kernels.normalize.stage import SPACE_MARK, stretch_ends

# The fields of a unit.
IS_VALUE = declare(cython.const[u32], 0x80000000)  # the other bits are a replacement's offset
LABEL = declare(cython.const[u32], 0xFF)
ENDS_KEY = declare(cython.const[u32], 0x100)
FAR = declare(cython.const[u32], 0x200)  # the offset, from bit 10 up, counts in steps of 256

LONGEST_KEY = declare(cython.const[isize], 1024)  # or a trie with a cycle would take quadratic time
MOST_VISITS = declare(cython.const[isize], 1 << 25)  # or its keys could not be listed
DAMAGED = "the model's normalisation rules are damaged"
WRITES_LF = "the model's normalisation rules would cut this line in two"


@final
@cclass
class Rules:
    """Threads share one."""

    trie: Buffer
    units: pointer[u32]
    unit_count: isize
    replacements: Buffer
    protected: Literals
    has_protected: cython.bint
    prefixes: PrefixFilter
    remove_extra_spaces: cython.bint
    documents: cython.bint

    def __init__(
        self, charsmap: bytes, protected: Sequence[str], remove_extra_spaces: bool, documents: bool
    ) -> None:
        trie, replacements = _parts(charsmap) if charsmap else (b"", b"")
        self.trie = Buffer(trie)
        self.units = cast(pointer[u32], self.trie.data)
        self.unit_count = len(trie) // 4
        self.replacements = Buffer(replacements)
        symbols = [symbol.encode() for symbol in protected]
        self.protected = Literals(symbols)
        self.has_protected = bool(symbols)
        self.remove_extra_spaces = remove_extra_spaces
        self.documents = documents
        extra_space = b"  " if remove_extra_spaces else b""
        self.prefixes = PrefixFilter([*stretch_ends(documents), *symbols, SPACE_MARK, extra_space])
        if trie:
            _KeyLister(self).visit(0, 0)

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def base(self, node: isize) -> isize:
        unit = self.units[node]
        return node ^ cast(isize, unit >> 10) << (8 if unit & FAR else 0)

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def child(self, node: isize, byte: u8) -> isize:
        """The node that the byte leads to, or -1."""
        child: isize = self.base(node) ^ byte
        if child < self.unit_count and self.units[child] & (IS_VALUE | LABEL) == byte:
            return child
        return -1

    @cfunc
    @nogil
    @exceptval(check=False)
    def replacement(self, node: isize) -> pointer[u8]:
        """For the key that ends at this node, or NULL if the trie is damaged there."""
        if self.base(node) >= self.unit_count:
            return NULL
        offset: isize = self.units[self.base(node)] & ~IS_VALUE
        if offset >= self.replacements.size or self.replacements.data[offset] & 0xC0 == 0x80:
            return NULL
        return self.replacements.data + offset


@final
@cclass
class _KeyLister:
    """Gives the rules' prefixes each key of one character, and the rest of each longer key.

    Most letters start some key, such as "e" and U+0301, but few are followed by the rest of one.
    """

    rules: Rules
    memory: Buffer
    first_child: pointer[u32]  # for each base; 0 is none
    next_sibling: pointer[u32]  # for each node
    key: pointer[u8]
    visits: isize

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        bases: isize = rules.unit_count + 256
        self.memory = Buffer()
        self.first_child = cast(pointer[u32], self.memory.reserve(8 * bases + 8))
        self.next_sibling = self.first_child + bases
        self.key = cast(pointer[u8], self.next_sibling + bases)
        self.visits = 0
        for node in range(1, rules.unit_count):
            if not rules.units[node] & IS_VALUE:
                base: isize = node ^ rules.units[node] & LABEL
                self.next_sibling[node] = self.first_child[base]
                self.first_child[base] = node

    @cfunc
    def visit(self, parent: isize, depth: isize) -> fallible:
        """`key` has the `depth` bytes that lead to `parent`."""
        base = self.rules.base(parent)
        node: isize = self.first_child[base] if base < self.rules.unit_count + 256 else 0
        while node:
            self.visits += 1
            if self.visits > MOST_VISITS:
                raise BpeError(DAMAGED)
            unit = self.rules.units[node]
            self.key[depth] = unit & LABEL
            first_length = character_length(self.key[0])
            start: isize = first_length if depth >= first_length else 0
            is_long_enough: cython.bint = depth == first_length + 2
            if (unit & ENDS_KEY or is_long_enough) and self.key[start] & 0xC0 != 0x80:
                self.rules.prefixes.add(self.key + start, depth + 1 - start)
            if not is_long_enough:
                self.visit(node, depth + 1)
            node = self.next_sibling[node]


def _parts(charsmap: bytes) -> tuple[bytes, bytes]:
    end = 4 + int.from_bytes(charsmap[:4], "little")
    trie, replacements = charsmap[4:end], charsmap[end:]
    if not trie or len(trie) % 4 or not replacements.endswith(b"\0"):
        raise BpeError(DAMAGED)
    try:
        replacements.decode()
    except UnicodeDecodeError:
        raise BpeError(DAMAGED) from None
    return trie, replacements


@final
@cclass
class RulesStage(Stage):
    rules: Rules
    adds_prefix: cython.bint
    adds_suffix: cython.bint
    piece: pointer[u8]  # what the piece that was read last becomes
    piece_length: isize

    def __init__(self, rules: Rules, dummy_prefix: bool, as_suffix: bool) -> None:
        super().__init__(rules.prefixes, bool(rules.documents))
        self.rules = rules
        self.adds_prefix = dummy_prefix and not as_suffix
        self.adds_suffix = dummy_prefix and as_suffix

    @cfunc
    @nogil
    @exceptval(-1)
    def edit(self) -> fallible:
        start: isize = 0
        while start < self.size:
            start = self.next_stretch(self._edit_stretch(start))

    @cfunc
    @nogil
    @exceptval(-1)
    def _edit_stretch(self, position: isize) -> isize:
        """Return the end of the stretch."""
        output_start = self._output_offset(position)
        removes = self.rules.remove_extra_spaces
        after_space: cython.bint = removes
        has_text: cython.bint = False
        while not self.ends_stretch(position):
            end = self._read_piece(position)
            if not has_text and not (removes and self.piece_length == 1 and self.piece[0] == SPACE):
                has_text = True
                if self.adds_prefix:
                    self.replace(position, position, cast(pointer[u8], b" "), 1)
            while after_space and self.piece_length and self.piece[0] == SPACE:
                self.piece += 1
                self.piece_length -= 1
            if self.piece_length:
                after_space = removes and self.piece[self.piece_length - 1] == SPACE
            self._write_piece(position, end)
            position = end if after_space else self._next_piece(end)
            if position > end:
                after_space = removes and self.text[position - 1] == SPACE
        if has_text:
            self._edit_end(position, output_start)
        return position

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _next_piece(self, position: isize) -> isize:
        """Skip text that stays as it is. A key may start one character before its candidate."""
        candidate = self.next_candidate(position)
        if self.rules.unit_count and not self.ends_stretch(candidate):
            before = self.character_before(candidate)
            if position <= before < candidate:
                return before
        return candidate

    @cfunc
    @nogil
    @exceptval(-1)
    def _read_piece(self, start: isize) -> isize:
        """Set `piece`, and return where it ends in the text."""
        index: isize = 0
        end = start
        if self.rules.has_protected:
            end = self.rules.protected.longest(self, start, address(index))
        if end == start and self.rules.unit_count:
            end = self._read_rule(start)
            if end > start:
                return end
        if end == start:  # no piece starts inside a character, so its first byte can stand for it
            end += 3 if self.text[start] == 0xE2 and self.has_space_mark(start) else 1
        self.piece, self.piece_length = self.text + start, end - start
        return end

    @cfunc
    @nogil
    @exceptval(-1)
    def _read_rule(self, start: isize) -> isize:
        """As `_read_piece`, but it returns `start` if no rule applies."""
        end = position = start
        last: isize = 0
        node = self.rules.child(0, self.text[start])
        while node >= 0 and not self.ends_stretch(position):
            position += 1
            if position - start > LONGEST_KEY:
                raise TextError(DAMAGED, start)
            # A deletion before a stray byte could join that to a character that is cut short.
            if self.rules.units[node] & ENDS_KEY and (
                position == self.size or self.text[position] & 0xC0 != 0x80
            ):
                end, last = position, node
            node = self.rules.child(node, self.text[position])
        if end > start:
            check_utf8(self.text, start, end)
            self.piece = self.rules.replacement(last)
            if self.piece == NULL:
                raise TextError(DAMAGED, start)
            self.piece_length = strlen(cast(cython.p_const_char, self.piece))
        return end

    @cfunc
    @nogil
    @exceptval(-1)
    def _write_piece(self, start: isize, end: isize) -> fallible:
        piece, length = self.piece, self.piece_length
        written: isize = 0
        for i in range(length):
            if piece[i] == LF and self.record_end == LF:
                raise TextError(WRITES_LF, start)
            if piece[i] == 0xE2 and i + 3 <= length and memcmp(piece + i, b"\xe2\x96\x81", 3) == 0:
                self.replace(start, start, piece + written, i - written)
                self.replace(start, start, cast(pointer[u8], b" "), 1)
                written = i + 3
        if written or piece != self.text + start or length != end - start:
            self.replace(start, end, piece + written, length - written)

    @cfunc
    @nogil
    @exceptval(-1)
    def _edit_end(self, end: isize, output_start: isize) -> fallible:
        while self.rules.remove_extra_spaces and self._ends_with(SPACE, end, output_start):
            self.replace(end, end, NULL, 0)
            self.output.size -= 1
        if self.adds_suffix:
            self.replace(end, end, cast(pointer[u8], b" "), 1)
        # A CR that has come to stand before the LF is text, so the line end needs one of its own.
        is_lf: cython.bint = self.record_end == LF and end < self.size and self.text[end] == LF
        if is_lf and self._ends_with(CR, end, output_start):
            self.replace(end, end, cast(pointer[u8], b"\r"), 1)

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _ends_with(self, byte: u8, end: isize, output_start: isize) -> cython.bint:
        """Whether what the stretch has become ends with this byte."""
        if self._output_offset(end) == output_start:
            return False
        if end > self.copied:
            return self.text[end - 1] == byte
        return self.output.data[self.output.size - 1] == byte

    @cfunc
    @cython.inline
    @nogil
    @exceptval(check=False)
    def _output_offset(self, position: isize) -> isize:
        return self.output.size + position - self.copied
