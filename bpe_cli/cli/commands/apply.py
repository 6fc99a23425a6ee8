"""`bpe apply`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.jobs.rewrites import Dropout, apply
from bpe_cli.jobs.runner import Text
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.streams.fileset import FileSet


@click.command("apply", cls=Command)
@options.input_option
@options.output_option
@options.model_options
@click.option(
    "--dropout",
    type=float,
    default=0.0,
    metavar="P",
    help="Skip each merge with this probability; for training data.",
)
@click.option("--seed", type=int, help="Make dropout repeatable.")
@options.ids_option("Write ids: the model's own, or of this dictionary.")
@options.columns_option
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    dropout: float,
    seed: int | None,
    columns: tuple[int, ...],
    num_workers: int,
    **settings: Any,
) -> None:
    """Split words into subword units with learned codes.

    \b
    Example:
      bpe apply -c codes --vocabulary vocab.en < train.en > train.bpe.en
    """
    dropping = Dropout.checked(dropout, seed)
    files, job = FileSet(), options.new_job(num_workers, streams_to=output_path)
    text = Text.checked(files.inputs(input_paths), columns, settings["tabs_in_words"])
    model = load_model(ModelOptions(**settings), files, job.reporter)
    with files.outputs(output_path) as (output,):
        apply(text, output.write, model, job, dropping, as_ids=settings["ids"] is not None)
