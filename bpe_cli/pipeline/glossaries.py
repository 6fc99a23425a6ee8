"""A glossary compiled to the cutters that protect its matches."""

import itertools
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

lazy import regex

from bpe_cli.errors import UsageError, quoted
from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.model.glossary import Glossary
from bpe_cli.pipeline.words import NewCutter
lazy from bpe_cli.kernels.split.patterns import PatternCutter
lazy from bpe_cli.kernels.split.terms import TermCutter, Terms

METACHARACTERS = frozenset(r".^$*+?{}[]\|()")
OPTIONAL_PART = r"[|[?*]|\{\d*,?\d*\}"  # without one, a match holds every character of the pattern
ESCAPE_OR_LONE_BRACE = r"(\\[pPN]\{[^}]*\}|\\.)|\{(?!\d*,?\d*\})"


def check_glossary(glossary: Glossary, scanner: Scanner) -> None:
    for pattern in glossary.patterns:
        if not (scanner.is_within_word(pattern) or re.search(OPTIONAL_PART, pattern)):
            raise UsageError(
                f"the glossary {quoted(pattern)} holds whitespace, so it could never match: "
                "glossaries are matched inside words"
            )
        if not METACHARACTERS.isdisjoint(pattern):
            _compile(pattern)


def glossary_cutters(glossary: Glossary) -> list[NewCutter]:
    cutters: list[NewCutter] = []
    # Most patterns are plain strings, which a kernel matches all at once and without the GIL.
    for are_literal, group in itertools.groupby(glossary.patterns, METACHARACTERS.isdisjoint):
        if are_literal:
            cutters.append(_term_cutter(list(group), in_order=True))
        else:
            cutters.extend(map(_pattern_cutter, group))
    if glossary.terms:
        cutters.append(_term_cutter(glossary.terms, in_order=False))
    return cutters


def _term_cutter(terms: Sequence[str], in_order: bool) -> NewCutter:
    return partial(TermCutter, Terms([term.encode() for term in terms], in_order))


def _pattern_cutter(pattern: str) -> NewCutter:
    return partial(PatternCutter, _compile(pattern))


def _compile(pattern: str) -> Any:
    # `regex` would read braces such as {e} as fuzzy matching. To `re`, they are literal.
    literal_braces = re.sub(ESCAPE_OR_LONE_BRACE, lambda found: found[1] or r"\{", pattern)
    try:
        return regex.compile(literal_braces)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise UsageError(
            f"the glossary {quoted(pattern)} is no regular expression: {error}"
        ) from None
