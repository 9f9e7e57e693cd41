"""Interleaved runs, and tables of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np

from learners.kernels.arrays import Floats

Key = TypeVar("Key")


def interleaved(runs: Mapping[Key, Callable[[], object]], repeats: int) -> dict[Key, Floats]:
    """Each run's figures by repeat. A slow spell of the machine then falls on all alike."""
    results = [[run() for run in runs.values()] for _ in range(repeats)]
    return {key: np.array(own) for key, own in zip(runs, zip(*results, strict=True), strict=True)}


def ratio(own: Floats, other: Floats) -> str:
    """Of the medians as they are shown, so that a reader can check it."""
    return f"{_median(own) / _median(other):.2f}"


def rounded(figures: Floats) -> str:
    median = _median(figures)
    return f"{median:,.0f}" if median >= 100 else f"{median:g}"


def _median(figures: Floats) -> float:
    """To three digits."""
    return float(f"{np.median(figures):.3g}")


def table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    for row in (header, ["---"] + ["--:"] * (len(header) - 1), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
