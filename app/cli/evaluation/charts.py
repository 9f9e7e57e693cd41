"""The HTML of the report's line charts. In the browser, `charts.js` draws them with uPlot."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

_UPLOT = files("app").joinpath("dashboard", "vendor", "uplot")


class Series(NamedTuple):
    name: str
    rows: Sequence[int]
    values: Sequence[float | None]  # one for each of `rows`; the line has a gap at None
    drifts: Sequence[int]  # those of `rows` that get a dot


def chart(
    title: str, series: Sequence[Series], baselines: Mapping[str, float], *, as_percent: bool
) -> str:
    """Return an element that holds one chart's data. Each baseline is a horizontal line."""
    if all(value is None for own in series for value in own.values):
        return "<p>There is no chart, since the labels support this figure at no point.</p>"
    data = {
        "title": title,
        "series": [own._asdict() for own in series],
        "baselines": baselines,
        "asPercent": as_percent,
    }
    return f'<div class="chart" data-chart="{escape(json.dumps(data))}"></div>'


def assets() -> str:
    """Return the style sheet and the scripts that draw the charts, to be inlined in the page."""
    licence, style, library = (
        _UPLOT.joinpath(name).read_text(encoding="utf-8")
        for name in ("LICENSE", "uPlot.min.css", "uPlot.iife.min.js")
    )
    script = files(__package__).joinpath("charts.js").read_text(encoding="utf-8")
    return (
        f"<!-- uPlot\n{licence}-->\n<style>{style}</style>\n<script>{library}</script>\n"
        f'<script type="module">{script}</script>'
    )
