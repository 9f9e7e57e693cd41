"""Online accuracy, overall and in a window, beside two baselines that learn nothing."""

from collections import deque

import numpy as np

from learners.arrays import State


def ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


class Metrics:
    """Counts answers against labels. Classes are numbered from 0."""

    def __init__(self, classes: int, window: int) -> None:
        self._classes = classes
        self._correct = 0
        self._repeats = 0
        self._label_counts = [0] * classes
        # A cell of the confusion matrix is numbered label·classes + answer.
        self._fill_window([], window)

    def record(self, label: int, answer: int) -> None:
        window = self._window
        self._correct += label == answer
        self._repeats += bool(window) and window[-1] // self._classes == label
        self._label_counts[label] += 1
        if len(window) == window.maxlen:
            self._cell_counts[window[0]] -= 1
        window.append(label * self._classes + answer)
        self._cell_counts[window[-1]] += 1

    def resize_window(self, window: int) -> None:
        self._fill_window(list(self._window), window)

    @property
    def labels(self) -> int:
        return sum(self._label_counts)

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

    @property
    def confusion(self) -> list[list[int]]:
        """The window's counts, by label and then by answer."""
        size = self._classes
        return [self._cell_counts[label * size : (label + 1) * size] for label in range(size)]

    @property
    def nbytes(self) -> int:
        return 8 * len(self._window)

    def state(self) -> State:
        return {
            "correct": self._correct,
            "repeats": self._repeats,
            "label_counts": list(self._label_counts),
            "window": np.array(self._window, np.min_scalar_type(self._classes**2)),
            "window_length": self._window.maxlen,
        }

    def restore(self, state: State) -> None:
        self._correct = state["correct"]
        self._repeats = state["repeats"]
        self._label_counts = list(state["label_counts"])
        self._fill_window(state["window"].tolist(), state["window_length"])

    def _fill_window(self, cells: list[int], length: int) -> None:
        self._window = deque(cells, maxlen=length)
        self._cell_counts = [self._window.count(cell) for cell in range(self._classes**2)]
