"""Requests and rows a second, over HTTP and durable."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from river import feature_extraction, linear_model

from benchmarks.speed import rows
from benchmarks.speed.bare import BareServer
from benchmarks.speed.load import NEW_ID, Load, service, sync_milliseconds
from benchmarks.speed.report import interleaved, ratio, rounded, table

REPEATS = 5
MODELS = {"salc": rows.SALC, "auto": {}}
BATCH = 500


def single_requests(folder: Path) -> None:
    def load(url: str, route: str, model: str) -> Load:
        fields = ["features", "label"] if route == "feedback" else ["features"]
        bodies = (
            {"model": model, **NEW_ID, **{f: item[f] for f in fields}} for item in rows.counts()
        )
        return Load(folder, f"{url}/{route}", bodies, connections=32)

    print(f"A sync of the disk takes {sync_milliseconds(folder):.2f} ms.\n")
    cases = [(route, model) for model in MODELS for route in ("feedback", "predict")]
    with (
        BareServer(folder) as bare,
        service(folder / "1", MODELS) as (one, _),
        service(folder / "2", MODELS, workers=2) as (two, _),
    ):
        runs: dict[Any, Load] = {"bare": load(bare.url, "predict", "m")}
        runs |= {(url, *case): load(url, *case) for case in cases for url in (one, two)}
        found = {key: figures[:, 0] for key, figures in interleaved(runs, REPEATS).items()}
    table(
        ["Route", "Learner", "Requests/s", "Ratio to the bare route", "Two workers, to one"],
        [
            ["bare", "", rounded(found["bare"]), "", ""],
            *(
                [
                    f"`/{route}`",
                    f"`{model}`",
                    rounded(own),
                    ratio(own, found["bare"]),
                    ratio(found[two, route, model], own),
                ]
                for route, model in cases
                for own in [found[one, route, model]]
            ),
        ],
    )


def river(new: Callable[[], Any], items: list[dict[str, Any]], field: str) -> float:
    model, started = new(), time.perf_counter()
    for item in items:
        model.predict_one(item[field])
        model.learn_one(item[field], item["label"] > 0)
    return len(items) / (time.perf_counter() - started)


def batch_cases() -> dict[str, tuple[str, list[dict[str, Any]], Callable[[], Any], str]]:
    """By model: the kind of input, its rows, River's learner for it, and the field that has it."""

    def bag_of_words() -> Any:
        return feature_extraction.BagOfWords() | linear_model.LogisticRegression()

    return {
        "salc": ("counts", rows.counts(), linear_model.LogisticRegression, "features"),
        "auto": ("raw text", rows.texts(), bag_of_words, "text"),
    }


def batches(folder: Path) -> None:
    cases = batch_cases()
    with service(folder, MODELS) as (url, _):
        runs: dict[Any, Callable[[], object]] = {}
        for model, (_, items, new, field) in cases.items():
            runs[model, "river"] = partial(river, new, items[:8000], field)
            for ids, sent in (("no", items), ("yes", [item | NEW_ID for item in items])):
                bodies = rows.in_batches(model, sent, BATCH)
                runs[model, ids] = partial(Load(folder, f"{url}/feedback/batch", bodies, 4), 3)
        found = interleaved(runs, REPEATS)
    table(
        ["Learner", "Input", "Ids", "Rows/s", "River's rows/s", "Ratio"],
        (
            [f"`{model}`", kind, ids, rounded(own), rounded(peer), ratio(own, peer)]
            for model, (kind, *_) in cases.items()
            for ids in ("no", "yes")
            for own, peer in [(BATCH * found[model, ids][:, 0], found[model, "river"])]
        ),
    )
