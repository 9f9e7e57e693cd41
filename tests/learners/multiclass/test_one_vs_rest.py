import tracemalloc

import numpy as np
import pytest

from learners.linear.base import SparseLearner
from learners.multiclass import one_vs_rest
from learners.multiclass.one_vs_rest import OneVsRest
from learners.registry import LEARNERS
from learners.sparse.rows import Rows

SPARSE = [kind for kind, learner in LEARNERS.items() if issubclass(learner, SparseLearner)]


def many(kind, classes, max_weights):
    return OneVsRest([LEARNERS[kind]() for _ in range(classes)], max_weights)


def labels(chosen, classes):
    return np.where(np.array(chosen)[:, None] == np.arange(classes), 1.0, -1.0)


@pytest.mark.parametrize(
    "instances",
    [
        [{f"w{k}": 1 for k in range(10_000)}],
        [{f"w{row}.{k}": 1 for k in range(20)} for row in range(500)],
        [{f"{k:4000}": 1 for k in range(300)}],
    ],
    ids=["a wide row", "a wide batch", "long names"],
)
def test_a_batch_takes_the_memory_of_one_member_and_not_of_all(instances):
    many("ftrl", 3, 3).learn_rows(Rows.from_dicts([{"a": 1}] * 2), labels([0, 1], 3))  # compiles
    learner, rows = many("ftrl", 256, 256), Rows.from_dicts(instances)
    tracemalloc.start()
    try:
        learner.learn_rows(rows, labels([0] * len(rows), 256))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 25e6  # and each member needs over 1e6 for a while


@pytest.mark.parametrize("kind", SPARSE)
def test_releasing_room_changes_no_bit(kind, monkeypatch):
    def run(spare):
        monkeypatch.setattr(one_vs_rest, "_SPARE_SLOTS", spare)
        learner, chance, scores = many(kind, 3, 90), np.random.default_rng(0), []
        for width in [5, 400, 5, 5, 900, 40] * 3:
            names = [chance.choice(1000, width, replace=False) for _ in range(4)]
            rows = Rows.from_dicts({f"w{k}": 1 + k % 2 for k in own} for own in names)
            scores.append(learner.learn_rows(rows, labels(chance.choice(3, 4), 3)).scores.tobytes())
        weights = [learner.weight_table_of(index).largest() for index in range(3)]
        *counts, nbytes = learner.footprint()
        return (scores, weights, counts), nbytes

    (released, small), (kept, large) = run(0), run(10**9)
    assert released == kept
    assert small < large
