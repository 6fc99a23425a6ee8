"""From a model's splitting patterns to a scanner and cutters.

The published patterns are known by their text, and have kernels. Any other runs in `regex`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

lazy import regex

from bpe_cli.errors import BpeError, TextError, quoted
from bpe_cli.kernels.scan.scanner import ChunkScanner, PatternScanner, Scanner
from bpe_cli.kernels.split.spans import Cutter
from bpe_cli.kernels.split.splitter import (
    DigitSplitter,
    HanAndKanaSplitter,
    Splitter,
    unassigned_in,
)
from bpe_cli.model import patterns
from bpe_cli.model.parts import EVERY_BYTE
from bpe_cli.model.patterns import Split
lazy from bpe_cli.kernels.split.callback import CallbackCutter

ANY_NUMBER = 1 << 62


class Splitting(NamedTuple):
    scanner: Scanner
    cutters: list[Callable[[], Cutter]]
    is_slow: bool  # some pattern has no kernel


def compile_splits(splits: Sequence[Split], documents: bool) -> Splitting:
    """The splits apply in turn. With none, a record is one piece."""
    kernels = [_kernel(split) for split in splits]
    cutters = [kernel or _in_regex(split) for kernel, split in zip(kernels, splits, strict=True)]
    return Splitting(_scanner(kernels, documents), cutters, is_slow=None in kernels)


def space_scanner(documents: bool, glued: bytes = b"") -> Scanner:
    """Starts a chunk at each space that follows neither a space nor a byte of `glued`."""
    return ChunkScanner(documents, glued)


def _scanner(kernels: Sequence[partial[Any] | None], documents: bool) -> Scanner:
    """Chunks are the first Splitter's. Its cuts survive our other kernels, but not any pattern."""
    for kernel in kernels:
        if kernel is None:
            break
        if kernel.func is Splitter:
            knows_lines = kernel.keywords.get("knows_lines", True)
            return PatternScanner(
                documents, knows_lines, "joins_last_whitespace" in kernel.keywords
            )
    return ChunkScanner(documents, EVERY_BYTE)


_GPT2 = partial(Splitter, contractions="leading", knows_lines=False)
_LLAMA3 = partial(Splitter, contractions="leading")
_CL100K = partial(_LLAMA3, joins_last_whitespace=True)
_O200K = partial(Splitter, contractions="trailing", cuts_at_case=True)
_CL100K_FOR_TOKENIZERS = patterns.CL100K.replace("{1,3}+", "{1,3}").replace("$", r"\z")
_GPT2_IN_TIKTOKEN = (
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
)

# These match every character, and mean the same in both dialects.
_COMPLETE: dict[str, partial[Any]] = {
    patterns.GPT2: partial(_GPT2, ANY_NUMBER, space_before_digits=True),
    patterns.with_single_digits(patterns.GPT2): partial(_GPT2, 1),
    patterns.LLAMA3: partial(_LLAMA3, 3),
    patterns.QWEN: partial(_LLAMA3, 1),
    patterns.QWEN35: partial(_LLAMA3, 1, marks_are_letters=True),
    _CL100K_FOR_TOKENIZERS: partial(_CL100K, 3),
    patterns.with_single_digits(_CL100K_FOR_TOKENIZERS): partial(_CL100K, 1),
    patterns.O200K: partial(_O200K, 3),
    patterns.with_single_digits(patterns.O200K): partial(_O200K, 1),
    patterns.TEKKEN: partial(Splitter, 1, cuts_at_case=True),
}
_COMPLETE[_GPT2_IN_TIKTOKEN.replace("$", r"\z")] = _COMPLETE[patterns.GPT2]
_WITH_GAPS: dict[str, partial[Any]] = {
    patterns.DIGITS.pattern: partial(DigitSplitter, 1),
    patterns.DIGIT_RUNS.pattern: partial(DigitSplitter, ANY_NUMBER),
    patterns.DEEPSEEK[0]: partial(DigitSplitter, 3),
    patterns.DEEPSEEK[1]: partial(HanAndKanaSplitter),
    patterns.DEEPSEEK[2]: partial(Splitter, 0, marks_are_letters=True, has_symbol_words=True),
}


def _kernel(split: Split) -> partial[Any] | None:
    pattern = split.pattern
    if split.syntax == "tiktoken":
        # For the known patterns this is `for_tokenizers`, without the time to compile its parser.
        pattern = pattern.replace("{1,3}+|", "{1,3}|").replace("+$|", r"+\z|")
    return _COMPLETE.get(pattern) or (_WITH_GAPS.get(pattern) if split.keeps_gaps else None)


def _in_regex(split: Split) -> Callable[[], Cutter]:
    try:
        compiled = regex.compile(patterns.for_regex(split), regex.VERSION1)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        reason = getattr(error, "msg", error)  # without a position, since we respelled it
        raise BpeError(
            f"the pattern {quoted(split.pattern)} is no regular expression: {reason}"
        ) from None
    assigned = regex.compile(r"[^\p{Cn}\p{Co}]")
    return partial(CallbackCutter, partial(_pieces, compiled, assigned, split.keeps_gaps))


def _pieces(compiled: Any, assigned: Any, keeps_gaps: bool, text: str) -> Iterator[str]:
    # `regex` may know a later Unicode, so it sees a noncharacter in place of each newer character.
    newer = [] if text.isascii() else filter(assigned.match, unassigned_in(text))
    stand_ins = dict.fromkeys(map(ord, newer), "\uffff")
    done = 0
    for start, end in _matches(compiled, text.translate(stand_ins) if stand_ins else text):
        if done < start and not keeps_gaps:
            lost = quoted(text[done:start])
            raise TextError(f"the model's pattern does not match {lost}, which would be lost")
        if done < start:
            yield text[done:start]
        yield text[start:end]
        done = end


def _matches(compiled: Any, text: str) -> Iterator[tuple[int, int]]:
    """As the owners search: after an empty match they move on. The last is empty, at the end."""
    position = 0
    while position < len(text) and (match := compiled.search(text, position, concurrent=True)):
        start, end = match.span()
        # \K and (?r) can give a match that starts before the last one ended.
        yield max(start, position), max(start, end, position)
        position = max(start + 1, end, position + 1)
    yield len(text), len(text)
