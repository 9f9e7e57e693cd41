"""Online figures, overall and in a window, beside two baselines that learn nothing."""

import math
from collections import deque
from collections.abc import Iterable
from operator import eq
from typing import NamedTuple

import numpy as np

from app.model.chances import Chances
from learners.kernels.arrays import Integers, State

_LEAST_CHANCE = 1e-15


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class Cells(NamedTuple):
    """Those of a confusion matrix that are not 0, by label and then by answer."""

    labels: Integers
    answers: Integers
    counts: Integers


class Metrics:
    """Counts answers against labels. Classes are numbered from 0."""

    def __init__(self, classes: int, window: int) -> None:
        self._classes = classes
        self.labels = 0
        self._correct = 0
        self._repeats = 0
        self._label_counts = [0] * classes
        # A cell of the confusion matrix is numbered label·classes + answer.
        self._fill_window([], [], window)

    def record(self, labels: list[int], answers: list[int], log_odds: list[float]) -> None:
        """Count some labels in order, each with its answer and its `log_odds_of`."""
        window, classes, in_window = self._window, self._classes, self._window_counts
        previous = window[-1] // classes if window else None
        repeats, hits = sum(map(eq, labels, [previous, *labels])), sum(map(eq, labels, answers))
        self.labels += len(labels)
        self._correct += hits
        self._repeats += repeats
        self._log_odds.extend(log_odds)
        for label, answer in zip(labels, answers, strict=True):
            window.append(label * classes + answer)
            in_window[label] += 1
            self._label_counts[label] += 1
        for _ in range(len(window) - self._window_length):
            cell = window.popleft()
            in_window[label := cell // classes] -= 1
            hits -= label == cell % classes
            repeats -= label == window[0] // classes
        self._window_hits += hits
        self._window_repeats += repeats

    def resize(self, classes: int, window: int) -> None:
        """Classes can only be added."""
        labels, answers = np.divmod(np.array(self._window, np.int64), self._classes)
        self._label_counts += [0] * (classes - self._classes)
        self._classes = classes
        self._fill_window((labels * classes + answers).tolist(), self._log_odds, window)

    def rolling(self) -> tuple[float, float, float | None]:
        """The accuracy and both baselines over the window, which must not be empty."""
        size, hits, majority = len(self._window), self._window_hits, max(self._window_counts)
        return hits / size, majority / size, ratio(self._window_repeats, size - 1)

    @property
    def accuracy(self) -> float | None:
        return ratio(self._correct, self.labels)

    @property
    def majority_accuracy(self) -> float | None:
        """Of always answering the class that has been commonest."""
        return ratio(max(self._label_counts), self.labels)

    @property
    def last_label_accuracy(self) -> float | None:
        """Of repeating the previous label, from the second on."""
        return ratio(self._repeats, max(self.labels - 1, 0))

    def confusion(self, counted_as: Integers) -> Cells:
        """The window's counts, with each class under the number that it is `counted_as`."""
        labels, answers = np.divmod(np.array(self._window, np.int64), self._classes)
        cells = counted_as[labels] * self._classes + counted_as[answers]
        cells, counts = np.unique(cells, return_counts=True)
        return Cells(cells // self._classes, cells % self._classes, counts)

    @property
    def log_loss(self) -> float | None:
        log_odds = np.array(self._log_odds)
        log_odds = log_odds[~np.isnan(log_odds)]
        return float(np.logaddexp(0, -log_odds).mean()) if len(log_odds) else None

    def ranking(self, positive: int) -> tuple[float | None, float | None]:
        """The window's AUC and average precision, of two classes."""
        log_odds, is_positive = np.array(self._log_odds), np.array(self._window) // 2 == positive
        known = ~np.isnan(log_odds)
        ranks = np.unique(np.where(is_positive, -log_odds, log_odds)[known], return_inverse=True)[1]
        # By rank, from the likeliest positive down. Ties share one.
        rows, hits = np.bincount(ranks), np.bincount(ranks, is_positive[known])
        misses, found = rows - hits, hits.cumsum()
        auc = ratio(float(misses @ (found - hits / 2)), float(hits.sum() * misses.sum()))
        return auc, ratio(float(hits @ (found / rows.cumsum())), float(hits.sum()))

    @property
    def nbytes(self) -> int:
        return 40 * len(self._window) + 8 * len(self._window_counts)

    def state(self) -> State:
        return {
            "correct": self._correct,
            "repeats": self._repeats,
            "label_counts": list(self._label_counts),
            "window": np.array(self._window, np.min_scalar_type(self._classes**2)),
            "log_odds": np.array(self._log_odds),
            "window_length": self._window_length,
        }

    def restore(self, state: State) -> None:
        self._correct = state["correct"]
        self._repeats = state["repeats"]
        self._label_counts = np.reshape(state["label_counts"], self._classes).tolist()
        self.labels = sum(self._label_counts)
        window, log_odds = state["window"].tolist(), state["log_odds"].tolist()
        self._fill_window(window, log_odds, state["window_length"])

    def _fill_window(self, cells: list[int], log_odds: Iterable[float], length: int) -> None:
        self._window, self._window_length = deque(cells[-length:]), length
        self._log_odds = deque(log_odds, maxlen=length)  # of the label, as it was served
        labels, answers = np.divmod(np.array(self._window, np.int64), self._classes)
        if labels.max(initial=0) >= self._classes:
            raise ValueError("a label in the window must be one of the classes")
        self._window_hits = int(np.count_nonzero(labels == answers))
        self._window_repeats = int(np.count_nonzero(np.diff(labels) == 0))
        self._window_counts: list[int] = np.bincount(labels, minlength=self._classes).tolist()


def log_odds_of(label: int, probabilities: Chances) -> float:
    """NaN if its class was not on offer: retired, or added later."""
    if label >= (classes := len(probabilities)) or (own := probabilities[label]) is None:
        return math.nan
    # Of two classes, each must have exactly the other's negative, or rounding would break ties.
    rest = (probabilities[1 - label] or 0.0) if classes == 2 else 1 - own
    return math.log(max(own, _LEAST_CHANCE)) - math.log(max(rest, _LEAST_CHANCE))
