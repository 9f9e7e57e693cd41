"""Zhai et al. 2019, over HTTP on Redis: two rows of Table VI, and SALC under drift."""

import random
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.data import Item, drifting_news, paper_set
from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client, Stats

PASSES = 100
SEEDS = range(10)


class Figure(NamedTuple):
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Figure":
        values = list(values)
        return cls(statistics.mean(values), statistics.stdev(values))

    def __str__(self) -> str:
        return f"{self.mean:,.1f} ({self.deviation:,.1f})"


class TableRow(NamedTuple):
    name: str
    eta: float  # from Table V
    rho_times_eta: float
    weights: Figure
    accuracy: Figure


TABLE_VI = (
    TableRow("basehock", 1e-3, 4, Figure(1307, 31), Figure(95.68, 0.36)),
    TableRow("dexter", 1e-5, 150, Figure(1121, 47), Figure(91.67, 1.23)),
)


def table_vi_run(client: Client, row: TableRow, seed: int) -> tuple[int, float]:
    """‖w‖₀ after the shuffled passes, and the test accuracy in percent."""
    model, chance = f"{row.name}-{seed}", random.Random(seed)
    parameters = {"eta": row.eta, "lambda": 0.01, "rho": row.rho_times_eta / row.eta, "kappa": 1}
    client.create_model(model, {"learner": {"kind": "salc", **parameters}})
    train, test = paper_set(f"{row.name}.train"), paper_set(f"{row.name}.test")
    for _ in range(PASSES):
        client.feedback_batch(model, chance.sample(train, len(train)))

    instances = [{"features": item["features"]} for item in test]
    results: Any = client.predict_batch(model, instances, remember=False)["results"]
    right = [r["prediction"] == item["label"] for r, item in zip(results, test, strict=True)]
    return client.stats(model)["nonzero_weights"], 100 * statistics.mean(right)


def drift_run(
    client: Client, model: str, stream: list[Item], *, with_ddm: bool
) -> tuple[Stats, list[int]]:
    """Predict each row and then label it by id. Returns the stats, and the rows with a drift."""
    drift = {"kind": "ddm"} if with_ddm else None
    client.create_model(model, {"learner": {"kind": "salc"}, "drift": drift})
    drifts = []
    for item in stream:
        id = client.predict(model, features=item["features"])["id"]
        feedback = client.feedback(model, id=id, label=item["label"])
        if feedback["drift_state"] == "drift":
            drifts.append(feedback["revision"])
    return client.stats(model), drifts


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        DriftlineServer(Path(folder), store=redis.url) as server,
        Client(server.url) as client,
    ):
        for row in TABLE_VI:
            weights, accuracies = zip(*(table_vi_run(client, row, s) for s in SEEDS), strict=True)
            print(f"{row.name}: ‖w‖₀ {Figure.of(weights)}, paper {row.weights}")
            print(f"{row.name}: test % {Figure.of(accuracies)}, paper {row.accuracy}", flush=True)

        news = paper_set("20ng")
        for name, with_ddm in (("salc", False), ("salc-ddm", True)):
            percents = []
            for seed in SEEDS:
                stream = drifting_news(news, concepts=4, swaps=3, seed=seed)
                stats, drifts = drift_run(client, f"{name}-{seed}", stream, with_ddm=with_ddm)
                percents.append(100 * (stats["accuracy"] or 0))
                print(f"threeDtSix {seed}, {name}: {percents[-1]:.1f}%, drifts at {drifts}")
            print(f"threeDtSix, {name}: online % {Figure.of(percents)}", flush=True)


if __name__ == "__main__":
    main()
