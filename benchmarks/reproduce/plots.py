"""Panels of lines, and curves of accuracy against the number of weights."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.reproduce.lab import table

Curve = Any  # an array with a row for each setting: ‖w‖₀, and accuracy in percent
Panels = Mapping[str, Mapping[str, Curve]]

# A learner keeps its colour and marker from plot to plot.
_STYLES = {
    "auto": ("darkgreen", "8"),
    "SALC": ("C3", "o"),
    "TrunGrad": ("C0", "s"),
    "FOBOS": ("C2", "^"),
    "Proj_L1": ("C1", "v"),
    "OFS": ("C4", "D"),
    "FTRL": ("black", "P"),
    "GD-LC": ("C5", "*"),
    "SPA": ("C7", "X"),
    "BOA": ("C8", "<"),
    "Squint": ("C9", ">"),
    "BOA+": ("C6", "h"),
    "SABOA": ("navy", "p"),
    "Projected gradient": ("C7", "x"),
}


def grid_of(titles: Sequence[str], x: str, y: str, columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(max(4 * columns, 6), 3.4 * rows + 0.6), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel=x, ylabel=y)
        axes.grid(alpha=0.3)
    return figure, panels


def style_of(name: str) -> dict[str, Any]:
    """A name is a learner's, and may go on after a comma or " + ", which makes the line dashed."""
    learner = name.split(",")[0].split(" + ")[0]
    (colour, marker), line = _STYLES[learner], "-" if name == learner else "--"
    return {"label": name, "color": colour, "marker": marker, "linestyle": line}


def add_legend(figure: Figure) -> None:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    columns = min(len(lines), int(figure.get_figwidth() / 2))
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=columns)


def curves_figure(panels: Panels, accuracy: str, columns: int = 3) -> Figure:
    figure, all_axes = grid_of(list(panels), "non-zero weights", f"{accuracy}, %", columns)
    for axes, curves in zip(all_axes, panels.values(), strict=True):
        for name, curve in curves.items():
            axes.semilogx(
                *_by_size(curve).T, markersize=4 if len(curve) > 1 else 8, **style_of(name)
            )
    add_legend(figure)
    return figure


def curves_table(panels: Panels, sizes: Iterable[int]) -> str:
    """Each curve's accuracy at these sizes, with the best in bold."""
    names, rows = list(next(iter(panels.values()))), []
    for title, curves in panels.items():
        for size in sizes:
            cells = [round(accuracy_at(curves[name], size), 1) for name in names]
            if not np.isnan(cells).all():
                best = np.nanmax(cells)
                shown = ["–" if math.isnan(c) else f"**{c}**" if c == best else c for c in cells]
                rows.append([title, f"{size:,}", *shown])
    return table(["Data", "‖w‖₀", *names], rows)


def accuracy_at(curve: Curve, size: int) -> float:
    """Interpolated in the log of ‖w‖₀. NaN where the curve does not reach."""
    weights, accuracies = _by_size(curve).T
    if len(weights) == 0:
        return math.nan
    return float(np.interp(np.log(size), np.log(weights), accuracies, math.nan, math.nan))


def _by_size(curve: Curve) -> Curve:
    """Without the empty models, which a log scale cannot show."""
    return curve[np.argsort(curve[:, 0])][np.sort(curve[:, 0]) >= 1]
