"""SentencePiece's normaliser as the steps of a tokenizer.json, both ways.

tokenizers' `Precompiled` step takes SentencePiece's rules, but applies them by grapheme: it drops
the accent of `ａ` U+0301, and composes neither kana nor Hangul. It is right for a character on its
own. So the text is taken apart, and NFC puts together what a longer key would have:

    ａ ´ ´         the longest key is the first two
    ａ·´·´·        a GAP parts the characters that could affect each other
    ａ·´|´|        where a key ends, the GAP becomes a WALL
    a´|´|          Precompiled, and the GAPs go
    á´             NFC, and the WALLs go

A key that would come out otherwise is an exception, and hides behind a stand-in meanwhile.
The signs are noncharacters, which Unicode reserves for such use. A text loses any of its own.
"""

import base64
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise, product
from typing import Any

from bpe_cli.errors import BpeError, quoted
from bpe_cli.formats.charsmap import in_form, joining_characters, rules_in, unicode_table
from bpe_cli.model.normalizers import SentencePieceRules
from bpe_cli.model.parts import SPACE_MARK

type Steps = list[dict[str, Any]]

GAP, WALL, DUMMY = "\ufdd0", "\ufdd1", "\ufdd2"  # the last keeps the dummy space from the rules
MOST_EXCEPTIONS = 1000  # each takes two steps
STAND_IN_DIGITS = {ord(f"{digit:x}"): 0xFDE0 + digit for digit in range(16)}


def steps_for(settings: SentencePieceRules) -> Steps:
    rules, removes = _rules(settings.charsmap), settings.remove_extra_spaces
    for text in {*rules.values(), *settings.protected} if removes else []:
        if "  " in text:
            raise BpeError(
                f"Hugging Face cannot express a rule that keeps the spaces {quoted(text)}"
            )
    steps = list(_rewriting(settings.charsmap, settings.protected))
    if removes:
        steps += [_replace(" {2,}", " "), _replace(rf"\A |[ {SPACE_MARK}]+(?={DUMMY}?\z)", "")]
    if settings.dummy_prefix and settings.as_suffix:
        spaces = [key for key, text in rules.items() if text == " " and not key[1:]]
        blank = [_replace(rf"\A{_one_of({' ', *spaces})}+\z", "")] * removes
        ending = _replace(r"(?<=[\s\S])\z", DUMMY)
        steps = [*blank, ending, *steps, _replace(DUMMY, SPACE_MARK, "String")]
    elif settings.dummy_prefix and "" in rules.values() and not removes:
        steps = [_prepend(DUMMY), *steps, _replace(DUMMY, SPACE_MARK, "String")]
    elif settings.dummy_prefix:
        steps.append(_prepend(SPACE_MARK))
    return [*steps, _replace(" ", SPACE_MARK, "String")]


def candidates(steps: Steps, terms: tuple[str, ...]) -> Iterable[tuple[SentencePieceRules, Steps]]:
    """Yield whatever these steps could have been written for, with the steps that it gives."""
    maps = [step["precompiled_charsmap"] for step in steps if step["type"] == "Precompiled"]
    charsmap = base64.b64decode(maps[0] or "") if maps else b""
    for dummy_prefix, removes, as_suffix in product([True, False], repeat=3):
        settings = SentencePieceRules(charsmap, terms, dummy_prefix, removes, as_suffix)
        try:
            yield settings, steps_for(settings)
        except BpeError:
            continue


_rules = functools.lru_cache(1)(rules_in)


@functools.lru_cache(1)
def _rewriting(charsmap: bytes, terms: tuple[str, ...]) -> Steps:
    if not (rules := _rules(charsmap)):
        return []
    singles = {key: text for key, text in rules.items() if not key[1:]}
    joiners = {character for key in rules for character in key[1:]}
    composes = len(rules) - len(singles) > MOST_EXCEPTIONS
    rules = rules | {term: term for term in terms}
    if composes:
        movable = joining_characters()
        joiners |= movable | {key for key, text in singles.items() if text[:1] in movable}
        # NFC must also leave alone a character that no rule changes.
        others = [each for each in unicode_table("CANONICAL") if each not in rules]
        rules |= {a: a for a, b in zip(others, in_form(others, "nfc"), strict=True) if a != b}
    table = str.maketrans(singles)
    results = [key.translate(table) for key in rules]
    results = in_form(results, "nfc") if composes else results
    exceptions = [key for key, found in zip(rules, results, strict=True) if found != rules[key]]
    if len(exceptions) > MOST_EXCEPTIONS:
        raise BpeError("Hugging Face cannot express normalisation rules that are so unlike NFKC")
    enders = {key[-1] for key in rules} | joiners
    starters = {key[0] for key in exceptions} | joiners

    def parted(key: str) -> str:
        if joiners.issuperset(key[1:]):  # as nearly all are
            return GAP.join(key)
        return key[0] + "".join(GAP * (a in enders or b in starters) + b for a, b in pairwise(key))

    gaps = f"(?<={_one_of(enders)})" + rf"|(?<=[\s\S])(?={_one_of(starters)})" * bool(starters)
    longer = _longest_of(parted(key) for key in rules if key[1:])
    # The match must not be empty, or tokenizers 1.0 would skip the next character.
    walls = rf"(?>{longer}{'|' * bool(longer)}[^{GAP}])\K{GAP}"
    hiding, showing = [], []
    for number, key in enumerate(sorted(exceptions, key=lambda key: (-len(key), key))):
        stand_in = f"{number:03x}".translate(STAND_IN_DIGITS)
        hiding.append(_replace(f"(?<![^{WALL}]){_escaped(parted(key))}(?={WALL})", stand_in))
        showing.append(_replace(stand_in, rules[key], "String"))
    return [
        _replace(gaps, GAP),
        _replace(walls, WALL),
        *hiding,
        {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(charsmap).decode()},
        _replace(GAP, "", "String"),
        *[{"type": "NFC"}] * composes,
        *showing,
        _replace(WALL, "", "String"),
    ]


def _longest_of(keys: Iterable[str]) -> str:
    """Write a pattern in which characters that go on alike share a set, or it would be huge."""

    @functools.cache
    def pattern(endings: frozenset[str]) -> str:
        rests: Mapping[str, set[str]] = defaultdict(set)
        for ending in endings - {""}:
            rests[ending[0]].add(ending[1:])
        firsts = defaultdict(list)
        for first in sorted(rests):
            firsts[pattern(frozenset(rests[first]))].append(first)
        choices = [_one_of(characters) + rest for rest, characters in firsts.items()]
        if not choices or not (choices[1:] or "" in endings):
            return "".join(choices)
        return f"(?:{'|'.join(choices)})" + "?" * ("" in endings)

    return pattern(frozenset(keys))


def _one_of(characters: Iterable[str]) -> str:
    codes: Sequence[int] = sorted(map(ord, characters))
    ranges = []
    for _, group in groupby(enumerate(codes), key=lambda item: item[1] - item[0]):
        run = [chr(code) for _, code in group]
        ranges.append("-".join(map(_escaped, run[:1] + run[1:][-1:])))
    return f"[{''.join(ranges)}]" if codes[1:] else ranges[0]


def _escaped(text: str) -> str:
    return re.sub(r"[\0-/:-@\[-`{-\x7f]", lambda found: rf"\x{{{ord(found[0]):x}}}", text)


def _replace(pattern: str, content: str, kind: str = "Regex") -> dict[str, Any]:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def _prepend(text: str) -> dict[str, Any]:
    return {"type": "Prepend", "prepend": text}
