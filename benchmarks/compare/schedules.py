"""When a model is fitted, on which rows, and which rows it then answers."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from benchmarks.compare.streams import Stream
from learners.kernels.arrays import Floats, Integers


class Round(NamedTuple):
    taught: slice
    asked: slice


def on_all_earlier_rows(first: int, rows: int, wait: Callable[[int], int]) -> list[Round]:
    """`wait` gives the rows until the next fit, from the number of rows in this one."""
    fits = [first]
    while fits[-1] < rows:
        fits.append(min(fits[-1] + wait(fits[-1]), rows))
    return [Round(slice(0, start), slice(start, stop)) for start, stop in pairwise(fits)]


def play(
    stream: Stream, rounds: list[Round], fit_and_score: Callable[[Round, Integers], Any]
) -> Floats:
    """Scores by asked row and class. A class that has had no label gets the lowest.

    `fit_and_score` gets the labels to fit on, and gives a column for each class among them.
    """
    parts = []
    for own in rounds:
        labels = stream.labels[own.taught]
        seen = np.unique(labels)
        scores = np.full((len(stream.labels[own.asked]), stream.classes), -np.inf)
        scores[:, seen] = fit_and_score(own, labels) if len(seen) > 1 else 1.0
        parts.append(scores)
    return np.concatenate(parts)
