"""A comparison as one HTML file, which needs no script and no network."""

import json
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from string import Template

from app.cli.evaluation import charts, summary
from app.cli.evaluation.comparison import Comparison, Result
from app.cli.evaluation.trial import Point
from app.cli.output import CommandError


def write_report(comparison: Comparison, path: Path) -> None:
    try:
        path.write_text(_page(comparison), encoding="utf-8", errors="replace")
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from None


def _page(comparison: Comparison) -> str:
    results, (titles, rows) = comparison.results, summary.figures(comparison)
    accuracy = [_series(result, lambda point: point.recent_accuracy) for result in results]
    weights = [_series(result, lambda point: point.nonzero_weights) for result in results]
    baselines = summary.baselines(comparison).items()
    levels = {key.replace("_", " "): own for key, own in baselines if own is not None}
    swatches = [_swatch(index) if index < len(results) else "" for index in range(len(rows))]
    template = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return template.substitute(
        file=escape(Path(comparison.file).name),
        caption=escape(summary.caption(comparison)),
        titles=_cells("th", titles),
        rows="\n".join(
            f'<tr><th scope="row">{swatch}{escape(name)}</th>{_cells("td", cells)}</tr>'
            for swatch, (name, *cells) in zip(swatches, rows, strict=True)
        ),
        remarks="\n".join(
            f"<p><strong>{escape(heading)}</strong><br>{escape(message)}</p>"
            for heading, message in summary.remarks(comparison)
        ),
        accuracy=charts.chart("Recent accuracy", accuracy, levels, of_shares=True),
        weights=charts.chart("Nonzero weights", weights, {}, of_shares=False),
        specs="\n".join(map(_spec, results)),
    )


def _series(result: Result, value_of: Callable[[Point], float | None]) -> charts.Series:
    """The mean of the runs, with the drifts of the first."""
    steps = zip(*(run.curve for run in result.runs), strict=True)
    points = [(step[0].rows, summary.mean(map(value_of, step))) for step in steps]
    drifts = pairwise([0, *(point.drifts for point in result.runs[0].curve)])
    marks = [point for point, (before, now) in zip(points, drifts, strict=True) if now > before]
    return charts.Series(result.name, points, marks)


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _swatch(index: int) -> str:
    line = f'<g class="{charts.look(index)}"><polyline points="0,4 24,4"/></g>'
    return f'<svg class="swatch" viewBox="0 0 24 8" aria-hidden="true">{line}</svg>'


def _spec(result: Result) -> str:
    body = escape(json.dumps(result.spec.as_dict(), indent=2, ensure_ascii=False))
    return f"<details><summary>{escape(result.name)}</summary><pre>{body}</pre></details>"
