"""Line charts as inline SVG. The page's style sheet colours them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from itertools import groupby
from typing import NamedTuple

_WIDTH, _HEIGHT = 900, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 820, 12, 268
_TICKS = 5
_LINE_HEIGHT = 14
_COLOURS, _DASHES = 8, 3


class Series(NamedTuple):
    name: str
    points: Sequence[tuple[float, float | None]]  # the line has a gap at None
    marks: Sequence[tuple[float, float | None]] = ()


class _Axis:
    """From data to pixels, with ticks at round numbers."""

    def __init__(self, low: float, high: float, start: int, end: int, least_step: float) -> None:
        rough = max((high - low) / _TICKS, least_step)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        last = max(math.ceil(high / step), 1)
        first = min(math.floor(low / step), last - 1)
        self.ticks: list[float] = [index * step for index in range(first, last + 1)]
        self._start, self._end = start, end

    def end_at(self, value: float) -> None:
        self.ticks = [tick for tick in self.ticks if tick < 0.93 * value] + [value]

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self._start + share * (self._end - self._start), 1)


def look(index: int) -> str:
    """The classes of a series' line."""
    return f"line colour{index % _COLOURS} dash{index // _COLOURS % _DASHES}"


def chart(
    title: str, series: Sequence[Series], levels: Mapping[str, float], *, of_shares: bool
) -> str:
    """`levels` are named horizontal lines."""
    values = [value for own in series for _, value in own.points if value is not None]
    if not values:
        return "<p>There is no chart, since the labels support this figure at no point.</p>"
    values += levels.values()
    rows = max(own.points[-1][0] for own in series)
    x = _Axis(0, rows, _LEFT, _RIGHT, least_step=1)
    x.end_at(rows)
    if of_shares:
        y = _Axis(min(values), max(values), _BOTTOM, _TOP, least_step=0.01)
    else:
        y = _Axis(0, max(values), _BOTTOM, _TOP, least_step=1)
    parts = [
        *_frame(x, y, "{:.0%}".format if of_shares else "{:,.0f}".format),
        *_levels(levels, y),
        *(_line(index, own, x, y) for index, own in enumerate(series)),
    ]
    opening = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(title)}">'
    return "\n".join([opening, *parts, "</svg>"])


def _frame(x: _Axis, y: _Axis, written: Callable[[float], str]) -> Iterator[str]:
    for tick in y.ticks:
        yield f'<path class="grid" d="M{_LEFT} {y(tick)}H{_RIGHT}"/>'
        yield _text(_LEFT - 8, y(tick), written(tick), "end")
    for tick in x.ticks:
        yield _text(x(tick), _BOTTOM + 18, f"{tick:,.0f}", "middle")
    yield _text(_WIDTH - 4, _BOTTOM + 18, "rows", "end")


def _levels(levels: Mapping[str, float], y: _Axis) -> Iterator[str]:
    name_at = -math.inf
    for name, value in sorted(levels.items(), key=lambda level: -level[1]):
        name_at = max(y(value), name_at + _LINE_HEIGHT)
        yield f'<path class="level" d="M{_LEFT} {y(value)}H{_RIGHT}"/>'
        yield _text(_RIGHT + 6, name_at, name, "start")


def _line(index: int, series: Series, x: _Axis, y: _Axis) -> str:
    lines = ""
    for _, stretch in groupby(series.points, lambda point: point[1] is None):
        points = [f"{x(across)},{y(up)}" for across, up in stretch if up is not None]
        if len(points) == 1:  # a line needs two ends to be drawn
            lines += f'<polyline class="lone" points="{points[0]} {points[0]}"/>'
        elif points:
            lines += f'<polyline points="{" ".join(points)}"/>'
    marks = "".join(
        f'<circle cx="{x(across)}" cy="{y(up)}" r="4"/>'
        for across, up in series.marks
        if up is not None
    )
    title = f"<title>{escape(series.name)}</title>"
    return f'<g class="{look(index)}">{title}{lines}{marks}</g>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
