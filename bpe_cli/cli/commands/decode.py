"""`bpe decode`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.jobs.rewrites import decode
from bpe_cli.jobs.runner import Text
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.streams.fileset import FileSet


@click.command("decode", cls=Command)
@options.input_option
@options.output_option
@click.option("-c", "--codes", type=options.PATH, help="The codes that made the units.")
@options.ids_option("Read ids: the model's own, or of this dictionary.")
@options.notation_options
@options.columns_option
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    columns: tuple[int, ...],
    num_workers: int,
    **settings: Any,
) -> None:
    """Join subword units back into words.

    \b
    Example:
      echo 'low@@ er' | bpe decode
      bpe decode -c codes --ids < translation.ids
    """
    files, job = FileSet(), options.new_job(num_workers, streams_to=output_path)
    text = Text.checked(files.inputs(input_paths), columns, settings["tabs_in_words"])
    model = load_model(ModelOptions(**settings), files, job.reporter)
    with files.outputs(output_path) as (output,):
        decode(text, output.write, model, job, reads_ids=settings["ids"] is not None)
