"""The figures of a comparison, for the terminal, as JSON and for the report."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from statistics import fmean, stdev
from typing import Any, NamedTuple

from rich.table import Column, Table

from app.cli import tables
from app.cli.evaluation import advice
from app.cli.evaluation.comparison import Comparison, Result
from app.cli.evaluation.ranking import rank
from app.cli.evaluation.runner import Run
from app.cli.output import console, printable
from app.errors import quoted
from app.schemas.replies import Stats

_UNSCALED = (
    "It gets numbers as they are and has no intercept, unlike the specs that are scaled. That can "
    'cost far more than the choice of learner. To compare like with like, add "preprocess": "auto" '
    "to its spec, or give --grid preprocess=auto."
)
_BASELINES = [
    ("majority", "A baseline that always answers with the commonest class."),
    ("last label", "A baseline that repeats the previous row's label."),
]


class _Figure(NamedTuple):
    key: str
    title: str
    meaning: str
    of: Callable[[Run], float | None]
    is_share: bool = True

    def over(self, runs: Iterable[Run]) -> list[float]:
        return _all_or_none(map(self.of, runs))

    def cell(self, values: list[float]) -> str:
        if not values:
            return "-"
        text = tables.percent(fmean(values)) if self.is_share else f"{fmean(values):,.0f}"
        if len(values) == 1 or self is _SPEED:
            return text
        return (
            f"{text} ±{100 * stdev(values):.1f}"
            if self.is_share
            else f"{text} ±{stdev(values):,.0f}"
        )


def _all_or_none(values: Iterable[float | None]) -> list[float]:
    """Return the values, or none if any is missing: a mean of only some runs would mislead."""
    every = list(values)
    return [] if None in every else [value for value in every if value is not None]


def mean(values: Iterable[float | None]) -> float | None:
    known = _all_or_none(values)
    return fmean(known) if known else None


def _drifts(run: Run) -> int | None:
    return run.online.drift.count if run.online.drift.detector else None


def _test_majority(run: Run) -> float | None:
    return run.test.baselines.majority if run.test else None


_ACCURACY = _Figure(
    "accuracy",
    "accuracy",
    "The share of right answers, each given before its row was learned.",
    lambda run: run.online.accuracy,
)
_TEST_ACCURACY = _Figure(
    "test_accuracy",
    "test accuracy",
    "The final model's share of right answers on the test file.",
    lambda run: run.test.accuracy if run.test else None,
)
_TEST_F1 = _Figure(
    "test_f1",
    "test F1",
    "The final model's F1 on the test file.",
    lambda run: run.test.window.f1 if run.test else None,
)
_SPEED = _Figure(
    "rows_per_second",
    "rows/s",
    "The speed of the model alone, without reading or encoding the rows.",
    lambda run: run.rows_per_second,
    is_share=False,
)
_OF_TEST = _TEST_ACCURACY, _TEST_F1
_ONLINE = (
    _ACCURACY,
    _Figure(
        "recent_accuracy",
        "recent",
        "The accuracy in the spec's window, by default the last 1,000 rows.",
        lambda run: run.online.window.accuracy,
    ),
    _Figure(
        "recent_f1",
        "recent F1",
        "A balance of precision and recall, over the same rows.",
        lambda run: run.online.window.f1,
    ),
    _Figure(
        "nonzero_weights",
        "‖w‖₀",
        "The weights that are not zero at the end. Trees are not counted.",
        lambda run: run.online.nonzero_weights,
        is_share=False,
    ),
    _Figure(
        "drifts",
        "drifts",
        "The changes in the data that it noticed, or - without a detector.",
        _drifts,
        is_share=False,
    ),
    _SPEED,
)


def baselines(comparison: Comparison) -> dict[str, float | None]:
    """Return the online accuracy of each baseline, or None where it is withheld."""
    return {
        "majority": _baseline(comparison, lambda run: run.online.baselines.majority),
        "last_label": _baseline(comparison, lambda run: run.online.baselines.last_label),
    }


def _baseline(comparison: Comparison, of: Callable[[Run], float | None]) -> float | None:
    """Return a baseline's accuracy from the first spec that has it.

    The figure depends only on the labels, but a spec's window can cause it to be withheld.
    """
    means = (mean(map(of, result.runs)) for result in comparison.results)
    return next((own for own in means if own is not None), None)


def remarks(comparison: Comparison) -> list[tuple[str, str]]:
    """Return a heading and a message for each problem, missing figure and unequal footing."""
    found: dict[tuple[str, str], dict[int, None]] = {}
    is_any_scaled = any(result.spec.preprocess == "auto" for result in comparison.results)
    for number, result in enumerate(comparison.results, 1):
        if is_any_scaled and result.spec.preprocess == "none":
            found.setdefault(("not scaled", _UNSCALED), {})[number] = None
        for run in result.runs:
            for remark in _remarks_on(run):
                found.setdefault(remark, {})[number] = None
    return [
        (f"{title} (spec{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))})", message)
        for (title, message), numbers in found.items()
    ]


def _remarks_on(run: Run) -> Iterator[tuple[str, str]]:
    for stats, where, f1 in ((run.online, "", "recent F1"), (run.test, " in --test", "test F1")):
        if stats is None:
            continue
        for problem in stats.problems:
            yield f"problem{where}: {problem.code}", problem.message
        # Labels that are all of the traffic are no problem, even if they are of one class.
        is_told = stats.window.accuracy is None or any(
            problem.code == "one_class" for problem in stats.problems
        )
        if stats.window.f1 is None and not is_told:
            yield f"no {f1}", "The labels that it would cover are all of one class."


def figures(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """Return the column titles, and a row for each spec and baseline that starts with its name."""
    return _table(comparison, _shown(comparison))


def legend(comparison: Comparison) -> list[tuple[str, str]]:
    return [(own.title, own.meaning) for own in _shown(comparison)] + _BASELINES


def _shown(comparison: Comparison) -> Sequence[_Figure]:
    return (*_ONLINE, *_OF_TEST) if comparison.has_test else _ONLINE


def _table(comparison: Comparison, shown: Sequence[_Figure]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [f"{number} {result.name}", *(own.cell(own.over(result.runs)) for own in shown)]
        for number, result in enumerate(comparison.results, 1)
    ]
    for key, accuracy in baselines(comparison).items():
        cells = {_ACCURACY: tables.percent(accuracy)}
        if comparison.has_test and key == "majority":
            cells[_TEST_ACCURACY] = tables.percent(_baseline(comparison, _test_majority))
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
    if any(result.spec.on_expiry for result in comparison.results):
        parts.append("every row has its label, so on_expiry assumes none")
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
    _explain(legend(comparison))
    for heading, message in remarks(comparison):
        console.print(tables.remark(heading, message))
    if ranking := rank(comparison):
        console.print(advice.caption(comparison))
        console.print(tables.table(["spec"], *advice.table(comparison, ranking)))
        _explain(advice.legend(comparison))
    for sentence in advice.verdict(comparison, ranking):
        # Not wrapped, so that a spec in it can be copied.
        console.print(printable(sentence), soft_wrap=True, style="bold")


def _explain(meanings: Iterable[tuple[str, str]]) -> None:
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for title, meaning in meanings:
        grid.add_row(f" {title}", printable(meaning), style="dim")
    console.print(grid)
    console.print()


def _problems(every: Iterable[Stats | None]) -> list[dict[str, str]]:
    """Return the problems that any run had, without repeats."""
    found = {(own.code, own.message): own for stats in every if stats for own in stats.problems}
    return list(map(asdict, found.values()))


def _as_data(comparison: Comparison) -> dict[str, Any]:
    def of_stats(stats: Stats | None) -> dict[str, Any] | None:
        return asdict(stats) if stats else None

    def of_result(result: Result) -> dict[str, Any]:
        means = {own.key: mean(map(own.of, result.runs)) for own in (*_ONLINE, *_OF_TEST)}
        problems = {
            "problems": _problems(run.online for run in result.runs),
            "test_problems": _problems(run.test for run in result.runs),
        }
        runs = [{"stats": of_stats(run.online), "test": of_stats(run.test)} for run in result.runs]
        spec = result.spec.as_dict()
        return {"name": result.name, "spec": spec, **means, **problems, "runs": runs}

    results, ranking = list(map(of_result, comparison.results)), rank(comparison)
    return {
        "rows": comparison.rows,
        "shuffle_seed": comparison.plan.seed if comparison.plan.shuffle else None,
        "baselines": baselines(comparison),
        # Kept apart, since programs that give no spec count on the default as the only result.
        "results": results[: comparison.asked_for],
        "alternatives": results[comparison.asked_for :],
        "ranking": advice.as_data(comparison, ranking) if ranking else None,
        "remarks": [{"heading": title, "message": text} for title, text in remarks(comparison)],
        "legend": dict((advice.legend(comparison) if ranking else []) + legend(comparison)),
    }
