"""What the archive costs: keeping examples, and rebuilding a model beside another."""

import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import corrections
from benchmarks.speed import latency, rows
from benchmarks.speed.load import NEW_ID, Load, service
from benchmarks.speed.report import interleaved, table
from benchmarks.speed.throughput import BATCH, MODELS, batch_cases

REPEATS = 7
MAX_EXAMPLES = 10_000  # so that the archive is soon full, and each label also evicts an example
REBUILT_TEXTS = 100_000

STORES = ("Redis", "SQLite")


def keeping(folder: Path) -> None:
    columns = [_speeds_with_archive(folder / store, store) for store in STORES]
    table(
        ["Speed with the archive, to without", *STORES],
        ([load, *(f"{column[load]:.2f}" for column in columns)] for load in columns[0]),
    )


def _speeds_with_archive(folder: Path, store: str) -> dict[str, float]:
    """The median of the ratios, each of two runs in a row."""
    specs = {
        f"{model}-{most}": spec | {"max_examples": most}
        for model, spec in MODELS.items()
        for most in (MAX_EXAMPLES, 0)
    }
    ratios = {}
    with service(folder, specs, on_redis=store == "Redis") as (url, _):

        def compare(
            title: str, route: str, model: str, bodies: list[Any], connections: int
        ) -> None:
            runs = {}
            for most in (MAX_EXAMPLES, 0):
                own = [body | {"model": f"{model}-{most}"} for body in bodies]
                runs[most] = partial(Load(folder, url + route, own, connections), 2)
                runs[most]()
            found = interleaved(runs, REPEATS)
            ratios[title] = float(np.median(found[MAX_EXAMPLES][:, 0] / found[0][:, 0]))

        for model, (kind, items, *_) in batch_cases().items():
            batches = rows.in_batches(model, [item | NEW_ID for item in items], BATCH)
            compare(f"Batches of {kind} for `{model}`", "/feedback/batch", model, batches, 4)
        labels = [item | NEW_ID for item in rows.texts()]
        compare("Single labels for `auto`", "/feedback", "auto", labels, 32)
        questions = [{"text": item["text"]} | NEW_ID for item in rows.texts()]
        compare("Single predictions for `auto`", "/predict", "auto", questions, 32)
    return ratios


def beside_rebuild(folder: Path) -> None:
    for store in STORES:
        _beside_rebuild(folder / store, store)


def _beside_rebuild(folder: Path, store: str) -> None:
    """The rebuilt model has Banking77's short texts, over and over, and its 77 classes."""
    tickets = corrections.read("train")
    tickets = [tickets[index] for index in np.random.default_rng(0).permutation(len(tickets))]
    specs = {"small": rows.SALC, "desk": {"classes": sorted({own["label"] for own in tickets})}}
    with service(folder, specs, on_redis=store == "Redis") as (url, client):
        client.feedback_batch("small", rows.counts()[:500])
        client.feedback_batch("desk", list(islice(cycle(tickets), REBUILT_TEXTS)))
        questions, beside = latency.questions(folder, url, "small"), []
        idle, started = [questions(4) for _ in range(3)], time.monotonic()
        client.rebuild("desk", wait=0.01)
        while client.rebuild_status("desk", wait=False)["state"] != "done":
            beside.append(questions(4))
        seconds = time.monotonic() - started
        found = {
            "Idle": np.array(idle),
            "Beside a rebuild": np.array(beside),
            "Its worst four seconds": np.array([max(beside, key=lambda figures: figures.p99)]),
        }
        latency.report(f"Predictions on {store}", found)
        print(f"The rebuild took {seconds:.0f} s.\n")
