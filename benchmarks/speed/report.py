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
    return f"{np.median(own / other):.2f}"


def rounded(figures: Floats) -> str:
    """The median, to three digits."""
    median = float(f"{np.median(figures):.3g}")
    return f"{median:,.0f}" if median >= 100 else f"{median:g}"


def table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    for row in (header, ["---"] + ["--:"] * (len(header) - 1), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
