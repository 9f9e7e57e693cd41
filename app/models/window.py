"""The figures of the latest labels."""

from statistics import fmean

from app.models.answers import ClassStats, WindowStats
from learners.metrics import Metrics, ratio


def window_stats(metrics: Metrics, keys: list[str], positive: int | None) -> WindowStats:
    confusion = metrics.confusion
    size, hits = sum(map(sum, confusion)), [row[label] for label, row in enumerate(confusion)]
    answers = map(sum, zip(*confusion, strict=True))
    classes = list(map(_class_stats, hits, map(sum, confusion), answers))
    headline = _macro_average(classes) if positive is None else classes[positive]
    auc, average_precision = (None, None) if positive is None else metrics.ranking(positive)
    return WindowStats(
        size=size,
        accuracy=ratio(sum(hits), size),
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


def _class_stats(hits: int, labels: int, answers: int) -> ClassStats:
    return ClassStats(
        labels, ratio(hits, answers), ratio(hits, labels), ratio(2 * hits, labels + answers)
    )


def _macro_average(classes: list[ClassStats]) -> ClassStats:
    def mean(figure: str) -> float | None:
        known = [value for own in classes if (value := getattr(own, figure)) is not None]
        return fmean(known) if known else None

    return ClassStats(sum(own.labels for own in classes), *map(mean, ("precision", "recall", "f1")))
