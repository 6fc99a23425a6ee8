"""`bpe stats`"""

import importlib.util
import os

import click

from bpe_cli import stats, stats_report
from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.codes import read_codes
from bpe_cli.errors import UsageError
from bpe_cli.reporting import Reporter
from bpe_cli.streams.inputs import PathInput


def sizes(argument: str) -> list[int]:
    numbers = argument.split(",")
    if not all(number.strip().isdecimal() for number in numbers):
        raise click.BadParameter("expected numbers with commas between, such as 1000,4000,16000")
    return sorted(set(map(int, numbers)))


@click.command("stats", cls=Command)
@options.input_option
@options.output_option
@click.option("--test", type=options.PATH, help="Count this text's unknown tokens.")
@click.option(
    "-c",
    "--codes",
    "codes_paths",
    type=options.PATH,
    multiple=True,
    metavar="PATH...",
    help="Codes to compare with the baselines.",
)
@click.option("-m", "--merges", type=sizes, metavar="N,N,...", help="Try the codes at these sizes.")
@click.option(
    "--shortlist",
    type=click.IntRange(min=0),
    default=50_000,
    show_default=True,
    metavar="K",
    help="Words that the shortlist baseline leaves whole.",
)
@click.option(
    "--format",
    "table_format",
    type=click.Choice(list(stats_report.FORMATS)),
    default="table",
    show_default=True,
)
@click.option("--plot", type=options.PATH, help="Also draw a .png, .svg or .pdf file.")
@options.text_options
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    test: str | None,
    codes_paths: tuple[str, ...],
    merges: list[int] | None,
    shortlist: int,
    table_format: str,
    plot: str | None,
    tabs_in_words: bool,
    num_workers: int,
) -> None:
    """Compare segmentations by text length and vocabulary size.

    \b
    Example:
      bpe stats -i train.de --test dev.de -c codes --merges 1000,4000,16000 --plot sizes.png
    """
    sweep = merges is not None
    if sweep and len(codes_paths) != 1:
        raise UsageError("--merges sweeps one codes file; give exactly one with --codes")
    image_format = "" if plot is None else _image_format(plot)
    files, job = options.Files(), options.new_job(num_workers)
    inputs = files.inputs(input_paths)
    test_inputs = [] if test is None else [files.input(test)]
    bpe = [c for codes in files.inputs(codes_paths) for c in _sized(codes, merges, job.reporter)]

    with files.outputs(output_path, *([] if plot is None else [plot])) as (output, *images):
        rows = stats.compare(inputs, test_inputs, bpe, shortlist, tabs_in_words, job)
        output.write(stats_report.FORMATS[table_format](rows, sweep).encode())
        for image in images:
            image.write(stats_report.as_plot(rows, sweep, image_format))
    if sweep and table_format != "table":
        job.reporter.note(stats_report.advice(rows))


def _sized(
    source: PathInput, merges: list[int] | None, reporter: Reporter
) -> list[stats.Candidate]:
    codes = read_codes(source)
    if not codes.scheme.marks_units:
        raise UsageError(f"{source.name} has the {codes.scheme.name} scheme, which splits no words")
    if merges and merges[-1] > codes.size:
        reporter.warn(f"{source.name} has only {codes.size} merges, so the sweep ends there")
    name = os.fsencode(source.name).decode(errors="replace")
    counts = sorted({min(count, codes.size) for count in merges or [codes.size]})
    return [stats.bpe_candidate(name, codes.first(count)) for count in counts]


def _image_format(path: str) -> str:
    image_format = os.path.splitext(path)[1][1:].lower()
    if image_format not in stats_report.PLOT_FORMATS:
        raise UsageError(
            f"--plot needs a name that ends in .{', .'.join(stats_report.PLOT_FORMATS)}"
        )
    if importlib.util.find_spec("matplotlib") is None:
        raise UsageError("--plot needs the plot extra: pip install matplotlib")
    return image_format
