"""The options that several commands share. Their values are checked when they are loaded."""

import os
import re
from collections.abc import Callable
from typing import Any

import click

from bpe_cli.cli.arguments import NO_VALUE
from bpe_cli.cli.console import Console
from bpe_cli.jobs.runner import Job
from bpe_cli.model.parts import DEFAULT_SEPARATOR
from bpe_cli.model.schemes import SCHEMES
from bpe_cli.options import TOOLKIT_NAMES
from bpe_cli.streams.files import STANDARD_STREAM
from bpe_cli.system import worker_count

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(allow_dash=True, readable=False)  # checked later: a bad file is not bad usage


def text(argument: str) -> str:
    """An argument read as UTF-8, like the files, whatever the locale."""
    return os.fsencode(argument).decode()


def column_numbers(argument: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,18}(,[0-9]{1,18})*", argument):
        raise click.BadParameter("expected numbers with commas between, such as 1,2")
    return tuple(map(int, argument.split(",")))


class OptionalPath(click.Path):
    """For an option that is True if it is given without a path."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return True if value == NO_VALUE else super().convert(value, param, ctx)


def optional_text(argument: str) -> str | bool:
    return True if argument == NO_VALUE else text(argument)


def shown_name(path: str) -> str:
    """Name an input in a report."""
    if path == STANDARD_STREAM:
        return "standard input"
    return os.fsencode(path).decode(errors="replace")


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def separator_option(*short: str) -> Decorator:
    return click.option(
        *short,
        "--separator",
        type=text,
        default=DEFAULT_SEPARATOR,
        show_default=True,
        metavar="TEXT",
        help="What follows a unit that does not end its word.",
    )


def scheme_option(help: str) -> Decorator:
    return click.option("--scheme", type=click.Choice(list(SCHEMES)), help=help)


toolkit_option = click.option(
    "--toolkit",
    type=click.Choice(TOOLKIT_NAMES),
    metavar="NAME",
    help=f"Whose the dictionary is, and who reads the units: {', '.join(TOOLKIT_NAMES)}.",
)


def ids_option(help: str) -> Decorator:
    path = OptionalPath(allow_dash=True, readable=False)
    ids = click.option(
        "--ids", type=path, is_flag=False, flag_value=NO_VALUE, metavar="[PATH]", help=help
    )
    return stacked(ids, toolkit_option)


def delimiter_options(verb: str) -> Decorator:
    return stacked(
        *(
            click.option(
                flag,
                type=optional_text,
                is_flag=False,
                flag_value=NO_VALUE,
                metavar="[TOKEN]",
                help=f"{verb} this token, or the model's own, {place} each record.",
            )
            for flag, place in [("--bos", "before"), ("--eos", "after")]
        )
    )


def token_format_option(flag: str, help: str) -> Decorator:
    formats = click.Choice(["bin", "megatron", "fairseq"])
    return click.option(flag, "token_format", type=formats, help=help)


input_option = click.option(
    "-i",
    "--input",
    "input_paths",
    type=PATH,
    multiple=True,
    default=[STANDARD_STREAM],
    metavar="PATH...",
    help="Text to read. [default: standard input]",
)
output_option = click.option(
    "-o",
    "--output",
    "output_path",
    type=PATH,
    default=STANDARD_STREAM,
    help="File to write. [default: standard output]",
)
tabs_option = click.option(
    "--tabs-in-words", is_flag=True, help="Treat a tab as a letter, like subword-nmt."
)
columns_option = click.option(
    "--columns",
    type=column_numbers,
    multiple=True,
    callback=lambda context, option, lists: sum(lists, ()),
    metavar="N,N,...",
    help="Use only these tab-separated columns, counting from 1.",
)
record_options = stacked(
    columns_option,
    click.option(
        "--field",
        type=text,
        metavar="NAME",
        help="Each record is this string of JSON Lines or Parquet.",
    ),
    click.option("--whole", is_flag=True, help="Each input is one record."),
)
dropout_options = stacked(
    click.option(
        "--dropout",
        type=float,
        default=0.0,
        metavar="P",
        help="Skip each merge with this probability; for training data.",
    ),
    click.option("--seed", type=int, help="Make dropout repeatable."),
)
workers_option = click.option(
    "--num-workers", type=int, default=-1, help="Threads to use. [default: all CPUs]"
)
merges_option = click.option(
    "-m",
    "--merges",
    type=click.IntRange(min=-1),
    default=-1,
    metavar="N",
    help="Use only the first N merges. [default: all]",
)
filter_options = stacked(
    click.option("--vocabulary", type=PATH, help="Undo merges whose units are not in this file."),
    click.option(
        "--vocabulary-threshold",
        type=int,
        metavar="N",
        help="Ignore the vocabulary's entries that are rarer than N.",
    ),
)
glossary_options = stacked(
    click.option(
        "--glossaries",
        type=text,
        multiple=True,
        metavar="REGEX...",
        help="Keep what these match whole.",
    ),
    click.option(
        "--glossary-file",
        type=PATH,
        multiple=True,
        metavar="PATH...",
        help="Keep these files' terms whole; one a line.",
    ),
)
allow_special_option = click.option(
    "--allow-special", is_flag=True, help="Give special tokens in the text their own ids."
)
# With `--codes`, `--merges` and `filter_options`, these make a ModelOptions.
notation_options = stacked(
    scheme_option("Which kind of BPE. [default: recognised from the codes]"),
    click.option("--pattern", type=text, metavar="REGEX", help="Split with this pattern instead."),
    click.option("--split-digits", is_flag=True, help="Make each digit a piece of its own."),
    separator_option("-s"),
    glossary_options,
    tabs_option,
)
model_options = stacked(
    click.option("-c", "--codes", type=PATH, required=True, help="Codes or a published model."),
    merges_option,
    filter_options,
    notation_options,
    allow_special_option,
)


def new_job(num_workers: int, verbose: bool = False, streams_to: str | None = None) -> Job:
    # A progress bar would garble text that streams to the same terminal.
    bars = not (streams_to == STANDARD_STREAM and os.isatty(1))
    return Job(worker_count(num_workers), Console(verbose, bars))
