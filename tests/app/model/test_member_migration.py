import json

import numpy as np
import pytest

from app.model.assembly import new_learner
from app.model.migrations.members import add_members, join_classes
from app.schemas.spec import Spec
from learners import Auto, Scaled
from learners.multiclass.one_vs_rest import OneVsRest
from learners.sparse.rows import Rows


def migrated(old, classes, label_counts):
    spec = Spec.model_validate({"classes": [*range(classes)]})
    parts = {"learner": old.state(), "calibrator": {"label_counts": label_counts}}
    saved = {"parts": parts, "spec": {"json": json.dumps(spec.as_dict())}}
    join_classes(saved)
    add_members(saved)
    learner = new_learner(spec)
    learner.restore(parts["learner"])
    return learner


def test_a_learner_for_each_class_becomes_one_with_the_same_scores_and_learns_on():
    classes = np.random.default_rng(0).integers(4, size=400)
    instances = [
        {f"word:own{k}x{n % 5}": 1, f"word:any{n % 11}": 1, "size": k + n % 3}
        for n, k in enumerate(classes.tolist())
    ]
    rows, labels = Rows.from_dicts(instances), np.where(classes[:, None] == range(4), 1.0, -1.0)
    old = Scaled(OneVsRest([Auto() for _ in range(4)], 100_000))
    old.learn_rows(rows.between(0, 200), labels[:200])

    new = migrated(old, 4, np.bincount(classes[:200]))

    assert new.score_rows(rows) == pytest.approx(old.score_rows(rows))
    assert new.nonzero_weights == old.nonzero_weights
    trace = new.learn_rows(rows.between(200, 400), labels[200:])
    assert np.mean(trace.scores.argmax(1) == classes[200:]) > 0.98
    assert [member.kind for member in new.members()] == ["sparse", "trees"]


def test_timestamps_that_were_categories_stay_so():
    rows = Rows.from_dicts([{f"cohort=2026-03-06T10:0{n % 2 + 1}:07Z": 1} for n in range(60)])
    old = Scaled(Auto())
    old.learn_rows(rows, np.array([1.0, -1.0] * 30))
    scores = migrated(old, 2, None).score_rows(rows)
    assert scores.tolist() == old.score_rows(rows).tolist()
    assert scores[0] > 0 > scores[1]
