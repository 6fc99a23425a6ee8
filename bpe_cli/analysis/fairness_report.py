"""The report of what each input costs."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

lazy from matplotlib.figure import Figure

from bpe_cli.analysis.fairness import Costs, Row, are_parallel
from bpe_cli.analysis.report import Report, align, printable, tabulate

NOT_PARALLEL = (
    "The inputs' line counts differ, so they are not translations of each other: "
    "cost compares unlike lines, and there is no Gini coefficient."
)
COLUMNS = {  # each heading's field and format
    "tokens": ("tokens", "{:,}"),
    "/line": ("tokens_per_line", "{:,.1f}"),
    "/word": ("tokens_per_word", "{:.2f}"),
    "chars/token": ("characters_per_token", "{:.2f}"),
    "unknown": ("unknown_share", "{:.2%}"),
    "partial": ("partial_share", "{:.2%}"),
    "types": ("types", "{:,}"),
    "of vocab": ("vocabulary_share", "{:.1%}"),
    "cost": ("cost", "{:.2f}"),
    "Gini": ("gini", "{:.4f}"),
    "Rényi": ("renyi_efficiency", "{:.3f}"),
}

INCHES_PER_INPUT = 0.22
MOST_INCHES = 100  # more inputs than fit get smaller letters
LONGEST_LABEL = 40


def report_of(all_costs: Sequence[Costs], sweep: bool) -> Report:
    titles = [printable(total.codes) + (_size(total) if sweep else "") for _, total in all_costs]
    tables = [f"{title}\n{_table(costs)}" for title, costs in zip(titles, all_costs, strict=True)]
    if len(all_costs) > 1:
        tables.append(_side_by_side(titles, all_costs))
    records = [row._asdict() for inputs, total in all_costs for row in [*inputs, total]]
    remark = "" if are_parallel(all_costs[0].inputs) else NOT_PARALLEL
    return Report(tables, records, partial(_draw, titles, all_costs), remark)


def _size(row: Row) -> str:
    return f" -m {row.merges}" + ("" if row.ids is None else f" ({row.ids:,} ids)")


def _name(row: Row) -> str:
    return "all inputs" if row.input is None else printable(row.input)


def _cell(heading: str, row: Row) -> str:
    field, template = COLUMNS[heading]
    value = getattr(row, field)
    return "" if value is None else template.format(value)


def _table(costs: Costs) -> str:
    rows = [*costs.inputs, costs.total]
    columns: dict[str, Callable[[Row], str]] = {"input": _name}
    for heading in COLUMNS:
        if any(_cell(heading, row) for row in rows):
            columns[heading] = partial(_cell, heading)
    return tabulate(columns, rows)


def _side_by_side(titles: Sequence[str], all_costs: Sequence[Costs]) -> str:
    cells = [["tokens (cost)", *titles]]
    for rows in zip(*(costs.inputs for costs in all_costs), strict=True):
        cells.append(
            [_name(rows[0]), *(f"{_cell('tokens', r)} ({_cell('cost', r)})" for r in rows)]
        )
    for heading in ("tokens", "Gini", "Rényi"):
        if any(totals := [_cell(heading, costs.total) for costs in all_costs]):
            cells.append([f"{heading}, all inputs", *totals])
    return align(cells)


def _draw(titles: Sequence[str], all_costs: Sequence[Costs], figure: Figure) -> None:
    """A line for each input, with a mark for each model. Fair codes put theirs in one column."""
    first = all_costs[0].inputs
    order = sorted(range(len(first)), key=lambda position: first[position].tokens_per_line)
    heights = range(len(order))
    scale = min(1, MOST_INCHES / (INCHES_PER_INPUT * len(order)))
    figure.set_figheight(1.2 + INCHES_PER_INPUT * (scale * len(order) + len(titles)))
    axes = figure.subplots()
    labels = []
    for title, (rows, total), marker in zip(titles, all_costs, cycle("osD^vP*")):
        lengths = [rows[position].tokens_per_line for position in order]
        axes.plot(
            lengths, heights, marker, markersize=7 * scale, fillstyle="none", markeredgewidth=1.5
        )
        gini = "" if total.gini is None else f", Gini {_cell('Gini', total)}"
        labels.append(f"{_shortened(title)}: {_cell('tokens', total)} tokens{gini}")
    names = [_shortened(_name(first[position])) for position in order]
    axes.set_yticks(heights, names, fontsize=9 * scale)
    axes.set(xlim=(0, None), ylim=(-0.7, len(order) - 0.3), xlabel="tokens per line")
    axes.tick_params(top=True, labeltop=True)  # the bottom may be far away
    axes.grid(alpha=0.3)
    legend = figure.legend(axes.lines, ["..."] * len(labels), loc="outside upper center")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # only now, as matplotlib may drop a label that starts with `_`


def _shortened(name: str) -> str:
    """The end of a path tells most."""
    return name if len(name) <= LONGEST_LABEL else "…" + name[1 - LONGEST_LABEL :]
