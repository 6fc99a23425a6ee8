"""The report that compares segmentations of one text."""

from collections.abc import Callable, Sequence
from functools import partial

lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import EngFormatter, LogFormatter

from bpe_cli.analysis.report import Report, printable, tabulate
from bpe_cli.analysis.stats import FREQUENT, RECOMMENDED_SHARE, Row, recommend


def report_of(rows: Sequence[Row], sweep: bool) -> Report:
    best = recommend(rows)
    records = [row._asdict() | ({"recommended": row is best} if sweep else {}) for row in rows]
    for record in records:  # last, so that the other columns of a TSV stay where they are
        record["ids"] = record.pop("ids")
    remark = _advice(rows) if sweep else ""
    return Report([_table(rows, sweep)], records, partial(_draw, rows, sweep), remark)


def _advice(rows: Sequence[Row]) -> str:
    rule = f"at least {RECOMMENDED_SHARE:.0%} of the types occur {FREQUENT} times or more"
    if best := recommend(rows):
        return f"{_size(best)} is the largest size at which {rule}."
    swept = [row for row in rows if row.merges is not None]
    nearest = max(swept, key=lambda row: row.frequent_share)
    if nearest is swept[0] and nearest.merges:
        return f"There is no size here at which {rule}; try a smaller one, or a larger text."
    return (
        f"There is no size here at which {rule}. The nearest is {_size(nearest)}, with "
        f"{nearest.frequent_share:.1%}; the text may be too small for this rule."
    )


def _size(row: Row) -> str:
    return f"{row.merges} merges" if row.ids is None else f"{row.ids} ids"


def _table(rows: Sequence[Row], sweep: bool) -> str:
    columns: dict[str, Callable[[Row], str]] = {
        "segmentation": lambda row: printable(row.segmentation),
        "merges": lambda row: "" if row.merges is None else f"{row.merges:,}",
    }
    if any(row.ids for row in rows):
        columns["ids"] = lambda row: "" if row.ids is None else f"{row.ids:,}"
    columns["tokens"] = lambda row: f"{row.tokens:,}"
    columns["types"] = lambda row: f"{row.types:,}"
    if rows[0].unknown is not None:
        columns["unknown"] = lambda row: f"{row.unknown:,}"
    if sweep:
        columns["tokens/word"] = lambda row: f"{row.tokens_per_word:.3f}"
        columns[f"seen {FREQUENT}+"] = lambda row: f"{row.frequent_share:.1%}"
    return tabulate(columns, rows)


def _draw(rows: Sequence[Row], sweep: bool, figure: Figure) -> None:
    """Vocabulary size against text length."""
    axes = figure.subplots()
    swept = [row for row in rows if sweep and row.merges is not None]
    for row in rows:
        if row not in swept:
            marker = "s" if row.merges is None else "o"
            axes.plot(row.types, row.tokens, marker, label=printable(row.segmentation))
    if swept:
        label = f"{printable(swept[0].segmentation)}, by {'ids' if swept[0].ids else 'merges'}"
        axes.plot([r.types for r in swept], [r.tokens for r in swept], "k.-", label=label)
    for row in swept:
        axes.annotate(
            f"{row.ids or row.merges:,}",
            (row.types, row.tokens),
            xytext=(3, 5),
            textcoords="offset points",
            fontsize=7,
            rotation=45,
        )
    axes.set(xscale="log", xlabel="vocabulary size (types)", ylabel="text length (tokens)")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(LogFormatter())  # the usual one writes mathematics
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    axes.legend()
