"""`bpe count`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.errors import OptionError
from bpe_cli.jobs.delimiters import Choice, Delimiters
from bpe_cli.jobs.rewrites import Dropout
from bpe_cli.jobs.runner import Text
from bpe_cli.jobs.tokens import measure
from bpe_cli.kernels.count.lengths import print_lengths
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.streams.blocks import Block
from bpe_cli.streams.fileset import FileSet
lazy from bpe_cli.analysis.lengths import Tally
lazy from bpe_cli.analysis.report import FORMATS


@click.command("count", cls=Command)
@options.input_option
@options.output_option
@options.model_options
@click.option("--per-record", is_flag=True, help="Print only each record's length, a line each.")
@click.option(
    "--format", "table_format", type=click.Choice(["table", "tsv", "json"]), help="[default: table]"
)
@options.dropout_options
@options.ids_option("Count what this dictionary's ids would be.")
@options.delimiter_options("Count")
@options.record_options
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    per_record: bool,
    table_format: str | None,
    dropout: float,
    seed: int | None,
    bos: Choice,
    eos: Choice,
    columns: tuple[int, ...],
    field: str | None,
    whole: bool,
    num_workers: int,
    **settings: Any,
) -> None:
    """Count tokens, and measure the length of records.

    \b
    Example:
      bpe count -c codes -i train.en train.de
      bpe count -c tokenizer.json --whole -i src/*.py
      bpe count -c codes --per-record --columns 1,2 < bitext | paste - bitext
    """
    if per_record and table_format:
        raise OptionError("format", "does not go with", "per_record")
    dropping = Dropout.checked(dropout, seed)
    files = FileSet()
    job = options.new_job(num_workers, streams_to=output_path if per_record else None)
    inputs = files.inputs(input_paths)
    text = Text.checked(inputs, columns, settings["tabs_in_words"], field=field, whole=whole)
    model = load_model(ModelOptions(**settings), files, job.reporter)
    delimiters = Delimiters.of(model, bos, eos)
    with files.outputs(output_path) as (output,):
        if per_record:

            def print_block(block: Block) -> None:
                print_lengths(block.lengths, len(text.columns) or 1, block.output)
                output.write(block.output.read())

            measure(text, model, job, dropping, delimiters, print_block)
        else:
            tally = Tally(list(map(options.shown_name, input_paths)))
            measure(text, model, job, dropping, delimiters, tally.add)
            output.write(FORMATS[table_format or "table"](tally.report()).encode())
