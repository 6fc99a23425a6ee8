"""`bpe stats`"""

import importlib.util
import os
from typing import Any

import click
from click.core import ParameterSource

from bpe_cli.analysis import fairness, fairness_report, report, stats, stats_report
from bpe_cli.analysis.coverage import id_count
from bpe_cli.cli import options
from bpe_cli.cli.arguments import Command
from bpe_cli.errors import OptionError, UsageError
from bpe_cli.jobs.runner import Text
from bpe_cli.model.model import Model
from bpe_cli.options import ModelOptions, load_models
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet


def sizes(argument: str) -> list[int]:
    numbers = argument.split(",")
    if not all(number.strip().isdecimal() for number in numbers):
        raise click.BadParameter("expected numbers with commas between, such as 1000,4000,16000")
    return sorted(set(map(int, numbers)))


@click.command("stats", cls=Command)
@options.input_option
@options.output_option
@click.option(
    "--per-input",
    is_flag=True,
    help="Show what each input, such as a language, costs in the codes.",
)
@click.option("--test", type=options.PATH, help="Count this text's unknown tokens.")
@click.option(
    "-c",
    "--codes",
    "codes_paths",
    type=options.PATH,
    multiple=True,
    metavar="PATH...",
    help="Codes to compare.",
)
@click.option("-m", "--merges", type=sizes, metavar="N,N,...", help="Try these numbers of merges.")
@click.option("--vocab-size", type=sizes, metavar="N,N,...", help="Or try these numbers of ids.")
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
    type=click.Choice(list(report.FORMATS)),
    default="table",
    show_default=True,
)
@click.option("--plot", type=options.PATH, help="Also draw a .png, .svg or .pdf file.")
@options.filter_options
@options.notation_options
@options.record_options
@options.workers_option
def command(
    input_paths: tuple[str, ...],
    output_path: str,
    per_input: bool,
    test: str | None,
    codes_paths: tuple[str, ...],
    merges: list[int] | None,
    vocab_size: list[int] | None,
    shortlist: int,
    table_format: str,
    plot: str | None,
    columns: tuple[int, ...],
    field: str | None,
    whole: bool,
    num_workers: int,
    **settings: Any,
) -> None:
    """Compare segmentations by text length and vocabulary size.

    \b
    Example:
      bpe stats -i train.de --test dev.de -c codes --merges 1000,4000,16000 --plot sizes.png
      bpe stats --per-input -i test.de test.en test.zh -c codes other.codes --plot costs.png
    """
    if per_input:
        _check_per_input(codes_paths)
    sweep = merges is not None or vocab_size is not None
    if merges is not None and vocab_size is not None:
        raise OptionError("vocab_size", "does not go with", "merges")
    if sweep and len(codes_paths) != 1:
        option = "merges" if vocab_size is None else "vocab_size"
        raise OptionError(option, "sweeps one codes file; give exactly one with", "codes")
    image_format = "" if plot is None else _image_format(plot)
    files, job = FileSet(), options.new_job(num_workers)
    inputs = files.inputs(input_paths)
    text = Text.checked(inputs, columns, settings["tabs_in_words"], field=field, whole=whole)
    test_text = None if test is None else text._replace(inputs=[files.input(test)])
    models = load_models(codes_paths or [None], ModelOptions(**settings), files, job.reporter)
    named = zip(codes_paths, models, strict=False)
    bpe = [
        (options.shown_name(path), sized)
        for path, model in named
        for sized in _sizes(options.shown_name(path), model, merges, vocab_size, job.reporter)
    ]

    with files.outputs(output_path, *([] if plot is None else [plot])) as (output, *images):
        if per_input:
            texts = list(zip(map(options.shown_name, input_paths), text.each_input(), strict=True))
            found = fairness_report.report_of(fairness.compare(texts, bpe, job), sweep)
        else:
            rows = stats.compare(text, test_text, models[0], bpe, shortlist, job)
            found = stats_report.report_of(rows, sweep)
        output.write(report.FORMATS[table_format](found).encode())
        for image in images:
            image.write(report.as_plot(found, image_format, job.reporter))
    if found.remark and table_format != "table":
        job.reporter.note(found.remark)


def _check_per_input(codes_paths: tuple[str, ...]) -> None:
    if not codes_paths:
        raise OptionError("per_input", "needs", "codes")
    for option in ("test", "shortlist"):
        if click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT:
            raise OptionError(option, "does not go with", "per_input")


def _sizes(
    name: str, model: Model, merges: list[int] | None, ids: list[int] | None, reporter: Reporter
) -> list[Model]:
    most, unit = (model.units.merge_count, "merges") if ids is None else (id_count(model), "ids")
    if most is None:
        raise OptionError("vocab_size", f"needs a model with ids; for {name}, sweep", "merges")
    sizes = ids or merges or [-1]
    if sizes[-1] > most:
        reporter.warn(f"{name} has only {most} {unit}, so the sweep ends there")
    sizes = sorted({min(size, most + 1) for size in sizes})
    if sizes[-2:] == [most, most + 1]:  # one row is enough for all of the codes
        del sizes[-2]
    return list(map(model.first if ids is None else model.first_ids, sizes))


def _image_format(path: str) -> str:
    image_format = os.path.splitext(path)[1][1:].lower()
    if image_format not in report.PLOT_FORMATS:
        raise UsageError(f"--plot needs a name that ends in .{', .'.join(report.PLOT_FORMATS)}")
    if importlib.util.find_spec("matplotlib") is None:
        raise UsageError("--plot needs the plot extra: pip install matplotlib")
    return image_format
