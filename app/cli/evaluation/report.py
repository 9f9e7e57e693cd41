"""A comparison as one HTML file, which needs no network."""

import json
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from string import Template

from app.cli.evaluation import advice, charts, summary
from app.cli.evaluation.comparison import Comparison, Result
from app.cli.evaluation.ranking import rank
from app.cli.evaluation.runner import Point
from app.cli.output import CommandError


def write_report(comparison: Comparison, path: Path) -> None:
    try:
        path.write_text(_page(comparison), encoding="utf-8", errors="replace")
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from None


def _page(comparison: Comparison) -> str:
    results = comparison.results
    numbered = list(enumerate(results, 1))
    accuracy = [_series(*own, lambda point: point.recent_accuracy) for own in numbered]
    weights = [_series(*own, lambda point: point.nonzero_weights) for own in numbered]
    baselines = {
        key.replace("_", " "): value
        for key, value in summary.baselines(comparison).items()
        if value is not None
    }
    template = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return template.substitute(
        file=escape(Path(comparison.file).name),
        caption=escape(summary.caption(comparison)),
        advice=_advice(comparison),
        figures=_table(*summary.figures(comparison)),
        legend=_legend(summary.legend(comparison)),
        remarks="\n".join(
            f"<p><strong>{escape(heading)}</strong><br>{escape(message)}</p>"
            for heading, message in summary.remarks(comparison)
        ),
        accuracy=charts.chart("Recent accuracy", accuracy, baselines, as_percent=True),
        weights=charts.chart("Nonzero weights", weights, {}, as_percent=False),
        specs="\n".join(map(_spec, results)),
        chart_assets=charts.assets(),
    )


def _advice(comparison: Comparison) -> str:
    ranking = rank(comparison)
    parts = [f'<p class="verdict">{escape(own)}</p>' for own in advice.verdict(comparison, ranking)]
    if ranking:
        parts += [
            f"<h2>Ranking</h2>\n<p>{escape(advice.caption(comparison))}</p>",
            _table(*advice.table(comparison, ranking)),
            _legend(advice.legend(comparison)),
        ]
    return "\n".join(parts)


def _table(titles: list[str], rows: list[list[str]]) -> str:
    head = f"<thead><tr>{_cells('th', ['spec', *titles])}</tr></thead>"
    body = "\n".join(
        f'<tr><th scope="row">{escape(name)}</th>{_cells("td", cells)}</tr>'
        for name, *cells in rows
    )
    return f'<div class="wide"><table>\n{head}\n<tbody>\n{body}\n</tbody>\n</table></div>'


def _legend(meanings: Iterable[tuple[str, str]]) -> str:
    entries = (f"<dt>{escape(title)}</dt><dd>{escape(text)}</dd>" for title, text in meanings)
    return f"<dl>{''.join(entries)}</dl>"


def _series(
    number: int, result: Result, value_of: Callable[[Point], float | None]
) -> charts.Series:
    """Return a spec's curve: the mean of its runs, with the drifts of the first run."""
    first = result.runs[0].curve
    steps = zip(*(run.curve for run in result.runs), strict=True)
    drift_counts = pairwise([0, *(point.drifts for point in first)])
    return charts.Series(
        name=f"{number} {result.name}",
        rows=[point.rows for point in first],
        values=[summary.mean(map(value_of, step)) for step in steps],
        drifts=[
            point.rows
            for point, (before, now) in zip(first, drift_counts, strict=True)
            if now > before
        ],
    )


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _spec(result: Result) -> str:
    body = escape(json.dumps(result.spec.as_dict(), indent=2, ensure_ascii=False))
    return f"<details><summary>{escape(result.name)}</summary><pre>{body}</pre></details>"
