"""Write the table of character classes that the splitter uses.

    pip install unicodedata2==16.0.0
    python scripts/unicode/classes.py > bpe_cli/kernels/split/unicode_classes.py

The version is that of tiktoken's and tokenizers' regular expressions. Another would change ids.
"""

import itertools
import re
import sys

import unicodedata2

# The White_Space property is the separators and these controls.
WHITE_CONTROLS = "\t\x0b\x0c\x85"
# A class's letter in the table is its place here, and so its number in splitter.py.
CLASSES = {
    "unassigned or private": ["Cn", "Co", "Cs"],
    "control or format": ["Cc", "Cf"],
    "upper or title case": ["Lu", "Lt"],
    "lower case": ["Ll"],
    "letter without case": ["Lm", "Lo"],
    "mark": ["Mn", "Mc", "Me"],
    "number": ["Nd", "Nl", "No"],
    "punctuation or symbol": ["Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "Sm", "Sc", "Sk", "So"],
    "other whitespace": ["Zs", "Zl", "Zp", *WHITE_CONTROLS],
    "line end": ["\r", "\n"],
    "space": [" "],
    "slash": ["/"],
}
LETTERS = dict(zip(CLASSES, "abcdefghijkl", strict=True))
LETTER_OF = {member: LETTERS[name] for name, members in CLASSES.items() for member in members}


def letter(character: str) -> str:
    return LETTER_OF.get(character) or LETTER_OF[unicodedata2.category(character)]


def main() -> None:
    letters = (letter(chr(code)) for code in range(sys.maxunicode + 1))
    runs = "".join(f"{len(list(run))}{name}" for name, run in itertools.groupby(letters))
    print(f'"""The class of each code point in Unicode {unicodedata2.unidata_version}.\n')
    print("The data is copyright Unicode, Inc., under the licence in LICENSE-UNICODE.\n")
    print("scripts/unicode/classes.py writes this file. From U+0000 on, each run of code points is")
    print("its length and then its class:\n")
    for name, code in LETTERS.items():
        print(f"    {code}  {name}")
    print('"""\n\nRUNS = (')
    for line in re.findall(r".{0,91}[a-z]", runs):
        print(f'    b"{line}"')
    print(")")


if __name__ == "__main__":
    main()
