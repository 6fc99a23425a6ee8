"""Count the names that split at the same places in a Latin-script text and its Russian translation.

    python scripts/benchmark/names_alike.py news.en news.ru plain.codes iso9.codes

A name is a capitalised Russian word of four letters or more whose ISO 9 spelling is a word of the
parallel line.
"""

import click

from bpe_cli import BPE
from bpe_cli.learning.transliteration import iso_9


@click.command(help=__doc__)
@click.argument("latin", type=click.File(encoding="utf-8-sig"))
@click.argument("russian", type=click.File(encoding="utf-8-sig"))
@click.argument("codes", nargs=-1, required=True)
def main(latin, russian, codes):
    to_latin = iso_9().respelling
    names = {
        word
        for latin_line, russian_line in zip(latin, russian, strict=True)
        for word in russian_line.split()
        if len(word) >= 4 and word.istitle() and word.isalpha()
        if word != word.translate(to_latin) and word.translate(to_latin) in latin_line.split()
    }
    for path in codes:
        segment = BPE(path).segment
        alike = sum(segment(n).translate(to_latin) == segment(n.translate(to_latin)) for n in names)
        print(f"{path}: {alike} of {len(names)} names split alike")


if __name__ == "__main__":
    main()
