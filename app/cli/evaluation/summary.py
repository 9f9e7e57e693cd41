"""The figures of a comparison, for the terminal, as JSON and for the report."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from statistics import fmean, stdev
from typing import Any, NamedTuple

from app.cli import tables
from app.cli.evaluation.comparison import Comparison, Result
from app.cli.evaluation.trial import Run
from app.cli.output import console, printable
from app.errors import quoted
from app.models.answers import Stats


class _Figure(NamedTuple):
    key: str
    title: str
    of: Callable[[Run], float | None]
    is_share: bool = True

    def over(self, runs: Iterable[Run]) -> list[float]:
        return [value for run in runs if (value := self.of(run)) is not None]

    def cell(self, values: list[float]) -> str:
        if not values:
            return "-"
        mean = tables.percent(fmean(values)) if self.is_share else f"{fmean(values):,.0f}"
        if len(values) == 1 or self is _SPEED:
            return mean
        return (
            f"{mean} ±{100 * stdev(values):.1f}"
            if self.is_share
            else f"{mean} ±{stdev(values):,.0f}"
        )


def _drifts(run: Run) -> int | None:
    return run.online.drift.count if run.online.drift.detector else None


_ACCURACY = _Figure("accuracy", "accuracy", lambda run: run.online.accuracy)
_TEST_ACCURACY = _Figure(
    "test_accuracy", "test accuracy", lambda run: run.test.accuracy if run.test else None
)
_TEST_F1 = _Figure("test_f1", "test F1", lambda run: run.test.window.f1 if run.test else None)
_SPEED = _Figure("rows_per_second", "rows/s", lambda run: run.rows_per_second, is_share=False)
_OF_TEST = _TEST_ACCURACY, _TEST_F1
_ONLINE = (
    _ACCURACY,
    _Figure("recent_accuracy", "recent", lambda run: run.online.window.accuracy),
    _Figure("recent_f1", "recent F1", lambda run: run.online.window.f1),
    _Figure("nonzero_weights", "‖w‖₀", lambda run: run.online.nonzero_weights, is_share=False),
    _Figure("drifts", "drifts", _drifts, is_share=False),
    _SPEED,
)


def baselines(comparison: Comparison) -> dict[str, float]:
    """Online. They depend on the labels alone, so any spec's will do."""
    runs = [asdict(run.online.baselines) for run in comparison.results[0].runs]
    return {key: fmean(run[key] or 0.0 for run in runs) for key in runs[0]}


def figures(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """The titles of the columns, and a row for each spec and baseline, which its name begins."""
    return _table(comparison, (*_ONLINE, *_OF_TEST) if comparison.has_test else _ONLINE)


def _table(comparison: Comparison, shown: Sequence[_Figure]) -> tuple[list[str], list[list[str]]]:
    test = comparison.results[0].runs[0].test
    rows = [
        [f"{number} {result.name}", *(own.cell(own.over(result.runs)) for own in shown)]
        for number, result in enumerate(comparison.results, 1)
    ]
    for key, accuracy in baselines(comparison).items():
        cells = {_ACCURACY: tables.percent(accuracy)}
        if test and key == "majority":
            cells[_TEST_ACCURACY] = tables.percent(test.baselines.majority)
        if cells.keys() & shown:
            rows.append([key.replace("_", " "), *(cells.get(own, "") for own in shown)])
    return [own.title for own in shown], rows


def caption(comparison: Comparison) -> str:
    plan = comparison.plan
    parts = [f"{comparison.rows:,} rows, each scored and then learned"]
    if plan.delay:
        parts.append(f"labels {plan.delay:,} rows late")
    parts.append(f"shuffled from seed {plan.seed}" if plan.shuffle else "in the file's order")
    if plan.passes > 1:
        parts.append(f"{plan.passes} passes, so online figures include rows that were seen before")
    if plan.runs > 1:
        parts.append(f"mean ± standard deviation of {plan.runs} runs")
    positives = {result.spec.positive_class for result in comparison.results}
    if len(positives) == 1 and (positive := positives.pop()) is not None:
        parts.append(f"F1 is of the class {quoted(positive)}")
    return f"{'; '.join(parts)}."


def show(comparison: Comparison, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_as_data(comparison), indent=2))
        return
    for number, result in enumerate(comparison.results, 1):
        spec = json.dumps(result.spec.as_dict(), ensure_ascii=False)
        console.print(printable(f"{number} {spec}"), soft_wrap=True, style="dim")
    console.print()
    console.print(printable(f"{comparison.file}: {caption(comparison)}"))
    # Together they would not fit a terminal.
    console.print(tables.table(["spec"], *_table(comparison, _ONLINE)))
    if comparison.has_test:
        console.print(tables.table(["spec"], *_table(comparison, _OF_TEST)))


def _as_data(comparison: Comparison) -> dict[str, Any]:
    def of_stats(stats: Stats | None) -> dict[str, Any] | None:
        return asdict(stats) if stats else None

    def of_result(result: Result) -> dict[str, Any]:
        values = {own.key: own.over(result.runs) for own in (*_ONLINE, *_OF_TEST)}
        means = {key: fmean(own) if own else None for key, own in values.items()}
        runs = [{"stats": of_stats(run.online), "test": of_stats(run.test)} for run in result.runs]
        return {"name": result.name, "spec": result.spec.as_dict(), **means, "runs": runs}

    return {
        "rows": comparison.rows,
        "shuffle_seed": comparison.plan.seed if comparison.plan.shuffle else None,
        "baselines": baselines(comparison),
        "results": [of_result(result) for result in comparison.results],
    }
