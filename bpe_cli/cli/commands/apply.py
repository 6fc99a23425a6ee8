"""`bpe apply`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.errors import OptionError, UsageError
from bpe_cli.jobs.delimiters import Choice, Delimiters
from bpe_cli.jobs.rewrites import Dropout, segment, segmentation_for
from bpe_cli.jobs.runner import Text
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.streams.fileset import FileSet
lazy from bpe_cli.formats.token_files import TOKEN_FORMATS
lazy from bpe_cli.jobs.tokens import write_tokens


@click.command("apply", cls=Command)
@options.input_option
@options.output_option
@options.model_options
@options.dropout_options
@options.ids_option("Write ids: the model's own, or of this dictionary.")
@options.token_format_option("--to", "Write a trainer's token file, or for a pair, -o PREFIX.")
@options.delimiter_options("Put")
@options.record_options
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    dropout: float,
    seed: int | None,
    token_format: str | None,
    bos: Choice,
    eos: Choice,
    columns: tuple[int, ...],
    field: str | None,
    whole: bool,
    num_workers: int,
    **settings: Any,
) -> None:
    """Split words into subword units with learned codes.

    \b
    Example:
      bpe apply -c codes --vocabulary vocab.en < train.en > train.bpe.en
      bpe apply -c tokenizer.json --field text --to megatron -i shards/*.jsonl.zst -o train
    """
    dropping = Dropout.checked(dropout, seed)
    files, job = FileSet(), options.new_job(num_workers, streams_to=output_path)
    inputs = files.inputs(input_paths)
    text = Text.checked(inputs, columns, settings["tabs_in_words"], field=field, whole=whole)
    model = load_model(ModelOptions(**settings), files, job.reporter)
    if model.toolkit_note and (bos or eos or token_format not in (None, "fairseq")):
        job.reporter.note(model.toolkit_note)  # the controls' ids depend on it
        model = model._replace(toolkit_note="")
    if token_format is None:
        delimiters, as_ids = Delimiters.of(model, bos, eos), settings["ids"] is not None
        with files.outputs(output_path) as (output,):
            segmentation = segmentation_for(text, model)
            segment(text, output.write, segmentation, job, dropping, delimiters, as_ids)
        return

    if len(text.columns) > 1:
        raise OptionError("to", "can write only one column; run it for each of", "columns")
    kind, delimiters = TOKEN_FORMATS[token_format], Delimiters.in_token_files(model, bos, eos)
    if not isinstance(eos, str) and kind.end_id not in (None, delimiters.end.id):
        raise UsageError(
            f"{kind.name} takes the id {kind.end_id} for the end token, but in {model.ids_from} "
            f"it is {delimiters.end.id}; give --ids the dict.txt that it will train with"
        )
    with files.outputs(*kind.paths(output_path)) as outputs:
        if outputs[0].is_terminal():
            raise UsageError(
                f"{outputs[0].name} is a terminal, and token files are binary; give -o"
            )
        writes = [output.write for output in outputs]
        summary = write_tokens(text, kind, writes, model, job, dropping, delimiters)
    job.reporter.note(summary)
