"""SALC against scikit-learn's ℓ1 SGD: one pass over 20 Newsgroups, in process, interleaved."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import SGDClassifier

from benchmarks.data import read
from learners import SALC
from learners.base import Trace
from learners.rows import Rows

REPEATS = 41
RHOS = (30, 100, 400)  # the default, and about 15,000 and 3,000 weights

Run = Callable[[], tuple[float, int]]  # seconds, and ‖w‖₀ at the end


def scikit_learn(matrix: Any, labels: Any) -> tuple[float, int]:
    model = SGDClassifier(penalty="l1", shuffle=False)
    started = time.perf_counter()
    model.partial_fit(matrix, labels, classes=[-1, 1])
    return time.perf_counter() - started, int(np.count_nonzero(model.coef_))


def salc_call(matrix: Any, labels: Any, rho: float) -> tuple[float, int]:
    """With the checking of input, and the naming of columns."""
    learner = SALC(rho=rho)
    started = time.perf_counter()
    learner.learn_many(matrix, labels)
    return time.perf_counter() - started, learner.nonzero_weights


def salc_kernel(matrix: Any, labels: Any, rho: float) -> tuple[float, int]:
    learner, trace = SALC(rho=rho), Trace.blank(len(labels))
    batch = learner._weights.admit(Rows.from_sparse(matrix))
    started = time.perf_counter()
    learner._run(learner._weights.vector, batch, labels, trace)
    return time.perf_counter() - started, learner.nonzero_weights


def main() -> None:
    matrix, groups = read("20ng")
    order = np.random.default_rng(0).permutation(len(groups))
    matrix, labels = matrix[order], np.where(groups[order] <= 10, 1.0, -1.0)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)

    runs: dict[str, Run] = {"scikit-learn, l1": partial(scikit_learn, matrix, labels)}
    for rho in RHOS:
        runs[f"SALC kernel, rho={rho}"] = partial(salc_kernel, matrix, labels, rho)
        runs[f"SALC.learn_many, rho={rho}"] = partial(salc_call, matrix, labels, rho)

    weights = [run()[1] for run in runs.values()]  # and warms up
    seconds = np.array([[run()[0] for run in runs.values()] for _ in range(REPEATS)])
    print(f"{'':28}{'weights':>8}{'rows/s':>12}{'ratio':>7}")
    for name, count, own in zip(runs, weights, seconds.T, strict=True):
        speed, ratio = len(labels) / statistics.median(own), statistics.median(seconds[:, 0] / own)
        print(f"{name:28}{count:>8,}{speed:>12,.0f}{ratio:>7.2f}")


if __name__ == "__main__":
    main()
