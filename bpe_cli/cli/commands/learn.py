"""`bpe learn`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.cli.learn_options import learn_options
from bpe_cli.learning.files import learn_to_files
from bpe_cli.learning.recipe import LearnOptions


@click.command("learn", cls=Command)
@options.input_option
@options.output_option
@learn_options
def command(
    input_paths: tuple[str, ...], output_path: str, verbose: bool, num_workers: int, **settings: Any
) -> None:
    """Learn merges from a text, and write them as codes or a model.

    \b
    Example:
      cat train.en train.de | bpe learn -s 32000 > codes
      bpe learn --scheme raw --vocab-size 32000 -i train.en train.de -o codes
      bpe learn --scheme o200k --vocab-size 65536 --field text -i *.jsonl -o tokenizer.json
      bpe learn --continue-from SmolLM2/ -s 8000 -i train.fi -o SmolLM2-fi/
    """
    job = options.new_job(num_workers, verbose)
    learn_to_files(input_paths, output_path, [], LearnOptions(**settings), job)
