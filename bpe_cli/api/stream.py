"""Decoding a text while a model is still writing it."""

import codecs
from collections.abc import Iterable
from typing import Any, SupportsIndex

from bpe_cli.errors import OptionError
lazy from bpe_cli.api.engine import Compiled

Token = SupportsIndex | str


def as_list(tokens: Any) -> list[Any]:
    """Asking a tensor for a list is far quicker than going through it."""
    if isinstance(tokens, str):
        raise TypeError("expected ids or a list of units, not one string")
    return tokens if type(tokens) is list else list(getattr(tokens, "tolist", lambda: tokens)())


class IncrementalDecoder:
    """Its pieces add up to what `Tokenizer.decode` gives for all the tokens at once."""

    def __init__(self, shared: Compiled, keep_special: bool) -> None:
        self._decoder = shared.decoding.unit_decoder()
        self._takes_units = shared.model.has_all_units
        self._keep_special = keep_special
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._has_begun = False

    def decode(self, tokens: Token | Iterable[Token] = (), final: bool = False) -> str:
        """Return the text that one more token, or several, complete.

        Part of a character waits for the rest. With `final` it becomes U+FFFD, and the next call
        starts a new text.
        """
        given = getattr(tokens, "tolist", lambda: tokens)()
        listed = [given] if isinstance(given, str | int) else list(given)  # type: ignore[arg-type]
        if not self._takes_units and any(isinstance(token, str) for token in listed):
            raise OptionError("ids", "are needed here, since these units have separators")
        data = self._decoder.join(listed, self._has_begun, self._keep_special)
        self._has_begun = not final
        return self._utf8.decode(data, final)
