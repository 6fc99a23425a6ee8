"""The random numbers of BPE-dropout (Provilkov et al., 2020), for one thread.

A piece's numbers come from the seed, its line number and its offset in the line, so they do not
depend on how the text is divided among threads, or on which other words are cut.

In most words no draw skips a merge, so they come out as they would without dropout. A cache can
hold that output with the number of draws that it took. The next occurrence needs only to make
those draws, and is cut afresh if one of them is a skip.
"""

import math
from typing import Any

import cython
from cython import NULL, address, cast, cclass, cfunc, declare, exceptval, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import ENDS_WORD, Batch, Place
from cython.cimports.bpe_cli.kernels.base.machine import (
    draw,
    fallible,
    isize,
    scramble,
    u8,
    u32,
    u64,
)
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.split.spans import Spans
from cython.cimports.libc.string import memchr, memset

# A cached word whose draws have skipped nothing so far.
Trial: Any = cython.struct(state=u64, word=u32, draws_left=cython.int)
# A word that is being cut: its first state, and where the encoder leaves its last.
WordStates: Any = cython.struct(first=u64, last=pointer[u64])

DRAWS_AT_ONCE = declare(cython.const[cython.int], 3)


@final
@cclass
class DropoutRng:
    word_place: Place
    piece_place: Place

    def __init__(self, record_end: u8) -> None:
        self.record_end = record_end
        self.trials = Buffer()
        self.word_states = Buffer()
        self.is_new = Buffer()

    def start_block(self, dropout: cython.double, seed: u64, first_line: u64) -> None:
        self.skip_below = math.ceil(dropout * 2**53)
        self.seed = scramble(seed)
        line_seed = scramble(self.seed + first_line)
        self.word_place = Place(
            line=first_line, seed=line_seed, start=0, searched=0, end_byte=self.record_end
        )
        self.piece_place = self.word_place

    def miss_skipping_words(self, batch: pointer[Batch]) -> fallible:
        """Make misses of the cached words for which a merge is skipped this time."""
        trials = cast(pointer[Trial], self.trials.reserve((batch.count + 1) * cython.sizeof(Trial)))
        is_new = self.is_new.reserve(2 * batch.count)  # for each miss
        has_skip = is_new + batch.count  # for each word
        memset(has_skip, 0, batch.count)
        place, seed, skip_below = self.word_place, self.seed, self.skip_below
        count: isize = 0
        for i in range(batch.count):
            stop = batch.ends[batch.count - 1]
            state = _state_at(address(place), seed, batch.text, batch.starts[i], stop)
            draws: cython.int = 0 if batch.entries[i] == NULL else batch.entries[i].value >> 32
            trials[count] = Trial(state=state, word=i, draws_left=draws)
            count += draws > 0
        self.word_place = place

        while count:  # in rounds, since a loop for each word would end in a mispredicted branch
            tried, count = count, 0
            for i in range(tried):
                trial = trials[i]
                skips: u8 = False
                for turn in range(DRAWS_AT_ONCE):
                    skips |= (draw(address(trial.state)) < skip_below) & (turn < trial.draws_left)
                has_skip[trial.word] = skips
                trial.draws_left -= DRAWS_AT_ONCE
                trials[count] = trial
                count += (trial.draws_left > 0) & (skips ^ 1)

        for i in range(batch.count):
            new: u8 = batch.entries[i] == NULL
            is_new[count] = new
            batch.misses[count] = i
            count += new | has_skip[i]
        batch.miss_count = count
        for miss in range(count):
            batch.entries[batch.misses[miss]] = NULL

    def seed_pieces(
        self, pieces: Spans, piece_ends: pointer[u32], states: pointer[u64]
    ) -> fallible:
        """Put each piece's state at its first cell. Pieces must come in the order of the text."""
        word = cast(
            pointer[WordStates], self.word_states.reserve(pieces.count * cython.sizeof(WordStates))
        )
        stop: isize = pieces.items[pieces.count - 1].end
        cell: isize = 1
        starts_word: u32 = ENDS_WORD
        for i in range(pieces.count):
            piece = pieces.items[i]
            state = _state_at(address(self.piece_place), self.seed, pieces.text, piece.start, stop)
            states[cell] = state
            # A word of several pieces has several states, and is never cached.
            word.first = state
            word.last = states + cell if starts_word else NULL
            starts_word = piece.flags & ENDS_WORD
            word += starts_word
            cell = piece_ends[i] + 1

    def draws_without_skip(self, miss: isize) -> isize:
        """Count the draws of a word that is new to the cache, or return -1 if one was a skip."""
        word = cast(pointer[WordStates], self.word_states.data)[miss]
        if not self.is_new.data[miss] or word.last == NULL:
            return -1
        draws: isize = 0
        while word.first != word.last[0]:
            if draw(address(word.first)) < self.skip_below:
                return -1
            draws += 1
        return max(draws - 1, 0)  # an encoder draws once more than it needs


@cfunc
@cython.inline
@nogil
@exceptval(check=False)
def _state_at(
    place: pointer[Place], seed: u64, text: pointer[u8], start: isize, stop: isize
) -> u64:
    """Move on to the piece at `start`. The text can be read up to `stop`."""
    while place.searched < start:
        if text[place.searched] == place.end_byte:
            place.line += 1
            place.seed = scramble(seed + place.line)
            place.start = place.searched + 1
        rest = text + place.searched + 1
        line_end = cast(pointer[u8], memchr(rest, place.end_byte, text + stop - rest))
        place.searched = stop if line_end == NULL else line_end - text
    return scramble(place.seed + (start - place.start))
