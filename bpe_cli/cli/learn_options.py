"""The options that `learn` and `joint-learn` share. They make a LearnOptions."""

import click

from bpe_cli.cli import options
from bpe_cli.learning.recipe import DEFAULT_SYMBOLS, LearnOptions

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
        help="Or learn N ids (raw), or at most N distinct units in the segmented text.",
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
    options.scheme_option("raw is for untokenised text. [default: chars]"),
    click.option("--split-digits", is_flag=True, help="In the raw scheme, join no two digits."),
    click.option(
        "--continue-from", type=options.PATH, help="Keep these codes, and add merges to them."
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
