"""20 Newsgroups, shuffled, groups 1 to 10 against the rest, in each form that is timed."""

import functools
import gzip
import json
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.data import Examples

SALC = {"learner": {"kind": "salc", "rho": 100}}


@functools.cache
def matrix() -> Examples:
    xs, groups = data.read("20ng")
    examples = Examples(xs, np.where(groups <= 10, 1.0, -1.0)).shuffled(np.random.default_rng(0))
    xs = examples.xs
    xs.indices, xs.indptr = xs.indices.astype(np.int32), xs.indptr.astype(np.int32)
    return examples


@functools.cache
def counts() -> list[dict[str, Any]]:
    return [
        {"features": {k: int(v) for k, v in item["features"].items()}, "label": int(item["label"])}
        for item in matrix().items()
    ]


@functools.cache
def texts() -> list[dict[str, Any]]:
    with gzip.open(data.FOLDER / "paper" / "20ng.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    first_ten = sorted({row["label"] for row in rows})[:10]
    shuffled = (rows[index] for index in np.random.default_rng(0).permutation(len(rows)))
    return [{"text": r["text"], "label": 1 if r["label"] in first_ten else -1} for r in shuffled]


def in_batches(model: str, items: list[dict[str, Any]], size: int) -> list[dict[str, Any]]:
    starts = range(0, len(items) - size + 1, size)
    return [{"model": model, "items": items[start : start + size]} for start in starts]
