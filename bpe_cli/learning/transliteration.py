"""Learning across alphabets: learn in one, and write each merge in both.

The codes are ordinary codes, so applying them never transliterates and cannot alter a text.
"""

import unicodedata
from collections.abc import Iterable

from bpe_cli.errors import BpeError, quoted
from bpe_cli.model.parts import END_OF_WORD
from bpe_cli.streams.blocks import read_lines
from bpe_cli.streams.inputs import Input

# ISO 9:1995: Russian, then the other letters that it spells with one code point in both cases.
ISO_9_CYRILLIC = (
    "абвгдеёжзийклмнопрстуфхцчшщыэюя" + "ѓђєіїѕќўѣѵћѫ" + "ӑӓӕғҕӗӡӣӥқҡңҥӧөӫҩҧҫҭӯӱӳүҳһҷҹӹ"
)
ISO_9_LATIN = "abvgdeëžzijklmnoprstufhcčšŝyèûâ" + "ǵđêìïẑḱŭěỳćǎ" + "ăäæġğĕźīîķǩņṅöôőòṕşţūüűùḩḥçĉÿ"
# The standard gives the hard and soft signs no case, so their capitals get lookalikes of their own.
ISO_9_SIGNS = {"ъ": "\u02ba", "ь": "\u02b9", "Ъ": "\u02f6", "Ь": "\u02ca"}


class Transliteration:
    """A one-to-one map from letters to the letters that they are learned as."""

    def __init__(self, letters: dict[str, str]) -> None:
        self.respelling = {ord(letter): spelling for letter, spelling in letters.items()}
        self._back = {ord(spelling): letter for letter, spelling in letters.items()}
        self._scripts = {_script(spelling) for spelling in letters.values() if spelling.isalpha()}

    def both_spellings(self, merges: Iterable[bytes], known: Iterable[bytes]) -> list[bytes]:
        """Each merge and then its twin, without those that are known or would be repeated."""
        seen = set(known)
        written = []
        for merge in merges:
            for line in (merge, self._twin(merge)):
                if line not in seen:
                    seen.add(line)
                    written.append(line)
        return written

    def _twin(self, merge: bytes) -> bytes:
        """The merge in the other alphabet, or itself if it has a letter with no twin, like w."""
        pair = merge.decode()
        letters = pair.removesuffix(END_OF_WORD)
        for letter in letters:
            if (
                ord(letter) not in self._back
                and letter.isalpha()
                and _script(letter) in self._scripts
            ):
                return merge
        return (letters.translate(self._back) + pair[len(letters) :]).encode()


def iso_9() -> Transliteration:
    cyrillic, latin = ISO_9_CYRILLIC + ISO_9_CYRILLIC.upper(), ISO_9_LATIN + ISO_9_LATIN.upper()
    return Transliteration(dict(zip(cyrillic, latin, strict=True)) | ISO_9_SIGNS)


def read_transliteration(source: Input) -> Transliteration:
    """Lines of a letter and the letter that it is learned as, with a space or tab between."""
    letters: dict[str, str] = {}
    for line, place in read_lines(source):
        columns = unicodedata.normalize("NFC", line).split()
        if len(columns) != 2 or any(len(column) != 1 for column in columns):
            raise BpeError(f"{place}: found {quoted(line)}, expected two single characters")
        letter, spelling = columns
        if letters.get(letter) != spelling and (letter in letters or spelling in letters.values()):
            raise BpeError(
                f"{place}: {quoted(line)} reuses a character; the table must be one-to-one, "
                "so that merges can be spelled back"
            )
        letters[letter] = spelling
    if not letters:
        raise BpeError(f"{source.name}: the transliteration table is empty")
    return Transliteration(letters)


def _script(letter: str) -> str:
    """Such as LATIN: the first word of the letter's Unicode name."""
    return unicodedata.name(letter, "").partition(" ")[0]
