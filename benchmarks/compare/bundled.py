"""Tables that ship inside scikit-learn and River."""

from collections.abc import Callable, Iterable
from typing import Any

from river import datasets
from sklearn.datasets import load_digits

from benchmarks.compare import streams
from benchmarks.compare.streams import Stream


def _digits() -> Iterable[tuple[dict[str, float], int]]:
    own = load_digits()
    rows = [dict(zip(own.feature_names, x, strict=True)) for x in own.data]
    return zip(rows, own.target, strict=True)


TABLES: dict[str, Callable[[], Any]] = {
    "digits": _digits,
    "image_segments": datasets.ImageSegments,
    "bananas": datasets.Bananas,
}


def load(name: str) -> Stream:
    rows, labels = zip(*TABLES[name](), strict=True)
    numbers = [{column: float(value) for column, value in row.items()} for row in rows]
    return streams.of_rows(numbers, labels).shuffled()
