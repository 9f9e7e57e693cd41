"""`auto` with more than two classes."""

import numpy as np
import pytest

from app.model.stats import stats_of
from app.schemas.spec import Spec
from app.service import import_validation
from benchmarks.in_process import InProcess
from benchmarks.real_labels.generated import short_texts
from learners.auto.many.learner import ManyAuto
from learners.sparse.rows import Rows
from tests.support.tables import accuracy, taught


def topics(count, classes, seed=0, own=0.35):
    """Texts of twelve words, too short for fragments, some of which tell the class."""
    chance = np.random.default_rng(seed)
    labels = chance.integers(classes, size=count)
    words = np.where(
        chance.random((count, 12)) < own,
        200 + 10 * labels[:, None] + chance.integers(10, size=(count, 12)),
        chance.integers(200, size=(count, 12)),
    )
    return [{"text": " ".join(map(chr, 0xAC00 + row))} for row in words % 11_000], labels


def lessons(count, classes, seed=0):
    chance = np.random.default_rng(seed)
    labels = chance.integers(classes, size=count)
    instances = [{f"k{y}": 1, f"w{chance.integers(300)}": 2, "all": 1} for y in labels]
    return Rows.from_dicts(instances), np.where(labels[:, None] == np.arange(classes), 1.0, -1.0)


@pytest.fixture(scope="module")
def trained():
    return taught(*topics(1500, 6))


TEST = topics(400, 6, seed=1)


@pytest.mark.parametrize("cap", [3, 200, 100_000])
def test_batches_and_snapshots_change_nothing_and_one_cap_holds(cap):
    (rows, labels), whole, pieces = lessons(400, 12), ManyAuto(12, cap), ManyAuto(12, cap)
    trace, scores = whole.learn_rows(rows, labels), []
    for start in range(0, 400, 7):
        scores += [
            pieces.learn_rows(rows.between(start, start + 7), labels[start : start + 7]).scores
        ]
        state, pieces = pieces.state(), pieces.fresh()
        pieces.restore(state)
    assert np.concatenate(scores).tolist() == trace.scores.tolist()
    assert trace.nonzeros.min() > 0
    assert trace.nonzeros.max() <= cap
    assert whole.footprint()[:2] == pieces.footprint()[:2]
    assert (whole.footprint().capped_weights > 0) == (cap < 100_000)


def test_scores_are_those_of_the_weights_and_their_count_is_exact():
    learner = ManyAuto(12, 500)
    learner.learn_rows(*lessons(400, 12))
    weights = [learner.weight_table_of(k).largest() for k in range(12)]
    assert sum(map(len, weights)) == learner.nonzero_weights
    names = sorted(set().union(*weights))
    scores = learner.score_rows(Rows.from_dicts([{name: 1} for name in names]))
    assert scores.tolist() == [[own.get(name, 0) for own in weights] for name in names]
    assert learner.footprint().stored_features == len(names)


def test_a_label_moves_only_a_few_classes():
    learner, (rows, labels) = ManyAuto(150, 100_000), lessons(601, 150)
    learner.learn_rows(rows.between(0, 600), labels[:600])
    learner.learn_rows(new := Rows.from_dicts([{"new": 1}]), labels[600:])
    assert 1 <= np.count_nonzero(learner.score_rows(new)) <= 8


def test_a_feature_that_a_row_repeats_gets_one_weight_for_a_class():
    learner, (rows, labels) = ManyAuto(12, 100_000), lessons(400, 12)
    twice = Rows(2 * rows.indptr, rows.columns.repeat(2), rows.values.repeat(2), rows.names)
    learner.learn_rows(twice, labels)
    counts = [len(learner.weight_table_of(k).raw) for k in range(12)]
    assert sum(counts) == learner.nonzero_weights


def test_a_model_that_long_misses_most_labels_keeps_improving():
    """Judged only against the best rivals, its experts would look worse than useless."""
    instances, labels, *_ = short_texts(2000, 4500)
    model, accuracies = InProcess(classes=[*range(2000)]), []
    for start in range(0, 4000, 500):
        model.teach(instances[start : start + 500], labels[start : start + 500])
        accuracies.append(accuracy(model, instances[4000:], labels[4000:]))
    assert accuracies == sorted(accuracies)
    assert accuracies[1] > 0.2
    assert stats_of(model.model, "").drift.count == 0


def test_a_forgotten_feature_leaves_every_class_and_a_lower_cap_frees_memory():
    learner = ManyAuto(12, 100_000)
    learner.learn_rows(*lessons(400, 12))
    learner.forget(gone := Rows.from_dicts([{"k3": 1, "unknown": 1}]))
    assert not learner.score_rows(gone).any()
    assert b"k3\xff" not in learner.state()["names"].tobytes()
    before = learner.footprint().nbytes
    learner.limit_weights(30)
    assert learner.nonzero_weights == 30
    assert learner.footprint().nbytes < before / 4


def test_it_takes_2000_classes_and_a_named_learner_does_not():
    instances, labels = topics(3000, 1000, own=0.9)
    model = taught(instances, 2 * labels + 1, classes=[*range(2000)])
    assert accuracy(model, instances[:200], 2 * labels[:200] + 1) > 0.9
    assert model.model.spec.max_weights == 1_000_000
    with pytest.raises(ValueError, match="'salc' takes at most 256 classes"):
        Spec.model_validate({"classes": [*range(257)], "challenger": {"learner": {"kind": "salc"}}})


def test_a_third_class_leaves_the_answers_between_the_first_two():
    model, (instances, _) = taught(*topics(300, 2)), topics(100, 2, seed=1)
    before = model.answers(instances)
    model.model.configure(Spec.model_validate({"classes": [0, 1, 2]}))
    assert model.answers(instances).tolist() == before.tolist()
    model.teach(*topics(300, 3, seed=2))
    assert accuracy(model, *topics(200, 3, seed=3)) > 0.93


@pytest.mark.parametrize("order", [[1, 0, 2, 3, 4, 5], [1, 2, 3, 4, 5, 0]], ids=["two", "all"])
def test_classes_that_change_are_learned_anew_and_reported_once(trained, order):
    model, (instances, labels) = trained.twin(), topics(700, 6, seed=2)
    model.teach(instances, np.array(order)[labels])
    assert accuracy(model, TEST[0], np.array(order)[TEST[1]]) > 0.88
    assert stats_of(model.model, "").drift.count == 1


@pytest.mark.parametrize("harm", ["ten wrong", "a run", "complaints", "complaints by id"])
def test_unfair_labels_do_no_harm(harm):
    model, (instances, labels) = taught(*topics(1500, 6, own=0.2)), topics(1500, 6, 2, own=0.2)
    test = topics(600, 6, 1, own=0.2)
    before, (answers, _, served) = accuracy(model, *test), model.predict(instances)
    rows = np.flatnonzero(labels == 0 if harm == "a run" else answers != labels)
    if harm == "ten wrong":
        model.teach(instances[:10], (labels[:10] + 1) % 6, weight=1e6)
    elif harm == "complaints by id":
        model.report([served[row] for row in rows], labels[rows])
    else:
        model.teach([instances[row] for row in rows], labels[rows])
    assert accuracy(model, *test) > before - 0.02
    assert stats_of(model.model, "").drift.count == 0


def test_labels_that_are_sorted_from_the_start_still_teach(trained):
    instances, labels = topics(1500, 6)
    rows = np.argsort(labels, kind="stable")
    model = taught([instances[row] for row in rows], labels[rows])
    assert accuracy(model, *TEST) > accuracy(trained, *TEST) - 0.1


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("pair_classes", 6),
        ("pair_classes", 0),
        ("features/size", 9),
        ("beliefs/variances", -1),
        ("beliefs/means", 1e20),
    ],
)
def test_an_import_with_weights_out_of_range_is_refused(trained, path, value):
    saved = trained.model.save()
    part = saved.parts["learner"]["main"]["main"]["main"]
    for key in path.split("/"):
        part = part[key]
    part[:] = value
    with pytest.raises(import_validation.InvalidState):
        import_validation.model_of(saved)
