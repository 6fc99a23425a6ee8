"""`bpe decode`"""

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.rewriting import decode
from bpe_cli.schemes import CHARS, Scheme


@click.command("decode", cls=Command)
@options.input_option
@options.output_option
@options.separator_option("-s")
@options.scheme_option("How the text was segmented. [default: chars]")
@options.text_options
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    separator: str,
    scheme: Scheme | None,
    tabs_in_words: bool,
    num_workers: int,
) -> None:
    """Join subword units back into words.

    \b
    Example:
      echo 'low@@ er' | bpe decode
    """
    scheme = scheme or CHARS
    options.refuse_unsupported(scheme)
    decoder = scheme.decoder(separator, tabs_in_words)
    files = options.Files()
    inputs = files.inputs(input_paths)
    with files.outputs(output_path) as (output,):
        decode(inputs, output.write, decoder, options.new_job(num_workers, streams_to=output_path))
