"""`bpe ngrams`"""

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.errors import UsageError
from bpe_cli.rewriting import segment
from bpe_cli.segmentation import ngram_segmentation
from bpe_cli.streams.blocks import LONGEST_LINE
from bpe_cli.vocabulary import most_frequent, read_units


@click.command("ngrams", cls=Command)
@options.input_option
@options.output_option
@click.option(
    "-n",
    "characters",
    type=click.IntRange(1, LONGEST_LINE),
    default=2,
    show_default=True,
    metavar="N",
    help="Characters in a unit.",
)
@click.option("--vocabulary", type=options.PATH, help="Word counts, from `bpe vocab`.")
@click.option(
    "--shortlist",
    type=click.IntRange(min=0),
    metavar="K",
    help="Leave the vocabulary's K most frequent words whole.",
)
@options.separator_option("-s")
@options.text_options
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    characters: int,
    vocabulary: str | None,
    shortlist: int | None,
    separator: str,
    tabs_in_words: bool,
    num_workers: int,
) -> None:
    """Split words into character n-grams, the paper's baseline.

    \b
    Example:
      bpe vocab < train.de > words.de
      bpe ngrams -n 2 --vocabulary words.de --shortlist 50000 < train.de > train.bigrams.de
    """
    if (vocabulary is None) != (shortlist is None):
        raise UsageError("--vocabulary and --shortlist need each other")
    files, job = options.Files(), options.new_job(num_workers, streams_to=output_path)
    inputs = files.inputs(input_paths)
    whole_words = None
    if vocabulary is not None and shortlist is not None:
        whole_words = most_frequent(read_units([files.input(vocabulary)]), shortlist)
    segmentation = ngram_segmentation(characters, whole_words, separator, tabs_in_words)
    with files.outputs(output_path) as (output,):
        segment(inputs, output.write, segmentation, job, unexpected_separator=separator)
