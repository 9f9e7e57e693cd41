"""One pass in process, against scikit-learn and Vowpal Wabbit."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import vowpalwabbit
from sklearn.linear_model import SGDClassifier

from benchmarks.speed import rows
from benchmarks.speed.report import interleaved, ratio, rounded, table
from learners import GDLC, SALC, Auto
from learners.base import Trace
from learners.linear.base import SparseLearner
from learners.scaling.scaler import Scaler
from learners.sparse.rows import Rows

REPEATS = 21

L1, L2, VW_L1, VW = (
    "scikit-learn, ℓ1",
    "scikit-learn, ℓ2",
    "Vowpal Wabbit, `--l1 1e-6`",
    "Vowpal Wabbit",
)
OURS: dict[str, tuple[Callable[[], SparseLearner], list[str]]] = {
    "SALC, ρ = 400": (partial(SALC, rho=400), [L1, VW_L1]),
    "SALC, ρ = 100": (partial(SALC, rho=100), [L1, VW_L1]),
    "GD-LC": (GDLC, [L2]),
    "`auto`": (Auto, [VW]),
}


def speed_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return len(rows.matrix().ys) / (time.perf_counter() - started)


def scikit_learn(penalty: str) -> float:
    model = SGDClassifier(penalty=penalty, shuffle=False)
    return speed_of(lambda: model.partial_fit(*rows.matrix(), classes=[-1, 1]))


def vowpal_wabbit(folder: Path, flags: str) -> float:
    """Its own driver, which reads the cache on a second thread."""
    arguments = f"-d {folder}/rows --cache_file {folder}/cache {flags}"
    return speed_of(lambda: vowpalwabbit.Workspace(arguments, quiet=True).finish())


def kernel(learner: SparseLearner, seen: Rows) -> float:
    """The loop alone, on rows whose features have their slots."""
    batch, trace = learner._weights.admit(seen), Trace.blank(len(seen))
    return speed_of(lambda: learner._run_rows(seen, batch, rows.matrix().ys, trace))


def measure(folder: Path) -> None:
    with (folder / "rows").open("w") as file:
        for item in rows.counts():
            print(item["label"], "|", *(f"{k}:{v}" for k, v in item["features"].items()), file=file)
    plain = Rows.from_sparse(rows.matrix().xs)
    scaled = Scaler(100_000).scale_and_learn(plain)

    def ours(new: Callable[[], SparseLearner]) -> tuple[float, float, int]:
        learner = new()
        speed = kernel(learner, scaled if new is Auto else plain)
        whole = speed_of(partial(new().learn_many, *rows.matrix()))
        return speed, whole, learner.nonzero_weights

    peers = {
        L1: partial(scikit_learn, "l1"),
        L2: partial(scikit_learn, "l2"),
        VW_L1: partial(vowpal_wabbit, folder, "--l1 1e-6"),
        VW: partial(vowpal_wabbit, folder, ""),
    }
    runs: dict[str, Callable[[], object]] = {
        **peers,
        **{name: partial(ours, new) for name, (new, _) in OURS.items()},
    }
    interleaved(runs, 1)  # compiles, and writes the cache
    found = interleaved(runs, REPEATS)
    table(
        [
            "Learner",
            "‖w‖₀",
            "Kernel, rows/s",
            "Peer",
            "Its rows/s",
            "Ratio",
            "Ratio of `learn_many`",
        ],
        (
            [
                name,
                f"{np.median(size):,.0f}",
                rounded(speed),
                peer,
                rounded(found[peer]),
                ratio(speed, found[peer]),
                ratio(whole, found[peer]),
            ]
            for name, (_, rivals) in OURS.items()
            for speed, whole, size in [found[name].T]
            for peer in rivals
        ),
    )
