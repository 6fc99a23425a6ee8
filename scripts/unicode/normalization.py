"""Write bpe_cli/kernels/normalize/unicode_data.py, which has the tables of tokenizers 1.0.1.

    pip install unicodedata2==17.0.0 tokenizers==1.0.1
    python scripts/unicode/normalization.py

That release normalises by Unicode 17. Its word characters mix several versions of Unicode, so they
are found by trying each one beside a `single_word` token.
"""

import sys
import textwrap
from pathlib import Path

import unicodedata2 as unicode
from tokenizers import AddedToken, Tokenizer, models

TARGET = Path(__file__).resolve().parents[2] / "bpe_cli/kernels/normalize/unicode_data.py"
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
HEADER = f'''"""Tables from the Unicode {unicode.unidata_version} database.

The data is copyright Unicode, Inc., under the licence in LICENSE-UNICODE.

scripts/unicode/normalization.py writes this file. Numbers are hexadecimal, and "c0:41,300" says
that U+00C0 consists of U+0041 and U+0300. Hangul syllables are left out.
"""
'''


def entry(character, numbers):
    return f"{ord(character):x}:" + ",".join(f"{number:x}" for number in numbers)


def decompositions(form, unless):
    """Of the characters that the form changes otherwise than the function `unless` does."""
    for character in CHARACTERS:
        parts = unicode.normalize(form, character)
        if parts != unless(character) and not "가" <= character <= "힣":
            yield entry(character, map(ord, parts))


def compositions():
    for character in CHARACTERS:
        parts = unicode.decomposition(character).split()
        is_pair = len(parts) == 2 and not parts[0].startswith("<") and not "가" <= character <= "힣"
        if is_pair and unicode.normalize("NFC", character) == character:
            yield entry(character, [int(part, 16) for part in parts])


def word_bounds():
    ids = {f"<0x{byte:02X}>": byte for byte in range(256)}
    tokenizer = Tokenizer(models.BPE(ids, [], byte_fallback=True))
    tokenizer.add_tokens([AddedToken("@#", single_word=True)])
    encode = tokenizer.compile().encode
    was_word = False
    for character in CHARACTERS:
        is_word = len(ids) not in encode(character + "@#").ids
        if is_word != was_word:
            yield f"{ord(character):x}"
        was_word = is_word


def table(name, comment, entries):
    return f'\n# {comment}\n{name} = b"""\n{textwrap.fill(" ".join(entries), 100)}\n"""\n'


def main():
    classes = [entry(c, [unicode.combining(c)]) for c in CHARACTERS if unicode.combining(c)]
    compatible = decompositions("NFKD", lambda character: unicode.normalize("NFD", character))
    tables = [
        table("COMBINING_CLASSES", "Each class that is not 0.", classes),
        table("CANONICAL", "Each character's NFD.", decompositions("NFD", str)),
        table("COMPATIBLE", "Each character's NFKD, where that is not its NFD.", compatible),
        table("COMPOSITIONS", "The pairs that are composed.", compositions()),
        table("WORD_BOUNDS", "Word characters start and stop at these in turn.", word_bounds()),
    ]
    TARGET.write_text(HEADER + "".join(tables), newline="\n")


if __name__ == "__main__":
    main()
