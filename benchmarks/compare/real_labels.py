"""`auto` beside `ftrl` and naive Bayes, under the labels that real users give."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from app.features.flattening import featurize
from benchmarks.compare import cache, cached_peers, streams
from benchmarks.compare.streams import Stream
from benchmarks.in_process import InProcess
from benchmarks.real_labels import conditions
from benchmarks.real_labels.conditions import Maker, Split
from benchmarks.real_labels.naive_bayes import NaiveBayes
from benchmarks.reproduce.lab import Lab, Plan, section, table, yes_or_no
from learners.kernels.arrays import Floats

_NAMES = ("sms_spam", "enron1", "enron2", "adult", "phoneme")
_SEEDS = range(3)
_PEER = "Naive Bayes"
_PAYMENTS_A_DAY = 9579

_SUBJECTS: dict[str, Callable[[Stream], Maker]] = {
    "`auto`": lambda _: InProcess,
    "`ftrl`": lambda _: partial(InProcess, learner={"kind": "ftrl"}, preprocess="auto"),
    _PEER: lambda stream: partial(NaiveBayes, stream),
}


class _Condition(NamedTuple):
    title: str
    most: float  # that `auto` may lose
    cost: Callable[[Maker, Split], float]
    needs_numbers: bool = False


def _missed(part: int, **options: Any) -> Callable[[Maker, Split], float]:
    return lambda make, data: conditions.missed_positives(make, data, **options)[part]


_TEN, _MISTAKES = conditions.ten_wrong_labels, conditions.mistakes
_CONDITIONS = (
    _Condition("Only missed positives are reported: the negatives, at worst", 1, _missed(0)),
    _Condition("The same: recall, at the end", 0.5, _missed(1)),
    _Condition("The same without ids: the negatives, at worst", 1, _missed(0, by_id=False)),
    _Condition("The same by id, with 1% of all spot-checked", 1, _missed(0, checked=0.01)),
    _Condition("Ten wrong labels", 2, _TEN),
    _Condition("The same, with a class weight of 10", 2, partial(_TEN, class_weights={"1": 10})),
    _Condition("Mistakes are reported at once", 0.5, partial(_MISTAKES, batch=1)),
    _Condition("The same, after each 500 predictions", 0.5, partial(_MISTAKES, batch=500)),
    _Condition("The same without ids", 0.5, partial(_MISTAKES, batch=500, by_id=False)),
    _Condition("Only positives have labels: the negatives flagged", 1, conditions.one_class),
    _Condition("A sorted file is replayed", 1, conditions.sorted_file),
    _Condition("Numbers come as strings", 0, conditions.numbers_as_strings, True),
    _Condition("5% of numbers are −999, and not null", 2, conditions.sentinels, True),
    _Condition("A true reversal, after 50 labels", 2, conditions.reversal),
)


def costs(plan: Plan, name: str, subject: str) -> list[float | None]:
    """Under each condition, the mean over the seeds."""
    stream = streams.load(name, "plain", plan.folder)
    if subject == _PEER:
        code = cache.code_of(NaiveBayes, Split, featurize)
        means = cached_peers.scores(plan, _costs, "scikit-learn", stream, code, subject=subject)
    else:
        means = _costs(stream, subject)
    return [None if np.isnan(mean) else mean for mean in means.tolist()]


def _costs(stream: Stream, subject: str) -> Floats:
    make, splits = _SUBJECTS[subject](stream), [Split.of(stream, seed) for seed in _SEEDS]
    means = np.full(len(_CONDITIONS), np.nan)
    for index, own in enumerate(_CONDITIONS):
        if stream.is_table or not own.needs_numbers:
            means[index] = np.mean([own.cost(make, split) for split in splits])
    return means


def frauds(plan: Plan, subject: str) -> tuple[float, float]:
    stream = streams.load(streams.PAYMENTS, "plain", plan.folder)
    days = {"wait": 7 * _PAYMENTS_A_DAY, "scored": 14 * _PAYMENTS_A_DAY}
    return conditions.early_frauds(_SUBJECTS[subject](stream), stream, **days)


def report(lab: Lab) -> str:
    return "\n\n".join(filter(None, [_of_streams(lab), _of_payments(lab)]))


def _of_streams(lab: Lab) -> str:
    if not (names := streams.present(_NAMES, lab.plan.folder)):
        return ""
    results = lab.run("Real labels", costs, [(n, subject) for n in names for subject in _SUBJECTS])
    rows = []
    for index, condition in enumerate(_CONDITIONS):
        for subject in _SUBJECTS:
            own = [results[name, subject][index] for name in names]
            cells = ["" if cost is None else f"{round(cost, 1) + 0:.1f}" for cost in own]
            if subject == "`auto`":
                holds = yes_or_no(all((cost or 0) <= condition.most for cost in own))
                rows.append([condition.title, subject, *cells, f"{condition.most:g}: {holds}"])
            else:
                rows.append(["", subject, *cells, ""])
    return section(
        "Real labels",
        "The points that each condition costs, as the mean of three shuffles. Below 0 is a gain.",
        table(["Condition", "Learner", *names, "At most"], rows, labels=2),
    )


def _of_payments(lab: Lab) -> str:
    if not streams.present([streams.PAYMENTS], lab.plan.folder):
        return ""
    results = lab.run("Frauds", frauds, [(subject,) for subject in _SUBJECTS])
    rows = [[subject, f"{own:.1f}", f"{ratio:.2f}"] for (subject,), (own, ratio) in results.items()]
    return section(
        "Frauds that are reported early",
        "Clean payments expire after a week, and each fraud is reported at a random time in it.",
        table(["Learner", "Average precision", "Mean probability over the rate"], rows),
    )
