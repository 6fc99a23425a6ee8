"""The options that `learn` and `joint-learn` share. They make a LearnOptions."""

import click

from bpe_cli.cli import options
from bpe_cli.learning.recipe import DEFAULT_SYMBOLS, LearnOptions
from bpe_cli.model.normalizers import FORMS
from bpe_cli.model.parts import END_OF_TEXT

learn_options = options.stacked(
    click.option(
        "-s",
        "--symbols",
        type=int,
        metavar="N",
        help=f"Learn this many merges. [default: {DEFAULT_SYMBOLS}]",
    ),
    click.option(
        "-t", "--total-symbols", is_flag=True, help="Count the characters towards --symbols."
    ),
    click.option(
        "--vocab-size",
        type=int,
        metavar="N",
        help="Or learn exactly N ids; in chars and paper, at most N distinct units.",
    ),
    click.option(
        "--min-frequency",
        type=int,
        default=LearnOptions().min_frequency,
        show_default=True,
        metavar="N",
        help="Stop when no pair occurs N times.",
    ),
    click.option("--dict-input", is_flag=True, help="The inputs are lines of `word count`."),
    options.scheme_option(
        "raw is for untokenised text, and cl100k and o200k for language models. [default: chars]"
    ),
    click.option(
        "--pattern",
        type=options.text,
        metavar="REGEX",
        help="Split with this pattern, or that of the scheme of this name.",
    ),
    click.option("--split-digits", is_flag=True, help="Join no two digits."),
    click.option(
        "--max-length",
        type=int,
        metavar="N",
        help="Learn no unit of more than N characters, or bytes if byte-level.",
    ),
    click.option(
        "--special",
        type=options.text,
        multiple=True,
        metavar="TOKEN...",
        help=f"Add these special tokens. [default: {END_OF_TEXT}, in a new tokenizer.json]",
    ),
    click.option(
        "--normalize",
        type=click.Choice(FORMS),
        help="Normalise all text, now and whenever the codes are used.",
    ),
    click.option(
        "--continue-from",
        type=options.PATH,
        help="Keep these codes or this published model, and add merges.",
    ),
    click.option(
        "--temperature",
        type=float,
        default=1.0,
        metavar="T",
        help="Give each input a share that follows its characters to the power 1/T.",
    ),
    click.option(
        "--parity",
        type=options.PATH,
        multiple=True,
        metavar="DEV...",
        help="Make these parallel texts, one for each input, about equally long.",
    ),
    click.option(
        "--transliterate",
        type=options.PATH,
        metavar="iso9|PATH",
        help="Learn Cyrillic (or a table's letters) as Latin, and write merges in both.",
    ),
    options.separator_option(),
    options.glossary_options,
    options.tabs_option,
    options.record_options,
    click.option("-v", "--verbose", is_flag=True, help="Show each merge on standard error."),
    options.workers_option,
)
