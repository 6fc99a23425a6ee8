"""`bpe joint-learn`"""

from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.cli.recipe import build_recipe, recipe_options
from bpe_cli.errors import UsageError
from bpe_cli.learning import learn_jointly
from bpe_cli.vocabulary import write_vocabulary


@click.command("joint-learn", cls=Command)
@options.input_option
@options.output_option
@click.option(
    "--write-vocabulary",
    "vocabulary_paths",
    type=options.PATH,
    multiple=True,
    required=True,
    metavar="PATH...",
    help="A vocabulary file to write for each input.",
)
@recipe_options
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    vocabulary_paths: tuple[str, ...],
    verbose: bool,
    num_workers: int,
    **settings: Any,
) -> None:
    """Learn codes across languages, and a vocabulary for each.

    \b
    Example:
      bpe joint-learn -i train.en train.de -s 32000 -o codes --write-vocabulary vocab.en vocab.de
    """
    if len(vocabulary_paths) != len(input_paths):
        raise UsageError(
            f"--write-vocabulary needs a path for each of the {len(input_paths)} inputs, "
            f"but has {len(vocabulary_paths)}"
        )
    files = options.Files()
    recipe = build_recipe(files, len(input_paths), **settings)
    inputs = files.inputs(input_paths)
    with files.outputs(output_path, *vocabulary_paths) as (codes_output, *vocabulary_outputs):
        codes, vocabularies = learn_jointly(inputs, recipe, options.new_job(num_workers, verbose))
        codes_output.write(codes.file_content())
        for vocabulary, output in zip(vocabularies, vocabulary_outputs, strict=True):
            write_vocabulary(vocabulary, output.write)
