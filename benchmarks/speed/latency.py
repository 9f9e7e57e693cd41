"""Latency on one connection: against the bare route, by a model's size, and beside batches."""

import itertools
import random
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.speed import rows
from benchmarks.speed.bare import BareServer
from benchmarks.speed.load import NEW_ID, Figures, Load, figures_of, service
from benchmarks.speed.report import interleaved, ratio, rounded, table
from benchmarks.speed.throughput import MODELS, REPEATS
from driftline import Client
from learners.kernels.arrays import Floats

SIZES = (1_000, 1_000_000)
KNOWN, NEW = 60, 30  # features in a row

# ε is 0.6 of a step. The new features of a row, each a tenth of a step, fit within it together.
TRUNCATING = {"learner": {"kind": "salc", "eta": 0.01, "lambda": 0.0001, "rho": 60}}


def _report(title: str, found: Mapping[str, Floats]) -> None:
    """Against the first."""
    _, base_p50, base_p99 = next(iter(found.values())).T
    table(
        [title, "p50, ms", "p99, ms", "Ratio of p50", "Ratio of p99"],
        (
            [name, rounded(p50), rounded(p99), ratio(p50, base_p50), ratio(p99, base_p99)]
            for name, figures in found.items()
            for _, p50, p99 in [figures.T]
        ),
    )


def _questions(folder: Path, url: str, model: str) -> Load:
    bodies = ({"model": model, "features": i["features"], "remember": False} for i in rows.counts())
    return Load(folder, f"{url}/predict", bodies, connections=1)


def one_connection(folder: Path) -> None:
    with BareServer(folder) as bare, service(folder, MODELS) as (url, client):
        runs = {"bare": _questions(folder, bare.url, "m")}
        for model in MODELS:
            client.feedback_batch(model, rows.counts()[:5000])
            runs[f"`{model}`"] = _questions(folder, url, model)
        _report("`/predict`", interleaved(runs, REPEATS))


def fill(client: Client, model: str, size: int) -> None:
    chance = random.Random(0)
    client.create_model(model, TRUNCATING)
    for start in range(0, size, 1000):
        names = range(start, start + 1000)
        features = {f"known{n}": chance.uniform(-5, 5) + 10 * (-1) ** n for n in names}
        client.feedback(model, features=features, label=1)


def against_size(folder: Path) -> None:
    """Labels are random, so SALC steps on most rows, and truncates their new features."""

    def labels(size: int) -> Iterator[dict[str, Any]]:
        chance = random.Random(0)
        for _ in range(20_000):
            features = {f"known{n}": 0.1 for n in chance.sample(range(size), KNOWN)}
            features |= dict.fromkeys(itertools.islice(new_names, NEW), 0.1)
            yield {"model": str(size), "features": features, "label": chance.choice([-1, 1])}

    new_names = (f"new{number}" for number in itertools.count())
    with service(folder, {}) as (url, client):
        for size in SIZES:
            fill(client, str(size), size)
        runs = {f"{n:,}": partial(Load(folder, f"{url}/feedback", labels(n), 1), 5) for n in SIZES}
        found = interleaved(runs, REPEATS)
        _report("`/feedback`, by weights", found)
        for size in SIZES:
            stats = client.stats(str(size))
            print(f"{stats['nonzero_weights']:,} weights after {stats['labels']:,} labels")


def beside_batches(folder: Path) -> None:
    def beside(batches: Load) -> Figures:
        running = batches.start(5)
        figures = small(5)
        figures_of(running)
        return figures

    with service(folder, {"small": rows.SALC, **MODELS}) as (url, client):
        client.feedback_batch("small", rows.counts()[:500])
        small = _questions(folder, url, "small")
        runs: dict[str, Any] = {"Nothing": small}
        cases = [
            ("salc", rows.counts(), 1000),
            ("auto", rows.texts(), 1000),
            ("salc", rows.counts(), 10_000),
        ]
        for model, items, size in cases:
            bodies = rows.in_batches(model, [item | NEW_ID for item in items], size)
            batches = Load(folder, f"{url}/feedback/batch", bodies, connections=1)
            runs[f"Batches of {size:,} for `{model}`"] = partial(beside, batches)
        _report("Beside a small model", interleaved(runs, 3))
