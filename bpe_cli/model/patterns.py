r"""The regular expressions that cut a record into pieces, and their dialects.

tiktoken reads a pattern with fancy-regex, and tokenizers with Oniguruma. To the first, `$` is the
end of the text and `{1,3}+` is possessive. To the second, `$` is the end of any line and `{1,3}+`
repeats the repetition.
"""

import re
from typing import NamedTuple

from bpe_cli.errors import BpeError, quoted

_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_BEFORE_LETTERS = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_WHITESPACE = r"\s*[\r\n]+|\s+(?!\S)|\s+"

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = "|".join(
    [
        f"{_BEFORE_LETTERS}{_UPPER}*{_LOWER}+{_CONTRACTIONS}?",
        f"{_BEFORE_LETTERS}{_UPPER}+{_LOWER}*{_CONTRACTIONS}?",
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*",
        _WHITESPACE,
    ]
)
LLAMA3 = (
    _CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _WHITESPACE
)
QWEN = LLAMA3.replace("{1,3}", "")
QWEN35 = QWEN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
TEKKEN = O200K.replace(_CONTRACTIONS + "?", "").replace("{1,3}", "")
# DeepSeek's file holds the characters themselves, and not escapes, for line ends and kana.
DEEPSEEK = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    + r"|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|".replace(r"\r\n", "\r\n")
    + _WHITESPACE.replace(r"\r\n", "\r\n"),
)


class Split(NamedTuple):
    """One pass over the pieces so far, which makes a piece of each match."""

    pattern: str
    keeps_gaps: bool = True  # text between matches is a piece, or else an error
    syntax: str = "tiktoken"  # or "onig"


# Hugging Face's Digits, with and without individual_digits.
DIGITS = Split(r"\p{N}")
DIGIT_RUNS = Split(r"\p{N}+")


def with_single_digits(pattern: str) -> str:
    """The same pattern, with each digit a piece of its own."""
    for digits in (r"|\p{N}{1,3}+|", r"|\p{N}{1,3}|", r"| ?\p{N}+|", r"|\p{N}|"):
        if digits in pattern:
            return pattern.replace(digits, r"|\p{N}|")
    raise BpeError(f"the pattern {quoted(pattern)} has no part for digits that could be replaced")


def for_tokenizers(split: Split) -> str:
    """The pattern, spelled so that Oniguruma finds the same matches."""
    if split.syntax == "onig":
        return split.pattern
    tokens = _tokens(split.pattern)
    anchors = {} if _sets_flag(tokens, "m") else {"^": r"\A", "$": r"\z"}
    # A possessive count that ends an alternative of the whole pattern has nothing to give back to.
    tokens = _regroup_counts(tokens, "(?>{})", "{}")
    return "".join(
        token.replace("m", "").replace("s", "m").replace("(?)", "")  # its `m` is the others' `s`
        if _is_flags(token)
        else anchors.get(token, token).replace("(?P<", "(?<")
        for token in tokens
    )


def for_regex(split: Split) -> str:
    """The pattern, spelled for version 1 of the `regex` package, which has nested sets."""
    tokens = _tokens(split.pattern)
    spelled = {r"\z": r"\Z", r"\h": "[0-9A-Fa-f]", r"\H": "[^0-9A-Fa-f]", r"\Z": r"(?=\n?\Z)"}
    if split.syntax == "onig":
        tokens = [token.replace("m", "s") if _is_flags(token) else token for token in tokens]
        tokens = ["(?m)", *_regroup_counts(tokens, "(?:{})+", "(?:{})+")]
    else:
        spelled[r"\Z"] = r"(?=\n*\Z)"
        spelled["$"] = "$" if _sets_flag(tokens, "m") else r"\Z"
        tokens = ["(?-f)", *tokens]  # fancy-regex folds case a character at a time
    spelled["{"] = r"\{"  # or `regex` would read {e} as fuzzy matching
    return re.sub(_ESCAPE, _python_escape, "".join(spelled.get(token, token) for token in tokens))


_ESCAPE = r"\\[pPxu]\{[^}]*\}|\\[pP]\w|\\x\w\w|\\u\w{4}|\\[\s\S]"
_FLAGS = r"\(\?[imsx-]+[:)]"
_COUNT = r"\{(?:\d+,?\d*|,\d+)\}"
_TOKEN = rf"{_ESCAPE}|\[\^?\]?|{_FLAGS}|\(\?P<|{_COUNT}|[\s\S]"


def _tokens(pattern: str) -> list[str]:
    """Escapes, whole sets, flags, counts such as {1,3}, and single characters."""
    tokens: list[str] = []
    open_sets = 0
    for token in re.findall(_TOKEN, pattern):
        if open_sets:
            tokens[-1] += token
        else:
            tokens.append(token)
        open_sets = max(open_sets + token.startswith("[") - (token == "]"), 0)
    return tokens


def _is_flags(token: str) -> bool:
    return bool(re.fullmatch(_FLAGS, token))


def _sets_flag(tokens: list[str], flag: str) -> bool:
    return any(flag in token.partition("-")[0] for token in tokens if _is_flags(token))


def _regroup_counts(tokens: list[str], template: str, last_template: str) -> list[str]:
    """Replace each X{1,3}+ by a template around X{1,3}: the second if it ends an alternative."""
    result: list[str] = []
    groups: list[int] = []  # where the open ones start
    atom = 0
    for token, following in zip(tokens, [*tokens[1:], "|"], strict=False):
        if token == "+" and result and re.fullmatch(_COUNT, result[-1]):
            is_last = following == "|" and not groups
            before, after = (last_template if is_last else template).split("{}")
            result[atom:] = [before, *result[atom:], after]
            continue
        if token.startswith("(") and not token.endswith(")"):
            groups.append(len(result))
        elif token == ")" and groups:
            atom = groups.pop()
        elif not re.fullmatch(_COUNT, token):
            atom = len(result)
        result.append(token)
    return result


def _python_escape(escape: re.Match[str]) -> str:
    code = re.fullmatch(r"\\[xu]\{([0-9A-Fa-f]{1,8})\}", escape[0])
    return rf"\U{code[1]:0>8}" if code else escape[0]
