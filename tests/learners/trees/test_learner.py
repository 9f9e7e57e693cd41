import numpy as np
import pytest

from learners.sparse.rows import Rows
from learners.trees.columns import MOST_COLUMNS
from learners.trees.fields import digests_of, fields_of
from learners.trees.learner import Trees
from learners.trees.memory import MOST_ROWS
from learners.trees.table import MISSING, Labels, Table


def lessons(instances, labels):
    rows, ones = Rows.from_dicts(instances), np.ones(len(labels))
    return fields_of(rows), Labels(labels, ones, ones < 0, digests_of(rows), ones < 0)


def teach(trees, instances, labels):
    return trees.learn(*lessons(instances, labels))


def test_the_margins_of_the_kept_rows_are_the_sums_of_the_boosted_trees():
    xs = np.random.default_rng(0).normal(size=(400, 2))
    trees, instances = Trees(2, 100), [{"a": a, "b": b} for a, b in xs.tolist()]
    teach(trees, instances, (xs[:, 0] * xs[:, 1] > 0).astype(np.int64))
    assert trees.state()["boosted"]["fits"] > 200  # so each was replaced
    margins = trees.vote(fields_of(Rows.from_dicts(instances[1:]))).of_boosting[:, 1]
    assert trees.state()["memory"]["margins"] == pytest.approx(margins)


def test_the_forest_takes_hundreds_of_classes():
    labels = np.random.default_rng(0).integers(200, size=2000)
    votes = teach(Trees(200, 100), [{"x": k + 0.5} for k in labels.tolist()], labels)
    assert np.mean(votes.of_forest[-200:].argmax(1) == labels[-200:]) > 0.9


def test_a_full_memory_thins_the_common_class_and_keeps_its_weight():
    trees, labels = Trees(2, 100), (np.arange(1000) % 100 == 0).astype(np.int64)
    teach(trees, [{"x": 1}] * 1000, labels)
    state = trees.state()
    rows = state["memory"]
    for name in ("cells", "labels", "weights", "chances", "margins", "digests"):
        rows[name] = np.resize(rows[name], MOST_ROWS)
    rows["totals"] |= {"rows": MOST_ROWS, "usable_rows": MOST_ROWS, "calm_at": MOST_ROWS}
    trees.restore(state)
    teach(trees, [{"x": 2}] * 1000, labels)

    rows = trees.state()["memory"]
    is_new = rows["cells"] == 2
    assert len(is_new) == trees.rows == MOST_ROWS
    assert np.bincount(rows["labels"][is_new]) == pytest.approx([85, 10], rel=0.3)
    weights = np.bincount(rows["labels"][is_new], rows["weights"][is_new])
    assert weights == pytest.approx([990, 10], rel=0.3)


def test_endless_fields_and_categories_stay_within_bounds_and_a_new_field_finds_a_column():
    table = Table(2, max_categories=50)

    def describe(instances):
        return table.describe_and_learn(*lessons(instances, np.zeros(len(instances), np.int64)))

    describe([{f"id={n}": 1, f"once{n}": 3, "a": 1, "b": 1, "c": 1} for n in range(6000)])
    cells = describe([{"a": 1, "new": 7}] * 6000)
    assert len(table.state()["standings"]["raw"]) == 50
    assert cells.widths[-1] == MOST_COLUMNS
    assert sorted(cells.values[-1][cells.values[-1] > MISSING]) == [1, 7]
