"""What a row costs each learner, at two sizes of model: in process, interleaved."""

import statistics
import time
from pathlib import Path

import numpy as np

from learners import Learner
from learners.registry import LEARNERS
from learners.sparse.rows import Rows

SIZES = (1_000, 100_000)
WIDTH = 100
ROWS = 200
REPEATS = 9


def new_learner(kind: str, size: int) -> Learner:
    """With settings under which it holds most of `size` weights, and keeps removing some."""
    settings: dict[str, dict[str, float]] = {
        "salc": {"epsilon": 0.005},
        "proj_l1": {"r": size / 150},
        "ofs": {"B": size * 9 // 10},
        "ftrl": {"lambda1": 0.1},
        **{kind: {"dimension": size} for kind in ("squint", "boa_plus", "saboa")},
    }
    return LEARNERS[kind](**settings.get(kind, {}))  # type: ignore[arg-type]


def random_rows(chance: np.random.Generator, count: int, width: int, size: int) -> Rows:
    """As the service has them: each value with its own name, which must be looked up."""
    features = (chance.choice(size, width, replace=False) for _ in range(count))
    return Rows.from_dicts({f"f{j}": chance.uniform(0.5, 1) for j in row} for row in features)


def seconds_a_row(learner: Learner, rows: Rows, chance: np.random.Generator) -> float:
    labels = chance.choice([-1.0, 1.0], len(rows))
    started = time.perf_counter()
    learner.learn_rows(rows, labels)
    return (time.perf_counter() - started) / len(rows)


def measure(_: Path) -> None:
    chance = np.random.default_rng(0)
    print(f"{'':10}" + "".join(f"{'weights':>10}{'µs a row':>10}" for _ in SIZES) + f"{'ratio':>8}")
    for kind in LEARNERS:
        learners = {size: new_learner(kind, size) for size in SIZES}
        for size, learner in learners.items():
            seconds_a_row(learner, random_rows(chance, 40, size // 10, size), chance)
        rounds = [
            [
                seconds_a_row(learner, random_rows(chance, ROWS, WIDTH, size), chance)
                for size, learner in learners.items()
            ]
            for _ in range(REPEATS)
        ]
        medians = [statistics.median(own) for own in zip(*rounds, strict=True)]
        cells = (
            f"{learner.nonzero_weights:>10,}{1e6 * median:>10,.1f}"
            for learner, median in zip(learners.values(), medians, strict=True)
        )
        print(f"{kind:10}{''.join(cells)}{medians[1] / medians[0]:>8.1f}", flush=True)
