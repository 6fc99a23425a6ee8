"""SentencePiece's compiled normalisation rules: listing a model's, and making those of a form.

The longest key that starts a text is replaced, and the search goes on after it. The layout is
described in `kernels/normalize/sentencepiece_rules.py`.
"""

import array
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bpe_cli.errors import BpeError
from bpe_cli.formats import sentencepiece_schema as schema
from bpe_cli.kernels.normalize import unicode_data
from bpe_cli.kernels.normalize.sentencepiece_rules import DAMAGED
from bpe_cli.model.normalizers import UnicodeForm
from bpe_cli.pipeline.normalizing import normalized

IS_VALUE, FAR, ENDS_KEY = 1 << 31, 1 << 9, 1 << 8
MOST_ENDINGS = 1 << 23  # the standard rules need a tenth as many
LEADING, VOWELS, TRAILING = (
    [chr(code) for code in range(first, first + count)]
    for first, count in [(0x1100, 19), (0x1161, 21), (0x11A8, 27)]
)


def rules_in(charsmap: bytes) -> dict[str, str]:
    """Return each key's replacement."""
    end = 4 + int.from_bytes(charsmap[:4], "little")
    children: dict[int, list[tuple[bytes, int]]] = defaultdict(list)
    listed = 0

    @functools.cache  # keys that end alike share their nodes
    def endings(node: int) -> list[tuple[bytes, bytes]]:
        nonlocal listed
        base = node ^ units[node] >> 10 << (8 if units[node] & FAR else 0)
        found = []
        if node and units[node] & ENDS_KEY:
            start = end + (units[base] & ~IS_VALUE)
            found.append((b"", charsmap[start : charsmap.index(0, start)]))
        for byte, child in children[base]:
            found += [(byte + rest, replacement) for rest, replacement in endings(child)]
            if listed + len(found) > MOST_ENDINGS:
                raise ValueError
        listed += len(found)
        return found

    try:
        units = array.array("I", charsmap[4:end])
        for node, unit in enumerate(units):
            if unit & 0xFF and not unit & IS_VALUE:
                children[node ^ unit & 0xFF].append((bytes([unit & 0xFF]), node))
        return {key.decode(): text.decode() for key, text in (endings(0) if charsmap else [])}
    except IndexError, ValueError, RecursionError:
        raise BpeError(DAMAGED) from None


def in_form(texts: Iterable[str], form: str) -> list[str]:
    return [text.decode() for text in normalized([*map(str.encode, texts)], (UnicodeForm(form),))]


@functools.cache
def unicode_table(name: str) -> dict[str, str]:
    """Read a table of `unicode_data`. A combining class is given as a character too."""
    entries = (
        entry.replace(b":", b",").split(b",") for entry in getattr(unicode_data, name).split()
    )
    texts = ("".join(chr(int(code, 16)) for code in entry) for entry in entries)
    return {text[0]: text[1:] for text in texts}


def joining_characters() -> set[str]:
    """These are the characters that NFC may join to the one before, or move in front of it."""
    seconds = (pair[1] for pair in unicode_table("COMPOSITIONS").values())
    return {*unicode_table("COMBINING_CLASSES"), *seconds, *VOWELS, *TRAILING}


def charsmap_for(form: str) -> bytes:
    """Compile NFC or NFKC, as far as a list of keys can hold it."""
    library = schema.optional_module("sentencepiece", "sentencepiece")
    keys = sorted(set(_spellings(form)))
    rules = [rule for rule in zip(keys, in_form(keys, form), strict=True) if rule[0] != rule[1]]
    library.set_min_log_level(2)
    compiled = library.SentencePieceNormalizer(norm_map=rules).serialized_model_proto()
    charsmap: bytes = schema.parse_proto(compiled).normalizer_spec.precompiled_charsmap
    return charsmap


def _spellings(form: str) -> Iterator[str]:
    """Yield each character that decomposes, in all its spellings, and marks that may swap."""
    classes, canonical = unicode_table("COMBINING_CLASSES"), unicode_table("CANONICAL")
    decomposed = canonical | (unicode_table("COMPATIBLE") if form == "nfkc" else {})
    yield from decomposed
    spelled_as = defaultdict(list)
    for character, parts in decomposed.items():
        spelled_as[parts].append(character)

    def ways(parts: Sequence[str]) -> Iterator[str]:
        """Any run of the parts may have been composed already."""
        for length in range(1, len(parts) + 1):
            firsts = spelled_as.get("".join(parts[:length]), []) + [parts[0]] * (length == 1)
            rests = list(ways(parts[length:])) or [""]
            if rests != [""] or length == len(parts):
                yield from map("".join, itertools.product(firsts, rests))

    compositions = unicode_table("COMPOSITIONS")
    accents = {pair[1] for pair in compositions.values() if pair[1] in classes}
    for composed in compositions:
        base, marks = canonical[composed][0], canonical[composed][1:]
        for order in set(itertools.permutations(marks)):
            yield from ways([base, *order])
        # One more accent may belong before the last, as the dot does in Yoruba's `é` U+0323.
        for accent in accents:
            if classes[accent] < classes.get(marks[-1], "") and _block(accent) == _block(marks[-1]):
                yield from (composed + accent, canonical[composed] + accent)
    for leading, vowel in itertools.product(LEADING, VOWELS):
        yield from ways([leading, vowel])
    syllables = in_form(map("".join, itertools.product(LEADING, VOWELS)), "nfc")
    for spelling in ([LEADING, VOWELS, TRAILING], [syllables, TRAILING]):
        yield from map("".join, itertools.product(*spelling))
    # In Arabic, Hebrew and Thai, people type the marks of one letter in any order.
    for _, group in itertools.groupby(sorted(classes), key=_block):
        yield from map("".join, itertools.permutations(group, 2))


def _block(mark: str) -> int:
    """Marks with the same number are of one script, near enough."""
    return ord(mark) >> 7
