"""`bpe vocab`"""

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.counting import count_words
from bpe_cli.schemes import CHARS
from bpe_cli.vocabulary import write_vocabulary


@click.command("vocab", cls=Command)
@options.input_option
@options.output_option
@click.option("--dict-input", is_flag=True, help="Add up files of `word count` lines.")
@options.text_options
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    dict_input: bool,
    tabs_in_words: bool,
    num_workers: int,
) -> None:
    """Count the words or units of a text, most frequent first.

    \b
    Example:
      bpe vocab < train.bpe.en > vocab.en
    """
    files, job = options.Files(), options.new_job(num_workers)
    inputs = files.inputs(input_paths)
    with files.outputs(output_path) as (output,):
        write_vocabulary(
            count_words(inputs, CHARS.scanner(tabs_in_words), job, dict_input), output.write
        )
