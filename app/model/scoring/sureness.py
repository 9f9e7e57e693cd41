"""The confidence from which a model's answers reach a target precision, going by recent labels."""

import numpy as np

from app.model.scoring import selection
from app.model.scoring.recent import CERTAIN, Columns, Mark, RecentLabels
from learners.kernels.arrays import Flags, Integers, State

_LABELS = 3000
_STEP = 20  # labels, after which the threshold is worked out again
_LEAST_FOR_A_SHARE = 20


class Sureness:
    """It keeps its labels with no target too, so that a new target holds at once."""

    def __init__(self) -> None:
        self._recent = RecentLabels(_LABELS + _STEP)
        self._labels = 0
        self._known: tuple[tuple[int, float], int | None] | None = None

    def record(self, *columns: list[int]) -> None:
        """Takes the fields of `Columns`."""
        self._recent.extend(*columns)
        self._labels += len(columns[0])

    def threshold(self, target: float) -> int | None:
        """The least confidence that is sure, in CERTAIN. None while no answer is.

        It rests on whole steps of labels, so that all workers agree whenever they work it out.
        """
        steps, spare = divmod(self._labels, _STEP)
        if not (self._known and self._known[0] == (steps, target)):
            labels = self._recent.latest(_LABELS + spare)
            self._known = (steps, target), _threshold(labels.at(slice(-spare or None)), target)
        return self._known[1]

    def sure_accuracy(self) -> float | None:
        """Of the answers that were served as sure."""
        labels = self._recent.latest(_LABELS)
        is_unsure = np.isin(labels.marks, (Mark.UNSURE, Mark.FLAGGED_AND_UNSURE))
        is_sure = (labels.sample_shares > 0) & ~is_unsure
        weights = is_sure * _weights(labels)
        if np.count_nonzero(weights[labels.marks != Mark.FLAGGED]) < _LEAST_FOR_A_SHARE:
            return None  # the flagged cannot speak for the others
        return _share(labels.labels == labels.answers, weights)

    def flagged_precision(self, positive: int) -> float | None:
        """The share of the flagged instances that were of the positive class."""
        labels = self._recent.latest(_LABELS)
        return _share(labels.labels == positive, (labels.marks >= Mark.FLAGGED) * 1)

    @property
    def nbytes(self) -> int:
        return self._recent.nbytes

    def state(self) -> State:
        return {"labels": self._labels, "recent": self._recent.state()}

    def restore(self, state: State, classes: int) -> None:
        self._labels, self._known = int(state["labels"]), None
        self._recent.restore(state["recent"], classes)


def _threshold(labels: Columns, target: float) -> int | None:
    """The lowest that reaches the target, even if the next answer should be wrong."""
    weights = _weights(labels)
    total, right = (
        np.bincount(CERTAIN - labels.confidences, own).cumsum()
        for own in (weights, weights * (labels.labels == labels.answers))
    )
    has_labels = np.diff(total, prepend=0) > 0
    reaching = np.flatnonzero(has_labels & (right >= target * (total + 1)))
    return CERTAIN - int(reaching[-1]) if len(reaching) else None


def _weights(labels: Columns) -> Integers:
    """For how many predictions each label stands.

    Where mostly the marked ones get labels, the random sample stands for all that passed. Any
    other label of one that passed may be a complaint.
    """
    weights = np.ones(labels.size, np.int64)
    if selection.picked_by_marks(labels):
        is_sample = labels.marks == Mark.SAMPLE
        weights[is_sample] = np.rint(CERTAIN / np.maximum(labels.sample_shares[is_sample], 1))
        weights[labels.marks == Mark.PASSED] = 0
    return weights


def _share(counts: Flags, weights: Integers) -> float | None:
    if np.count_nonzero(weights) < _LEAST_FOR_A_SHARE:
        return None
    return float((counts * weights).sum() / weights.sum())
