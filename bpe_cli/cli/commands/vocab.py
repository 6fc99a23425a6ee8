"""`bpe vocab`"""

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.formats.vocabulary import write_vocabulary
from bpe_cli.jobs.counts import count_words
from bpe_cli.jobs.runner import Text
from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.pipeline.words import WordFinder
from bpe_cli.streams.fileset import FileSet


@click.command("vocab", cls=Command)
@options.input_option
@options.output_option
@click.option("--dict-input", is_flag=True, help="Add up files of `word count` lines.")
@options.tabs_option
@options.record_options
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    dict_input: bool,
    tabs_in_words: bool,
    columns: tuple[int, ...],
    field: str | None,
    whole: bool,
    num_workers: int,
) -> None:
    """Count the words or units of a text, most frequent first.

    \b
    Example:
      bpe vocab < train.bpe.en > vocab.en
    """
    files, job = FileSet(), options.new_job(num_workers)
    text = Text.checked(files.inputs(input_paths), columns, tabs_in_words, dict_input, field, whole)
    with files.outputs(output_path) as (output,):
        write_vocabulary(
            count_words(text, WordFinder(Scanner(tabs_in_words)), job), output.write, job.workers
        )
