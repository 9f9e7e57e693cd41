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


def report(title: str, found: Mapping[str, Floats]) -> None:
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


def questions(folder: Path, url: str, model: str) -> Load:
    bodies = ({"model": model, "features": i["features"], "remember": False} for i in rows.counts())
    return Load(folder, f"{url}/predict", bodies, connections=1)


def one_connection(folder: Path) -> None:
    with BareServer(folder) as bare, service(folder, MODELS) as (url, client):
        runs = {"bare": questions(folder, bare.url, "m")}
        for model in MODELS:
            client.feedback_batch(model, rows.counts()[:5000])
            runs[f"`{model}`"] = questions(folder, url, model)
        report("`/predict`", interleaved(runs, REPEATS))


def fill(client: Client, model: str, size: int, spec: dict[str, Any] = TRUNCATING) -> None:
    chance = random.Random(0)
    client.create_model(model, spec)
    for start in range(0, size, 1000):
        names = range(start, start + 1000)
        features = {f"known{n}": chance.uniform(-5, 5) + 10 * (-1) ** n for n in names}
        client.feedback(model, features=features, label=1)


def against_size(folder: Path) -> None:
    """Labels are random, so SALC steps on most rows, and truncates their new features.

    `auto` is kept at its size by `max_weights`.
    """

    def labels(model: str, size: int) -> Iterator[dict[str, Any]]:
        chance = random.Random(0)
        for _ in range(20_000):
            features = {f"known{n}": 0.1 for n in chance.sample(range(size), KNOWN)}
            features |= dict.fromkeys(itertools.islice(new_names, NEW), 0.1)
            yield {"model": model, "features": features, "label": chance.choice([-1, 1])}

    new_names = (f"new{number}" for number in itertools.count())
    with service(folder, {}) as (url, client):
        for kind in ("salc", "auto"):
            runs = {}
            for size in SIZES:
                model = f"{kind}-{size}"
                fill(client, model, size, TRUNCATING if kind == "salc" else {"max_weights": size})
                load = Load(folder, f"{url}/feedback", labels(model, size), connections=1)
                runs[f"{size:,}"] = partial(load, 3)
            report(f"`/feedback` for `{kind}`, by weights", interleaved(runs, REPEATS))
            for size in SIZES:
                stats = client.stats(f"{kind}-{size}")
                print(f"{stats['nonzero_weights']:,} weights after {stats['labels']:,} labels\n")
                client.delete_model(f"{kind}-{size}")


def beside_batches(folder: Path) -> None:
    for store in ("Redis", "SQLite"):
        _beside_batches(folder / store, store)


def _beside_batches(folder: Path, store: str) -> None:
    """Predictions of another model, and of the model that takes the batches."""

    def beside(batches: Load, asking: Load) -> Figures:
        running = batches.start(4)
        figures = asking(4)
        figures_of(running)
        client.feedback_batch(models[batches], rows.counts()[:300])  # waits for the last batch
        return figures

    def batches(model: str, size: int, ids: dict[str, str]) -> Load:
        bodies = rows.in_batches(model, [item | ids for item in rows.counts()], size)
        load = Load(folder, f"{url}/feedback/batch", bodies, connections=1)
        models[load] = model
        return load

    specs = {"small": rows.SALC, "salc": rows.SALC, "boa": {"learner": {"kind": "boa"}}}
    models: dict[Load, str] = {}
    with service(folder, specs, on_redis=store == "Redis") as (url, client):
        client.feedback_batch("small", rows.counts()[:500])
        small, salc, boa = (questions(folder, url, model) for model in specs)
        with_ids, without = batches("salc", 10_000, NEW_ID), batches("salc", 10_000, {})
        runs: dict[str, Any] = {
            "No batches": partial(small, 4),
            "Another model, batches with ids": partial(beside, with_ids, small),
            "Another model, batches without ids": partial(beside, without, small),
            "The same model, batches with ids": partial(beside, with_ids, salc),
            "The same model, batches without ids": partial(beside, without, salc),
            "The same model, `boa`": partial(beside, batches("boa", 1000, NEW_ID), boa),
        }
        report(f"Predictions on {store}", interleaved(runs, 3))
