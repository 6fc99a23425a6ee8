"""Write synthetic benchmark inputs into FOLDER, from the real text in SEED.

python scripts/benchmark/synthesize.py train.en inputs
"""

import random
import re
import sysconfig
from collections import Counter
from pathlib import Path

import click

OTHER_BYTES = 40_000_000


def large(text, rng):
    """Copies of the text in which rare words are recombined, so that new words keep appearing.

    The chance of that falls as in Heaps' law: the vocabulary grows as the square root of the size.
    In Japanese the words are the phrases between punctuation. Few of those ever come twice, so
    every rare one is recombined; mere copies would only time a cache.
    """
    yield text
    is_spaced = text.count(" ") > text.count("。")
    gap, exponent = (" ", -0.5) if is_spaced else ("", 0)
    words = text.split(" ") if is_spaced else re.split(r"(\W+)", text)
    counts = Counter(words)
    rare = [i for i, word in enumerate(words) if counts[word] == 1 and "\n" not in word]
    for copy in range(2, 10**9 // len(text.encode()) + 2):
        changed = words.copy()
        for i in rng.sample(rare, int(len(rare) * copy**exponent)):
            other = words[rng.choice(rare)]
            changed[i] = words[i][: len(words[i]) // 2 + 1] + other[len(other) // 2 :]
        yield gap.join(changed)


def tokenised(text, rng):
    yield re.sub(r"(?<=\S)(?=[^\w\s])|(?<=[^\w\s])(?=\w)", " ", text)


def crlf(text, rng):
    yield text.replace("\n", "\r\n")


def double_spaces(text, rng):
    yield "".join(word + rng.choice([" ", "  "]) for word in text.split(" "))


def urls(text, rng):
    words = re.findall(r"[a-z]+", text[:5_000_000]) or ["page"]
    for _ in range(OTHER_BYTES // 100):
        host, path = "".join(rng.choices(words, k=2)), "/".join(rng.choices(words, k=9))
        yield f"https://www.{host}.example/{path}?id={rng.getrandbits(64):x}\n"


def word_urls(text, rng):
    """As news sites have them: a few busy hosts, a date, and a headline's words."""
    addresses = _addresses(text, rng)
    for _ in range(OTHER_BYTES // 80):
        yield next(addresses) + "\n"


def crawl(text, rng):
    """Prose, with links, numbers and markup among it."""
    addresses = _addresses(text, rng)
    for line in text[: OTHER_BYTES // 2].split("\n"):
        words = line.split(" ")
        for _ in range(rng.randrange(4)):
            place = rng.randrange(len(words))
            words[place] = rng.choice(
                [
                    f'<a href="{next(addresses)}">{words[place]}</a>',
                    f"<{(tag := rng.choice(['b', 'em', 'span']))}>{words[place]}</{tag}>",
                    f"{rng.paretovariate(0.5):,.2f} {words[place]}",
                    f"{words[place]} ({rng.randrange(1990, 2030)}-{rng.randrange(1, 13):02})",
                ]
            )
        yield f'<p id="p{rng.getrandbits(20)}">{" ".join(words)}</p>\n'


def _addresses(text, rng):
    words = re.findall(r"\w+", text[:20_000_000].lower()) or ["page"]
    hosts = ["".join(rng.choices(words, k=2)) for _ in range(20_000)]
    while True:
        host = hosts[int(len(hosts) ** rng.random()) - 1]
        first = rng.randrange(len(words))
        headline = "-".join(words[first : first + rng.randint(3, 10)])
        date = f"{rng.randrange(2000, 2027)}/{rng.randrange(1, 13):02}"
        yield f"https://www.{host}.example/{date}/{headline}{rng.choice(['', '/', '.html'])}"


def dna(text, rng):
    for _ in range(OTHER_BYTES // 200):
        yield "".join(rng.choices("ACGT", k=100)) + "\n"


def source_code(text, rng):
    """Not synthetic, but at hand: this Python's standard library."""
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" not in path.parts:
            yield path.read_text(encoding="utf-8", errors="ignore")


@click.command(help=__doc__)
@click.argument("seed", type=click.File(encoding="utf-8"))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(seed, folder):
    text = seed.read()
    folder.mkdir(exist_ok=True)
    for kind in (large, tokenised, crlf, double_spaces, urls, word_urls, crawl, dna, source_code):
        with open(folder / f"{kind.__name__}.txt", "w", encoding="utf-8", newline="") as file:
            file.writelines(kind(text, random.Random(1)))


if __name__ == "__main__":
    main()
