"""The report's figures."""

from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from schedule import Validation, best_point

MARKERS = "osv^DPX*"


def band_label(band: int) -> str:
    return f"{band:,}" if band else "unseen"


def draw_f1(curves: dict[str, dict[int, float]], title: str, path: Path) -> None:
    """`curves` has each system's F1 by frequency band. Rarer is to the right, as in the paper."""
    axes = new_axes(title, "occurrences in the training text (up to the next power of two)")
    for (name, curve), marker in zip(curves.items(), cycle(MARKERS), strict=False):
        places = [band.bit_length() for band in curve]
        axes.plot(places, curve.values(), marker=marker, markersize=4, linewidth=1.2, label=name)
    bands = sorted(set().union(*curves.values()))
    axes.set_xticks([band.bit_length() for band in bands], map(band_label, bands), fontsize=8)
    axes.invert_xaxis()
    axes.set_ylabel("unigram F1")
    axes.set_ylim(bottom=-2)
    save(axes.figure, path)


def draw_learning_curves(curves: dict[str, list[Validation]], title: str, path: Path) -> None:
    axes = new_axes(title, "epoch (a mark shows the weights that were kept)")
    for (name, curve), marker in zip(curves.items(), cycle(MARKERS), strict=False):
        epochs, scores = [point.epoch for point in curve], [point.chrf for point in curve]
        best = [curve.index(best_point(curve))]
        axes.plot(epochs, scores, marker=marker, markevery=best, linewidth=1.2, label=name)
    # The first epochs' scores would squeeze the part in which the systems differ.
    axes.set_ylim(bottom=0.8 * min(best_point(curve).chrf for curve in curves.values()))
    axes.set_xlim(left=0)
    axes.set_ylabel("development chrF3, greedy search")
    save(axes.figure, path)


def new_axes(title: str, x_label: str) -> Axes:
    axes = Figure(figsize=(9, 4.2), layout="constrained").subplots()
    axes.set_title(title, parse_math=False)
    axes.set_xlabel(x_label)
    axes.grid(axis="y", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def save(figure: Figure, path: Path) -> None:
    figure.legend(frameon=False, fontsize=9, loc="outside right center")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "f1"}):
        figure.savefig(path, metadata={"Date": None})
