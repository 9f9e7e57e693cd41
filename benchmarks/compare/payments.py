"""`auto` on card payments whose labels come a week late, against LightGBM."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks import data
from benchmarks.compare import boosting, cached_peers, ours, streams
from benchmarks.compare.leads import AUTO, marked
from benchmarks.compare.schedules import Round
from benchmarks.compare.streams import Stream
from benchmarks.reproduce.lab import Lab, Plan, section, table
from learners.kernels.arrays import Floats

INPUTS = ("raw", "engineered")
LATE_DAYS, SCORED_DAYS = 7, 14
_FITTED_ON_DAYS, _FITTED_EVERY_DAYS = 14, 2
_CHECKED_SHARE = 0.01
_BLOCK = 250  # rows that `auto` answers between two deliveries of labels
_RAW = ["time", "card", "terminal", "amount"]


class Figures(NamedTuple):
    precision: float  # average precision, in percent
    caught: int  # frauds among each day's most suspect payments
    frauds: int


class Payments(NamedTuple):
    stream: Stream
    days: Floats  # since the first midnight

    @property
    def scored_days(self) -> range:
        end = int(self.days[-1]) + 1
        return range(end - SCORED_DAYS, end)

    def between(self, start: float, stop: float) -> slice:
        return slice(*np.searchsorted(self.days, [start, stop]).tolist())


def load(inputs: str, folder: Path = data.FOLDER) -> Payments:
    rows = pd.read_csv(folder / streams.OTHER_FILES[streams.PAYMENTS])
    engineered = [column for column in rows if column not in ("id", *_RAW, "label")]
    columns = {"raw": _RAW, "engineered": ["amount", *engineered]}[inputs]
    times = pd.to_datetime(rows["time"])
    days = (times - times[0].normalize()) / pd.Timedelta(days=1)
    return Payments(streams.of_rows(rows[columns].to_dict("records"), rows["label"]), days.values)


def auto(inputs: str, folder: Path = data.FOLDER, **fields: Any) -> Figures:
    """`inputs` is one of `INPUTS`, and `fields` are those of a spec."""
    return _auto(load(inputs, folder), **fields)


def lightgbm(plan: Plan, payments: Payments) -> Figures:
    rounds = [
        Round(
            payments.between(day - LATE_DAYS - _FITTED_ON_DAYS, day - LATE_DAYS),
            payments.between(day, day + _FITTED_EVERY_DAYS),
        )
        for day in payments.scored_days[::_FITTED_EVERY_DAYS]
    ]
    chances = cached_peers.scores(
        plan, boosting.scores, "lightgbm", payments.stream, rounds=rounds, **boosting.PENALTY
    )
    return _figures(payments, chances[:, 1])


def contest(plan: Plan, inputs: str) -> dict[str, Figures]:
    payments = load(inputs, plan.folder)
    return {AUTO: _auto(payments), "LightGBM": lightgbm(plan, payments)}


def _auto(payments: Payments, **fields: Any) -> Figures:
    scored = payments.between(payments.scored_days.start, payments.scored_days.stop)
    rounds = [
        Round(payments.between(0, payments.days[row] - LATE_DAYS), slice(row, row + _BLOCK))
        for row in range(scored.start, scored.stop, _BLOCK)
    ]
    run = ours.run_rounds(payments.stream, rounds, are_late=True, **fields)
    return _figures(payments, run.probabilities[:, 1])


def _figures(payments: Payments, chances: Floats) -> Figures:
    truth, days = payments.stream.truth[-len(chances) :], payments.days[-len(chances) :].astype(int)
    caught = 0
    for day in payments.scored_days:
        ranked = truth[days == day][np.argsort(-chances[days == day], kind="stable")]
        caught += int(ranked[: round(_CHECKED_SHARE * len(ranked))].sum())
    return Figures(100 * float(average_precision_score(truth, chances)), caught, int(truth.sum()))


def report(lab: Lab) -> str:
    if not streams.present([streams.PAYMENTS], lab.plan.folder):
        return ""
    results = lab.run("Payments", contest, [(inputs,) for inputs in INPUTS])
    rows = [
        [inputs, who, f"{own.precision:.1f}", f"{own.caught:,} of {own.frauds:,}"]
        for (inputs,), figures in results.items()
        for who, own in figures.items()
    ]
    header = "Model", "Average precision", f"Frauds in each day's top {_CHECKED_SHARE:.0%}"
    return section(
        "Card payments",
        f"Labels come {LATE_DAYS} days late, in the payments' order, and the last {SCORED_DAYS} "
        f"days are scored. LightGBM is fitted every {_FITTED_EVERY_DAYS} days on the latest "
        f"{_FITTED_ON_DAYS} labelled days. The raw columns are the time, card, terminal and "
        "amount, and LightGBM gets the time as its hour and weekday. The engineered ones are the "
        "amount and the data set's own features. † marks the data that set `auto`'s constants.",
        table([f"Columns of the {marked('payments')}", *header], rows, labels=2),
    )
