"""`bpe learn`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.cli.recipe import build_recipe, recipe_options
from bpe_cli.learning import learn


@click.command("learn", cls=Command)
@options.input_option
@options.output_option
@recipe_options
def command(
    input_paths: tuple[str, ...], output_path: str, verbose: bool, num_workers: int, **settings: Any
) -> None:
    """Learn merges from a text, and write them as codes.

    \b
    Example:
      cat train.en train.de | bpe learn -s 32000 > codes
    """
    files = options.Files()
    recipe = build_recipe(files, len(input_paths), **settings)
    inputs = files.inputs(input_paths)
    with files.outputs(output_path) as (output,):
        output.write(learn(inputs, recipe, options.new_job(num_workers, verbose)).file_content())
