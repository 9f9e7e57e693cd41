"""Estimates of a model's work, which decide whether it goes to a thread."""

from app.model.model import Model
from learners import Auto

# What a call of a kernel costs, in the bytes of rows that would cost as much.
_CALL_BYTES = 2000


def work_on(model: Model, nbytes: int) -> int:
    """The work of scoring or learning so many bytes of rows, as an amount of data."""
    return max(model.vectors, _passes(model)) * (_CALL_BYTES + nbytes)


def _passes(model: Model) -> int:
    """`auto` derives features and blends members, and each class has a score."""
    return 1 if model.spec.algorithm is not Auto else 3 + len(model.spec.classes) // 50


def work_of_stats(model: Model) -> int:
    """The work of taking its stats, as an amount of data."""
    labels, classes = min(model.spec.window, model.scoreboard.scored), len(model.spec.classes)
    cells = min(labels, classes**2)  # of the confusion matrix, that may not be 0
    return 24 * labels + 80 * (cells + classes)
