"""`bpe decode`"""

from typing import Any, cast

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.errors import OptionError
from bpe_cli.jobs.decodes import decode, decode_tokens
from bpe_cli.jobs.delimiters import Choice, Delimiters
from bpe_cli.jobs.runner import Text
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import PathInput
lazy from bpe_cli.formats.token_files import TOKEN_FORMATS


@click.command("decode", cls=Command)
@options.input_option
@options.output_option
@click.option("-c", "--codes", type=options.PATH, help="The codes that made the units.")
@options.ids_option("Read ids: the model's own, or of this dictionary.")
@options.token_format_option("--from", "Read a trainer's token files, or for pairs, -i PREFIX.")
@options.delimiter_options("Drop")
@click.option(
    "--field", type=options.text, metavar="NAME", help="Write JSON Lines, with this field."
)
@options.notation_options
@options.columns_option
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    token_format: str | None,
    bos: Choice,
    eos: Choice,
    field: str | None,
    columns: tuple[int, ...],
    num_workers: int,
    **settings: Any,
) -> None:
    """Join subword units back into words.

    \b
    Example:
      echo 'low@@ er' | bpe decode
      bpe decode -c codes --ids < translation.ids
      bpe decode -c tokenizer.json --from megatron --field text -i train > train.jsonl
    """
    if columns and (token_format or field is not None):
        raise OptionError("columns", "does not go with", "from" if token_format else "field")
    files, job = FileSet(), options.new_job(num_workers, streams_to=output_path)
    if token_format is None:
        text = Text.checked(files.inputs(input_paths), columns, settings["tabs_in_words"])
        model = load_model(ModelOptions(**settings), files, job.reporter)
        delimiters, reads_ids = Delimiters.of(model, bos, eos), settings["ids"] is not None
        with files.outputs(output_path) as (output,):
            decode(text, output.write, model, job, reads_ids, delimiters, field)
        return
    if settings["codes"] is None:
        raise OptionError("from", "needs", "codes")
    kind = TOKEN_FORMATS[token_format]
    datasets = [cast(list[PathInput], files.inputs(kind.paths(path))) for path in input_paths]
    model = load_model(ModelOptions(**settings), files, job.reporter)
    delimiters = Delimiters.in_token_files(model, bos, eos)
    with files.outputs(output_path) as (output,):
        decode_tokens(kind, datasets, output.write, model, job, delimiters, field)
