"""Showing statistics: as a table, as TSV, as JSON, or as a plot."""

import csv
import io
import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

from bpe_cli.reporter import Reporter

type Drawing = Callable[[Figure], None]  # an alias, or `Report` would import matplotlib

PLOT_FORMATS = ("png", "svg", "pdf")


class Report(NamedTuple):
    tables: Sequence[str]  # for people
    records: Sequence[Mapping[str, object]]  # for programs; all have the same keys
    draw: Drawing | None = None
    remark: str = ""  # follows the tables, but has no place among the records


def as_table(report: Report) -> str:
    return "\n\n".join(filter(None, [*report.tables, report.remark])) + "\n"


def as_tsv(report: Report) -> str:
    records = report.records
    return "".join(map(_tsv_line, [records[0], *(record.values() for record in records)]))


def _tsv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, dialect="excel-tab").writerow(cells)  # quotes a CR only if lines end in one
    return line.getvalue().removesuffix("\r\n") + "\n"


def as_json(report: Report) -> str:
    return json.dumps(report.records, ensure_ascii=False, indent=2) + "\n"


FORMATS = {"table": as_table, "tsv": as_tsv, "json": as_json}


def as_plot(report: Report, image_format: str, reporter: Reporter) -> bytes:
    """Needs matplotlib."""
    assert report.draw is not None
    image = io.BytesIO()
    # A file name may hold dollar signs, or letters that the font lacks.
    with (
        rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False}),
        warnings.catch_warnings(record=True) as caught,
    ):
        figure = Figure(figsize=(8, 5), layout="constrained")
        report.draw(figure)
        figure.savefig(image, format=image_format, dpi=120)
    for warning in caught:
        reporter.warn(f"in the plot: {warning.message}")
    return image.getvalue()


def tabulate[Row](columns: Mapping[str, Callable[[Row], str]], rows: Iterable[Row]) -> str:
    """`columns` has each heading, and how to show a row under it."""
    return align([list(columns), *([show(row) for show in columns.values()] for row in rows)])


def align(cells: Sequence[Sequence[str]]) -> str:
    """The first column holds names, and the others numbers."""
    first_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first_width), *map(str.rjust, numbers, widths, strict=True)]).rstrip()
        for name, *numbers in cells
    )


def printable(name: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
