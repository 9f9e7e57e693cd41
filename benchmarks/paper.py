"""Zhai et al. 2019, over HTTP on Redis: two rows of Table VI, and SALC under drift."""

import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.data import drifting_news, stationary_set
from benchmarks.processes import DriftlineServer, RedisServer
from benchmarks.published import STATIONARY, Figure
from driftline import Client, Stats

SEEDS = range(10)
TABLE_VI_ROWS = {"basehock": 4, "dexter": 150}  # ρη


def table_vi_run(client: Client, name: str, seed: int) -> tuple[int, float]:
    """‖w‖₀ after the shuffled passes, and the test accuracy in percent."""
    model, chance, paper = f"{name}-{seed}", random.Random(seed), STATIONARY[name]
    rho = TABLE_VI_ROWS[name] / paper.eta
    parameters = {"eta": paper.eta, "lambda": 0.01, "rho": rho, "kappa": 1}
    client.create_model(model, {"learner": {"kind": "salc", **parameters}})
    train, test = (part.items() for part in stationary_set(name, paper.test_share, seed))
    for _ in range(paper.passes):
        client.feedback_batch(model, chance.sample(train, len(train)))

    instances = [{"features": item["features"]} for item in test]
    results: Any = client.predict_batch(model, instances, remember=False)["results"]
    right = [r["prediction"] == item["label"] for r, item in zip(results, test, strict=True)]
    return client.stats(model)["nonzero_weights"], 100 * statistics.mean(right)


def drift_run(client: Client, model: str, seed: int, *, with_ddm: bool) -> tuple[Stats, list[int]]:
    """Predict each row of threeDtSix, then label it by id. Returns the stats and the drifts."""
    drift = {"kind": "ddm"} if with_ddm else None
    client.create_model(model, {"learner": {"kind": "salc"}, "drift": drift})
    drifts = []
    for item in drifting_news("threeDtSix", seed).items():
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
        for name, c in TABLE_VI_ROWS.items():
            weights, accuracies = zip(*(table_vi_run(client, name, s) for s in SEEDS), strict=True)
            paper = STATIONARY[name].table_vi[c]
            print(f"{name}: ‖w‖₀ {Figure.of(weights):,.0f}, paper {paper.weights:,.0f}")
            print(f"{name}: test % {Figure.of(accuracies)}, paper {paper.accuracy}", flush=True)

        for name, with_ddm in (("salc", False), ("salc-ddm", True)):
            percents = []
            for seed in SEEDS:
                stats, drifts = drift_run(client, f"{name}-{seed}", seed, with_ddm=with_ddm)
                percents.append(100 * (stats["accuracy"] or 0))
                print(f"threeDtSix {seed}, {name}: {percents[-1]:.1f}%, drifts at {drifts}")
            print(f"threeDtSix, {name}: online % {Figure.of(percents)}", flush=True)


if __name__ == "__main__":
    main()
