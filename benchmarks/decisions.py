"""`make decisions`: how well a review budget and a target precision are kept on real data.

The service's own model and markers run in this process, with no store between them.
"""

import random
from collections import deque
from collections.abc import Sequence
from copy import copy
from itertools import count, cycle
from statistics import fmean
from typing import Any, cast

import numpy as np

from app.features.flattening import featurize
from app.model.events import Example
from app.model.marking import Marker, RecentMarks
from app.model.model import Model
from app.model.records import Review, Served
from app.model.stats import stats_of
from app.schemas.replies import DecisionStats
from app.schemas.spec import Spec
from app.store.protocol import Cursor
from benchmarks.compare import payments, streams
from benchmarks.compare.streams import Stream
from benchmarks.speed.report import table

BUDGET, TARGET = 0.01, 0.97
_BLOCK = 50  # predictions that a worker makes in one turn
_LABEL_DAYS = 7
_WARM_UP = 2000  # tickets that are taught first


class Service:
    """Its workers take turns, and each shares its marks at the end of its turn."""

    def __init__(self, stream: Stream, workers: int, **settings: Any) -> None:
        spec = Spec.model_validate({"classes": list(range(stream.classes)), **settings})
        self.model, self._stream = Model(spec, Cursor("")), stream
        self._markers, self._shared = cycle([Marker(spec) for _ in range(workers)]), RecentMarks()
        self._rows = [
            featurize(x.get("features"), x.get("text"), spec.style) for x in stream.instances
        ]
        self._serials = count(1)

    def predict(self, rows: slice) -> list[Served]:
        marker, served = next(self._markers), self.model.predict(self._rows[rows])
        for own in served:
            own.serial = next(self._serials)
        marker.mark(self.model, served, may_sample=True)
        marker.note(served)
        self._shared.extend(marker.unshared)
        marker.unshared = RecentMarks(marker.settings)
        marker.start_from(copy(self._shared))
        return served

    def learn(self, labelled: Sequence[tuple[int, Served | None]]) -> None:
        done, labels = self.model.cursor.position, self._stream.labels
        self.model.apply_events(
            Example(position, self._rows[row], int(labels[row]), 1.0, served)
            for position, (row, served) in enumerate(labelled, done + 1)
        )
        self.model.cursor = Cursor("", done + len(labelled))

    def decisions(self) -> DecisionStats:
        stats = cast(DecisionStats, stats_of(self.model, "").decisions)
        self._shared.add_to(stats)
        return stats


def _review_of(served: Served) -> Review:
    return cast(Review, served.review)


def budget_kept(inputs: str, workers: int) -> list[object]:
    """Labels come a week late. Frauds are counted once the model has had a week of them."""
    stream, days = payments.load(inputs)
    service, waiting = Service(stream, workers, review_budget=BUDGET), deque[tuple[int, Served]]()
    flags, chances = [], []
    for start in range(0, len(days), _BLOCK):
        due = []
        while waiting and days[waiting[0][0]] < days[start] - _LABEL_DAYS:
            due.append(waiting.popleft())
        service.learn(due)
        served = service.predict(slice(start, start + _BLOCK))
        waiting.extend(enumerate(served, start))
        flags += [bool(_review_of(own).flagged) for own in served]
        chances += [own.probabilities[1] or 0 for own in served]

    is_flagged, is_fraud, day = np.array(flags), stream.truth == 1, days.astype(int)
    shares = (np.bincount(day, is_flagged) / np.bincount(day))[1:]
    caught, in_hindsight = int((is_flagged & is_fraud)[day >= 2 * _LABEL_DAYS].sum()), 0
    for own in range(2 * _LABEL_DAYS, day[-1] + 1):
        ranked = is_fraud[day == own][np.argsort(-np.array(chances)[day == own], kind="stable")]
        in_hindsight += int(ranked[: round(BUDGET * len(ranked))].sum())
    return [inputs, workers, f"{shares.min():.2%} to {shares.max():.2%}", caught, in_hindsight]


def target_kept(stream: Stream, seed: int, *, only_reviewed: bool) -> list[float]:
    """The share that is sure and its accuracy, and then the stats' figures for both."""
    random.seed(seed)
    stream = stream.at(np.random.default_rng(seed).permutation(len(stream.labels)))
    service, sure, right = Service(stream, 1, target_precision=TARGET), [], []
    service.learn([(row, None) for row in range(_WARM_UP)])
    for start in range(_WARM_UP, len(stream.labels), _BLOCK):
        served = list(enumerate(service.predict(slice(start, start + _BLOCK)), start))
        sure += [not _review_of(own).unsure for _, own in served]
        right += [own.answer == stream.truth[row] for row, own in served]
        service.learn([own for own in served if not only_reviewed or _review_of(own[1]).is_wanted])
    stats, accuracy = service.decisions(), np.array(right)[sure].mean()
    return [fmean(sure), accuracy, stats.sure_share or np.nan, stats.sure_accuracy or np.nan]


def main() -> None:
    print(f"A budget of {BUDGET:.0%}, on each day after the first")
    header = ["Columns", "Workers", "Flagged", "Frauds flagged", "In each day's top 1%"]
    runs = [("raw", 1), ("engineered", 1), ("engineered", 4)]
    table(header, [budget_kept(*run) for run in runs])

    print(f"A target of {TARGET:.0%} on Banking77, as the range of five shuffles")
    stream, found = streams.load("banking77.train", "plain"), []
    for name, only_reviewed in {"All": False, "Only those marked for review": True}.items():
        figures = np.array([target_kept(stream, n, only_reviewed=only_reviewed) for n in range(5)])
        found.append([name, *(f"{own.min():.1%} to {own.max():.1%}" for own in figures.T)])
    table(["Labels", "Sure", "Right among those", "`sure_share`", "`sure_accuracy`"], found)


if __name__ == "__main__":
    main()
