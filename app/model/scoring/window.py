"""The figures of the latest labels."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from app.model.scoring.metrics import Metrics, ratio
from app.schemas.classes import as_key
from app.schemas.replies import ClassStats, WindowStats
from app.schemas.spec import Spec


def window_stats(metrics: Metrics, spec: Spec, coverage: float | None) -> WindowStats:
    positive, merges = spec.positive_index(), spec.merges()
    keys = [as_key(value) for number, value in enumerate(spec.classes) if number not in merges]
    confusion = _merged(metrics.confusion, merges) if merges else metrics.confusion
    labels, hits = list(map(sum, confusion)), [row[label] for label, row in enumerate(confusion)]
    answers = map(sum, zip(*confusion, strict=True))
    classes = list(map(_class_stats, hits, labels, answers))
    # With no label of another class, no answer could have been a false alarm.
    is_mixed = max(labels) < sum(labels)
    if not is_mixed:
        classes = [replace(own, precision=None, f1=None) for own in classes]
    headline = _macro_average(classes) if positive is None else classes[positive]
    auc, average_precision = (
        metrics.ranking(positive) if is_mixed and positive is not None else (None, None)
    )
    return WindowStats(
        size=sum(labels),
        coverage=coverage,
        accuracy=ratio(sum(hits), sum(labels)),
        precision=headline.precision,
        recall=headline.recall,
        f1=headline.f1,
        log_loss=metrics.log_loss,
        auc=auc,
        average_precision=average_precision,
        classes=dict(zip(keys, classes, strict=True)),
        confusion={
            key: dict(zip(keys, row, strict=True)) for key, row in zip(keys, confusion, strict=True)
        },
    )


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
        classes={
            key: ClassStats(own.labels, None, None, None) for key, own in window.classes.items()
        },
    )


def answer_counts(window: WindowStats) -> list[int]:
    """By class."""
    return [sum(row[key] for row in window.confusion.values()) for key in window.classes]


def _merged(confusion: list[list[int]], merges: dict[int, int]) -> list[list[int]]:
    counts = np.array(confusion)
    for merged, into in merges.items():
        counts[into] += counts[merged]
        counts[:, into] += counts[:, merged]
    return list(np.delete(np.delete(counts, list(merges), 0), list(merges), 1).tolist())


def _class_stats(hits: int, labels: int, answers: int) -> ClassStats:
    return ClassStats(
        labels, ratio(hits, answers), ratio(hits, labels), ratio(2 * hits, labels + answers)
    )


def _macro_average(classes: list[ClassStats]) -> ClassStats:
    def mean(figure: str) -> float | None:
        known = [value for own in classes if (value := getattr(own, figure)) is not None]
        return fmean(known) if known else None

    return ClassStats(sum(own.labels for own in classes), *map(mean, ("precision", "recall", "f1")))
