"""The figure by which specs are ranked. The labels choose it, before any spec is run."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from app.cli.evaluation.outcomes import Outcomes
from app.errors import quoted
from app.schemas.spec import Spec

# A class is rare below this part of an even share of the rows. With two classes, that is 20%.
_RARE_OF_TWO, _RARE_OF_MANY = 0.4, 0.25
_FEWEST_OF_A_CLASS = 10
_FEWEST_ROWS = 100


class Criterion(NamedTuple):
    key: str
    title: str
    meaning: str
    of: Callable[[Outcomes], float]
    one_row: float  # about how far one row can move the figure
    has_enough_rows: bool  # to measure the noise
    specs: int  # that are compared by it


def choose(label_counts: Counter[int], specs: Sequence[Spec]) -> Criterion:
    """`label_counts` are of the rows to rank on, by the first spec's classes."""
    rows, classes = label_counts.total(), len(label_counts)
    # Among many classes, one with a handful of rows is more likely a stray than the point.
    counted = [own for own in label_counts.items() if classes == 2 or own[1] >= _FEWEST_OF_A_CLASS]
    rarest, fewest = min(counted, key=lambda own: own[1], default=(0, rows))
    is_enough = rows >= _FEWEST_ROWS and fewest >= _FEWEST_OF_A_CLASS
    criterion = partial(Criterion, has_enough_rows=is_enough, specs=len(specs))
    if fewest >= (_RARE_OF_TWO if classes == 2 else _RARE_OF_MANY) * rows / classes:
        return criterion("accuracy", "accuracy", "The share of right answers.", accuracy, 1 / rows)

    name = f"the class {quoted(specs[0].classes[rarest])}"
    why = f"Accuracy would hide that class, which is only {100 * fewest / rows:.2g}% of the rows."
    # These settings move the answers and not the order, which is all that average precision sees.
    cutoffs = {(own.probability_threshold, *own.class_weights.items()) for own in specs}
    if classes == 2 and len(cutoffs) == 1:
        meaning = f"How well {name} is put ahead of the other, whatever the threshold. {why}"
        return criterion(
            "average_precision", "average precision", meaning, average_precision, 1 / fewest
        )
    meaning = f"The mean of the classes' F1, in which {name} counts as much as any other. {why}"
    return criterion("macro_f1", "macro F1", meaning, macro_f1, 1 / (classes * fewest))


def accuracy(outcomes: Outcomes) -> float:
    return float(np.mean(outcomes.labels == outcomes.answers))


def average_precision(outcomes: Outcomes) -> float:
    """Of the rarest class, and NaN without a row of it. Rows with equal chances share a rank."""
    ranks = np.unique(-outcomes.chances, return_inverse=True)[1]
    rows, hits = np.bincount(ranks), np.bincount(ranks, outcomes.labels == outcomes.rarest)
    return float(hits @ (hits.cumsum() / rows.cumsum()) / hits.sum()) if hits.any() else math.nan


def macro_f1(outcomes: Outcomes) -> float:
    """Over the classes that have a label."""
    labels, answers = outcomes.labels, outcomes.answers
    actual, hits = np.bincount(labels), np.bincount(labels, labels == answers)
    answered = np.bincount(answers, minlength=len(actual))[: len(actual)]
    return float(np.mean(2 * hits[actual > 0] / (actual + answered)[actual > 0]))
