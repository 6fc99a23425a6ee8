"""`bpe export`"""

from collections.abc import Callable
from typing import Any

import click

from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.cli.console import Console
from bpe_cli.errors import OptionError
from bpe_cli.formats.codes import fastbpe_codes
from bpe_cli.formats.dictionaries.reader import read_dictionary
from bpe_cli.formats.dictionaries.writer import TOOLKITS, toolkit_vocabulary
from bpe_cli.formats.huggingface.writer import huggingface_tokenizer, transformers_folder
from bpe_cli.formats.sentencepiece import sentencepiece_model
from bpe_cli.formats.tiktoken import rank_file
from bpe_cli.formats.vocabulary import read_entries
from bpe_cli.options import ModelOptions, given_options, load_model
from bpe_cli.streams.files import STANDARD_STREAM
from bpe_cli.streams.fileset import FileSet

# The options that each format takes. Those that take a glossary say why they cannot express it.
CODES = {"codes", "merges", "scheme", "pattern", "split_digits"}
MODEL = CODES | {"separator", "glossaries", "glossary_file", "tabs_in_words"}
OPTIONS = {
    "sentencepiece": CODES | {"keep_ids"},
    "huggingface": MODEL | {"keep_ids", "alphabet_from"},
    "transformers": MODEL | {"keep_ids", "alphabet_from"},
    "tiktoken": CODES,
    "fastbpe": MODEL,
    **{toolkit: CODES | {"separator", "keep_ids", "vocabulary"} for toolkit in TOOLKITS},
}


@click.command("export", cls=Command)
@click.option("--to", type=click.Choice(list(OPTIONS)), required=True, help="The format to write.")
@click.option("-c", "--codes", type=options.PATH, help="Codes to export, or whose units to list.")
@click.option(
    "--alphabet-from",
    type=options.PATH,
    multiple=True,
    metavar="PATH...",
    help="For huggingface and transformers: vocabularies with characters that are in no merge.",
)
@click.option(
    "--vocabulary",
    type=options.PATH,
    multiple=True,
    metavar="PATH...",
    help="For the toolkits: vocabularies, which are added up.",
)
@click.option(
    "--keep-ids",
    type=options.PATH,
    help="Keep this dictionary's ids, and put new units after them.",
)
@options.toolkit_option
@options.output_option
@options.merges_option
@options.notation_options
def command(
    to: str,
    alphabet_from: tuple[str, ...],
    vocabulary: tuple[str, ...],
    keep_ids: str | None,
    toolkit: str | None,
    output_path: str,
    **settings: Any,
) -> None:
    """Write codes or a vocabulary in another tool's format.

    \b
    Example:
      bpe export --to sentencepiece -c codes -o model.spm
      bpe export --to marian --vocabulary vocab.en vocab.de -o vocab.yml
      bpe export --to transformers -c codes --keep-ids old/tokenizer.json -o new
    """
    chosen = ModelOptions(**settings)
    own = {"alphabet_from": alphabet_from, "vocabulary": vocabulary, "keep_ids": keep_ids}
    given = given_options(chosen) | {name for name, value in own.items() if value not in (None, ())}
    _check(to, given, output_path)
    if toolkit is not None and keep_ids is None:
        raise OptionError("toolkit", "says whose the dictionary is, so it needs", "keep_ids")

    files, console = FileSet(), Console()
    entries = read_entries(files.inputs(vocabulary or alphabet_from))
    model = load_model(chosen, files, console)
    known = model if "codes" in given else None
    kept = None
    if keep_ids is not None:
        kept = read_dictionary(keep_ids, known, toolkit, files, is_older=True)
        if kept.toolkit_note:
            console.note(kept.toolkit_note)
    numbering, units = kept.numbering if kept else None, [unit for unit, _ in entries]
    writers: dict[str, Callable[[], bytes]] = {
        "huggingface": lambda: huggingface_tokenizer(model, units, kept),
        "sentencepiece": lambda: sentencepiece_model(model, numbering, console),
        "tiktoken": lambda: rank_file(model),
        "fastbpe": lambda: fastbpe_codes(model),
    }
    if to == "transformers":
        files.write_folder(output_path, transformers_folder(model, units, kept))
    else:
        write = writers.get(to, lambda: toolkit_vocabulary(to, entries, known, numbering, console))
        data = write()
        with files.outputs(output_path) as (output,):
            output.write(data)
    if known and not (model.numbers_units or units or kept or to == "fastbpe"):
        option = "--vocabulary" if to in TOOLKITS else "--alphabet-from"
        console.warn(
            "codes do not list the characters that are in no merge, so those will be unknown; "
            f"give {option} the `bpe vocab` of the segmented training text"
        )


def _check(to: str, given: set[str], output_path: str) -> None:
    for option in sorted(given - OPTIONS[to]):
        if option == "vocabulary" and "alphabet_from" in OPTIONS[to]:
            raise OptionError(option, f"does not go with --to {to}, which has", "alphabet_from")
        raise OptionError(option, f"does not go with --to {to}")
    if "codes" not in given:
        if to not in TOOLKITS:
            raise OptionError("to", f"{to} needs", "codes")
        if "vocabulary" not in given:
            raise OptionError("to", f"{to} needs --vocabulary or", "codes")
        for option in sorted(given & MODEL):
            raise OptionError(option, "needs", "codes")
    if to == "transformers" and output_path == STANDARD_STREAM:
        raise OptionError("to", "transformers writes a folder; name it with -o")
