"""The `bpe` command: its subcommands, and the one place where errors become messages."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

import click

from bpe_cli import __version__
from bpe_cli.cli.console import say
from bpe_cli.errors import BpeError, OptionError, UsageError, printable
from bpe_cli.streams.files import STANDARD_OUTPUT
from bpe_cli.system import is_closed_pipe

COMMANDS = [
    "learn",
    "joint-learn",
    "apply",
    "decode",
    "count",
    "vocab",
    "ngrams",
    "stats",
    "explain",
    "export",
]
SUBWORD_NMT_NAMES = {
    "learn-bpe": "learn",
    "learn-joint-bpe-and-vocab": "joint-learn",
    "apply-bpe": "apply",
    "get-vocab": "vocab",
}
OTHER_NAMES = {"train": "learn", "encode": "apply", "tokenize": "apply"}

BAD_DATA, BAD_USAGE, CLOSED_PIPE = 1, 2, 141


class Program(click.Group):
    """Imports only the subcommand that runs, since start-up is most of a small job."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = SUBWORD_NMT_NAMES.get(cmd_name, cmd_name)
        if name in OTHER_NAMES and not ctx.resilient_parsing:
            ctx.fail(f"No such command {name!r}. Did you mean {OTHER_NAMES[name]!r}?")
        if name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(
            f"bpe_cli.cli.commands.{name.replace('-', '_')}"
        ).command
        return command

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with errors_as_messages():  # --help and --version write here
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with errors_as_messages():
            return super().invoke(ctx)


@contextlib.contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        if type(error) is not click.UsageError:  # Click quotes the arguments in its special kinds
            raise
        raise click.UsageError(printable(error.message), error.ctx) from None
    except (BpeError, MemoryError, OSError) as error:
        if isinstance(error, OSError) and _reader_has_left(error):
            raise click.exceptions.Exit(CLOSED_PIPE) from None
        say(f"bpe: error: {printable(_describe(error))}")
        status = BAD_USAGE if isinstance(error, UsageError) else BAD_DATA
        raise click.exceptions.Exit(status) from None


def _reader_has_left(error: OSError) -> bool:
    """What Click writes to standard output, such as the help, fails without a name."""
    return is_closed_pipe(error, on_standard_output=error.filename in (STANDARD_OUTPUT, None))


def _describe(error: Exception) -> str:
    if isinstance(error, OSError):
        return (f"{error.filename}: " if error.filename else "") + (error.strerror or str(error))
    if isinstance(error, OptionError):
        return error.message(lambda option: "--" + option.replace("_", "-"))
    return "out of memory" if isinstance(error, MemoryError) else str(error)


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def program() -> None:
    """Byte-pair encoding for machine-translation corpora, with the same output as subword-nmt.

    \b
    For untokenised text:
      bpe learn --scheme raw --vocab-size 32000 -i train.en train.de -o codes
      bpe apply -c codes < train.en > train.units.en
      bpe decode -c codes < translation.units > translation

    \b
    For tokenised text:
      bpe joint-learn -i train.en train.de -s 32000 -o codes --write-vocabulary vocab.en vocab.de
      bpe apply -c codes --vocabulary vocab.en < train.en > train.bpe.en
      bpe decode < translation.bpe > translation

    \b
    With a published model, such as a tokenizer.json or a SentencePiece model:
      bpe apply -c tokenizer.json --ids < text
      bpe apply -c tokenizer.json --field text --to megatron -i shards/*.jsonl -o train
      bpe learn --continue-from model.spm -s 8000 -i train.ta -o model-ta.spm

    The command names and options of subword-nmt work too.
    """
