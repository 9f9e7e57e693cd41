"""The figures of the latest labels."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from app.model.scoring.metrics import Cells, Metrics, ratio
from app.schemas.classes import as_key
from app.schemas.replies import Baselines, ClassStats, WindowStats
from app.schemas.spec import Spec

_MOST_FOR_A_FULL_MATRIX = 20  # classes
_UNSEEN = ClassStats(0, None, None, None)


class WindowReport:
    """Gives the figures under the names of a spec's classes, where a merged one has none."""

    def __init__(self, spec: Spec) -> None:
        merges, numbers = spec.merges(), range(len(spec.classes))
        shown = [number for number in numbers if number not in merges]
        self._keys = [as_key(spec.classes[number]) for number in shown]
        self._places = np.searchsorted(shown, [merges.get(number, number) for number in numbers])
        self._positive = spec.positive_index()

    def of(self, metrics: Metrics, coverage: float | None) -> WindowStats:
        cells, keys, positive = metrics.confusion(self._places), self._keys, self._positive
        hits, labels, answers = by_class = np.zeros((3, len(keys)), np.int64)
        is_hit = cells.labels == cells.answers
        hits[cells.labels[is_hit]] = cells.counts[is_hit]
        np.add.at(labels, cells.labels, cells.counts)
        np.add.at(answers, cells.answers, cells.counts)
        size, places = int(labels.sum()), np.flatnonzero(labels + answers).tolist()
        seen = list(map(_class_stats, *by_class[:, places].tolist()))
        # With no label of another class, no answer could have been a false alarm.
        is_mixed = labels.max() < size
        if not is_mixed:
            seen = [replace(own, precision=None, f1=None) for own in seen]
        classes = dict.fromkeys(keys, _UNSEEN)
        classes.update(zip(map(keys.__getitem__, places), seen, strict=True))
        headline = _macro_average(seen) if positive is None else classes[keys[positive]]
        auc, average_precision = (
            metrics.ranking(positive) if is_mixed and positive is not None else (None, None)
        )
        return WindowStats(
            size=size,
            coverage=coverage,
            accuracy=ratio(int(hits.sum()), size),
            precision=headline.precision,
            recall=headline.recall,
            f1=headline.f1,
            log_loss=metrics.log_loss,
            auc=auc,
            average_precision=average_precision,
            baselines=Baselines(*metrics.rolling()[1:]) if size else Baselines(None, None),
            classes=classes,
            confusion=self._confusion(cells),
        )

    def _confusion(self, cells: Cells) -> dict[str, dict[str, int]]:
        keys = self._keys
        is_full = len(keys) <= _MOST_FOR_A_FULL_MATRIX
        rows = {key: dict.fromkeys(keys, 0) for key in keys} if is_full else {}
        for label, answer, count in zip(*(column.tolist() for column in cells), strict=True):
            rows.setdefault(keys[label], {})[keys[answer]] = count
        return rows


def counts_only(window: WindowStats) -> WindowStats:
    """Without the figures, which would pass for the traffic's."""
    return replace(
        window,
        accuracy=None,
        precision=None,
        recall=None,
        f1=None,
        log_loss=None,
        auc=None,
        average_precision=None,
        baselines=Baselines(None, None),
        classes={
            key: ClassStats(own.labels, None, None, None) if own.labels else _UNSEEN
            for key, own in window.classes.items()
        },
    )


def right_by_chance(window: WindowStats) -> float:
    """How many would be right if the same answers were dealt out at random."""
    cells = (cell for row in window.confusion.values() for cell in row.items())
    return sum(window.classes[answer].labels * count for answer, count in cells) / window.size


def _class_stats(hits: int, labels: int, answers: int) -> ClassStats:
    return ClassStats(
        labels, ratio(hits, answers), ratio(hits, labels), ratio(2 * hits, labels + answers)
    )


def _macro_average(classes: list[ClassStats]) -> ClassStats:
    def mean(figure: str) -> float | None:
        known = [value for own in classes if (value := getattr(own, figure)) is not None]
        return fmean(known) if known else None

    return ClassStats(sum(own.labels for own in classes), *map(mean, ("precision", "recall", "f1")))
