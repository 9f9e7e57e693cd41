"""A stream in the forms that the linear online peers take."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from river import preprocessing

from app.features.flattening import featurize
from benchmarks.compare import cache
from benchmarks.compare.streams import Stream
from learners.sparse.rows import PackedRow

Form = Literal["raw", "prepared", "IDF"]

# Several peers have a fixed step, and learn far too slowly from rows of length 1.
ROW_LENGTH = 10.0


class Inputs:
    """One stream, split into words by our own featurizer.

    When prepared, values are log-damped, and a table's numbers are then standardised online.
    With IDF, the damped values are weighed by the rows so far, and all rows get one length.
    """

    def __init__(self, stream: Stream, rows: list[PackedRow], form: Form) -> None:
        self.stream, self._rows, self.form = stream, rows, form

    def __str__(self) -> str:
        return self.form

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Of the flattened rows, so that a new tokenizer costs only the streams that it changes."""
        stream = self.stream
        rows = cache.digest(part for row in self._rows for part in (row.names, row.values))
        labels = cache.digest([stream.labels.tobytes()])
        return rows, labels, stream.classes, stream.delay, stream.is_table, self.form

    @cached_property
    def dicts(self) -> list[dict[str, float]]:
        dicts = [row.to_dict() for row in self._rows]
        if self.form == "raw":
            return dicts
        dicts = [{name: _damped(value) for name, value in x.items()} for x in dicts]
        if self.form == "IDF":
            return _with_idf(dicts)
        if self.stream.is_table:
            self._standardise(dicts)
        return dicts

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Features are numbered for Vowpal Wabbit, so that no two share a weight."""
        names = dict.fromkeys(name for x in self.dicts for name in x)
        return {name: number for number, name in enumerate(names)}

    @cached_property
    def lines(self) -> list[str]:
        numbers = self.numbers
        return [" ".join(f"{numbers[k]}:{v:.7g}" for k, v in x.items()) for x in self.dicts]

    def _standardise(self, dicts: list[dict[str, float]]) -> None:
        scaler: Any = preprocessing.StandardScaler()
        for x, sent in zip(dicts, self.stream.instances, strict=True):
            numbers = {k: _damped(v) for k, v in sent["features"].items() if isinstance(v, float)}
            scaler.learn_one(numbers)
            x.update(scaler.transform_one(numbers))


def inputs_of(stream: Stream) -> Iterator[Inputs]:
    rows = [featurize(x.get("features"), x.get("text")) for x in stream.instances]
    forms: list[Form] = ["raw", "prepared"] if stream.is_table else ["raw", "prepared", "IDF"]
    return (Inputs(stream, rows, form) for form in forms)


def _with_idf(dicts: list[dict[str, float]]) -> list[dict[str, float]]:
    rows_with, weighed = Counter[str](), []
    for rows, x in enumerate(dicts, 1):
        rows_with.update(x.keys())
        own = {k: v * (1 + math.log((1 + rows) / (1 + rows_with[k]))) for k, v in x.items()}
        scale = ROW_LENGTH / (math.hypot(*own.values()) or 1)
        weighed.append({name: scale * value for name, value in own.items()})
    return weighed


def _damped(value: float) -> float:
    return math.copysign(math.log1p(abs(value)), value)
