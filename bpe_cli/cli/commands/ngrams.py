"""`bpe ngrams`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.errors import OptionError
from bpe_cli.formats.vocabulary import most_frequent, read_units
from bpe_cli.jobs.rewrites import segment
from bpe_cli.jobs.runner import Text
from bpe_cli.kernels.scan.lines import LONGEST_LINE
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.pipeline.segmentation import Segmentation
from bpe_cli.streams.fileset import FileSet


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
@options.tabs_option
@options.record_options
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    characters: int,
    vocabulary: str | None,
    shortlist: int | None,
    columns: tuple[int, ...],
    field: str | None,
    whole: bool,
    num_workers: int,
    **settings: Any,
) -> None:
    """Split words into character n-grams, the paper's baseline.

    \b
    Example:
      bpe vocab < train.de > words.de
      bpe ngrams -n 2 --vocabulary words.de --shortlist 50000 < train.de > train.bigrams.de
    """
    if (vocabulary is None) != (shortlist is None):
        raise OptionError("vocabulary", "and --shortlist need each other")
    files, job = FileSet(), options.new_job(num_workers, streams_to=output_path)
    inputs = files.inputs(input_paths)
    text = Text.checked(inputs, columns, settings["tabs_in_words"], field=field, whole=whole)
    model = load_model(ModelOptions(**settings), files, job.reporter)
    whole_words = None
    if vocabulary is not None and shortlist is not None:
        whole_words = most_frequent(read_units([files.input(vocabulary)]), shortlist)
    segmentation = Segmentation.into_ngrams(model, characters, whole_words)
    with files.outputs(output_path) as (output,):
        segment(text, output.write, segmentation, job)
