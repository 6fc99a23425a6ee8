"""`bpe export`"""

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.cli.console import Console
from bpe_cli.codes import read_codes
from bpe_cli.errors import UsageError
from bpe_cli.export.tokenizers import fastbpe_codes, huggingface_tokenizer
from bpe_cli.export.toolkits import TOOLKITS, export_vocabulary
from bpe_cli.vocabulary import read_entries

# For each format, the option that it needs and then any that it allows.
SOURCES = {
    "huggingface": ["codes", "alphabet_from"],
    "fastbpe": ["codes"],
    **{toolkit: ["vocabulary"] for toolkit in TOOLKITS},
}


@click.command("export", cls=Command)
@click.option("--to", type=click.Choice(list(SOURCES)), required=True, help="The format to write.")
@click.option("-c", "--codes", type=options.PATH, help="Codes, for huggingface and fastbpe.")
@click.option(
    "--alphabet-from",
    type=options.PATH,
    multiple=True,
    metavar="PATH...",
    help="For huggingface: vocabularies with the characters that are in no merge.",
)
@click.option(
    "--vocabulary",
    type=options.PATH,
    multiple=True,
    metavar="PATH...",
    help="For the toolkits: vocabularies, which are added up.",
)
@options.output_option
def command(
    to: str,
    codes: str | None,
    alphabet_from: tuple[str, ...],
    vocabulary: tuple[str, ...],
    output_path: str,
) -> None:
    """Write codes or a vocabulary in another tool's format.

    \b
    Example:
      bpe export --to marian --vocabulary vocab.en vocab.de -o vocab.yml
      bpe export --to huggingface -c codes --alphabet-from vocab.en vocab.de -o tokenizer.json
    """
    for option in ("codes", "alphabet_from", "vocabulary"):
        flag, given = "--" + option.replace("_", "-"), options.was_given(option)
        if given and option not in SOURCES[to]:
            raise UsageError(f"{flag} does not go with --to {to}")
        if not given and option == SOURCES[to][0]:
            raise UsageError(f"--to {to} needs {flag}")

    files = options.Files()
    entries = read_entries(files.inputs(vocabulary or alphabet_from))
    if codes is None:
        text = export_vocabulary(entries, to, Console())
    elif to == "fastbpe":
        text = fastbpe_codes(read_codes(files.input(codes)))
    else:
        text = huggingface_tokenizer(read_codes(files.input(codes)), [unit for unit, _ in entries])
    with files.outputs(output_path) as (output,):
        output.write(text.encode())
