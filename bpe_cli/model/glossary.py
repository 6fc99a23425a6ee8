"""Glossaries: the parts of words that are never split or merged."""

from typing import NamedTuple


class Glossary(NamedTuple):
    """The regular expressions apply in order, and then the literal terms, longest match first."""

    patterns: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
