"""`auto` on tables, against LightGBM and River's forest."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import data
from benchmarks.compare import boosting, bundled, cached_peers, forest, ours, schedules, streams
from benchmarks.compare.leads import AUTO, table_of_leads
from benchmarks.compare.streams import Stream
from benchmarks.reproduce.lab import Lab, Plan, section
from learners.kernels.arrays import Floats, Integers

ROWS, UNSCORED = 10_000, 100
NAMES = (*streams.TABLES, "elec2", *bundled.TABLES)
_CALENDAR = ("date", "day")  # the usual copy of elec2 has only the other six columns


class Figures(NamedTuple):
    """In percent."""

    accuracy: float
    precision: float | None  # of two classes, the rarer one's average precision


def load(name: str, folder: Path = data.FOLDER) -> Stream:
    if name in bundled.TABLES:
        return bundled.load(name)
    stream = streams.load(name, "plain", folder)
    stream = stream.at(np.arange(len(stream.truth))[:ROWS])
    if name == "elec2":
        for x in stream.instances:
            x["features"] = {k: v for k, v in x["features"].items() if k not in _CALENDAR}
    return stream


def auto(name: str, folder: Path = data.FOLDER, **fields: Any) -> Figures:
    """`fields` are those of a spec."""
    stream = load(name, folder)
    run = ours.run(stream, **fields)
    return _figures(stream, run.answers[UNSCORED:], run.probabilities[UNSCORED:])


def peers(plan: Plan, name: str) -> dict[str, Figures]:
    stream = load(name, plan.folder)
    rounds = schedules.on_all_earlier_rows(UNSCORED, len(stream.truth), _wait)
    options = {"n_estimators": 40, **boosting.PENALTY} if stream.classes > 2 else {}
    chances = {
        "LightGBM": cached_peers.scores(
            plan, boosting.scores, "lightgbm", stream, rounds=rounds, **options
        ),
        "River ARF": cached_peers.scores(plan, forest.scores, "river", stream)[UNSCORED:],
    }
    return {peer: _figures(stream, own.argmax(axis=1), own) for peer, own in chances.items()}


def contest(plan: Plan, name: str) -> dict[str, Figures]:
    return {AUTO: auto(name, plan.folder)} | peers(plan, name)


def _wait(rows: int) -> int:
    return min(max(rows // 5, 100), 1000)


def _figures(stream: Stream, answers: Integers, chances: Floats) -> Figures:
    truth, precision = stream.truth[UNSCORED:], None
    if stream.classes == 2:
        rarer = np.bincount(truth).argmin()
        precision = 100 * float(average_precision_score(truth == rarer, chances[:, rarer]))
    return Figures(100 * float(np.mean(answers == truth)), precision)


def report(lab: Lab) -> str:
    names = [n for n in NAMES if n in bundled.TABLES or streams.present([n], lab.plan.folder)]
    results = lab.run("Tables", contest, [(name,) for name in names])
    accuracies, precisions = {}, {}
    for (name,), own in results.items():
        accuracies[name] = {who: figures.accuracy for who, figures in own.items()}
        if own[AUTO].precision is not None:
            precisions[name] = {who: figures.precision or 0 for who, figures in own.items()}
    return section(
        "Tables",
        f"The first {ROWS:,} rows, scored in percent from row {UNSCORED + 1}. LightGBM is fitted "
        "again on all earlier rows whenever they have grown by a fifth, but by 100 to 1,000 rows. "
        "The lead is over the better peer. † marks the data that set `auto`'s constants.",
        table_of_leads("Accuracy", accuracies),
        table_of_leads("Average precision of the rarer class", precisions),
    )
