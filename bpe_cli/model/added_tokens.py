"""Tokens that are found in the text as a whole, before it is split into words."""

from typing import NamedTuple


class AddedToken(NamedTuple):
    """The fields are those of `added_tokens` in a tokenizer.json."""

    text: str
    id: int
    special: bool = False  # it is plain text unless special tokens are allowed
    lstrip: bool = False  # it takes in the whitespace before it
    rstrip: bool = False  # it takes in the whitespace after it
    single_word: bool = False  # it does not match next to a word character
    normalized: bool = False  # it is looked for after normalisation, in its normalised form
