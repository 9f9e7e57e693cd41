"""The default model on tables."""

import numpy as np
import pytest

from app.features.flattening import featurize
from app.model.records import SavedState, decode_record, encode_record
from app.model.stats import stats_of
from app.schemas.spec import Spec
from app.service import import_validation
from benchmarks.compare.streams import Stream
from benchmarks.in_process import InProcess
from benchmarks.real_labels import conditions
from learners.sparse.rows import Rows
from tests.support.tables import accuracy, checkerboard, taught


def members(model):
    return {own.kind: own for own in stats_of(model.model, "").members}


@pytest.mark.parametrize("classes", [2, 3])
def test_it_learns_an_interaction_and_explains_it_by_the_users_fields(classes):
    model, (instances, labels) = (
        taught(*checkerboard(1500, 0, classes)),
        checkerboard(300, 1, classes),
    )
    assert accuracy(model, instances, labels) > 0.9
    assert members(model)["trees"].weight > members(model)["sparse"].weight
    assert 1400 < members(model)["trees"].rows < 1500 < members(model)["trees"].bytes
    sizes = dict.fromkeys(["x", "y", "z", "\\intercept"], 0)
    for served in model.predict(instances[:30])[2]:
        explanation = model.model.explain(served)
        terms = {own.feature: own.contribution for own in explanation.features}
        assert sum(terms.values()) + explanation.remainder == pytest.approx(served.score)
        for name, term in terms.items():
            sizes[name] += abs(term)
    assert min(sizes["x"], sizes["y"]) > 3 * sizes["z"]


def test_a_field_that_only_raises_the_score_is_explained_so():
    chance = np.random.default_rng(0)
    cells = chance.uniform(-1, 1, (1600, 4))
    labels = (3 * cells[:, 0] + 2 * (cells[:, 1] > 0.5) + chance.logistic(size=1600) > 0).astype(
        int
    )
    instances = [{"features": dict(zip("abcd", row, strict=True))} for row in cells.tolist()]
    model, rows = taught(instances[:1500], labels[:1500]), 1500 + np.arange(100)
    clear = rows[np.abs(cells[rows, 0]) > 0.5]
    for row, served in zip(clear, model.predict([instances[row] for row in clear])[2], strict=True):
        terms = {own.feature: own.contribution for own in model.model.explain(served).features}
        assert terms["a"] * cells[row, 0] > 0


@pytest.mark.parametrize("positive", [0, 1])
def test_the_trees_outlive_a_third_class_and_learn_it(positive):
    model, test = taught(*checkerboard(1200), positive_class=positive), checkerboard(200, 1)
    weight = members(model)["trees"].weight
    model.model.configure(Spec.model_validate({"classes": [0, 1, 2]}))
    assert accuracy(model, *test) > 0.93
    assert members(model)["trees"].weight == weight
    instances, labels = checkerboard(600, 2)
    labels[np.array([x["features"]["z"] > 1.6 for x in instances])] = 2
    model.teach(instances[:450], labels[:450])
    assert accuracy(model, instances[450:], labels[450:]) > 0.85


def test_a_field_that_was_never_seen_changes_no_score():
    instances, labels = checkerboard(300)
    model = taught([x | {"text": "ab"[y]} for x, y in zip(instances, labels, strict=True)], labels)
    plain, more = model.predict([{"text": "a"}, {"text": "a", "features": {"never": "seen"}}])[2]
    assert plain.score == more.score


def test_a_gap_is_a_value_and_categories_interact():
    chance = np.random.default_rng(0)
    has_age, colours = chance.random(900) < 0.5, chance.integers(4, size=900)
    instances = [
        {"features": {"age": chance.normal(40, 9) if own else None, "colour": "rgby"[colour]}}
        for own, colour in zip(has_age, colours, strict=True)
    ]
    labels = has_age ^ (colours % 2)
    assert accuracy(taught(instances[:700], labels[:700]), instances[700:], labels[700:]) > 0.97


def test_an_amount_is_compared_with_its_cards_usual_one():
    chance = np.random.default_rng(0)
    cards, labels = chance.integers(150, size=3500), (chance.random(3500) < 0.1).astype(int)
    amounts = chance.lognormal(4, 2, 150)[cards] * chance.uniform(0.8, 1.2, 3500) * (1 + 4 * labels)
    instances = [
        {"features": {"card": f"c{card}", "amount": amount}}
        for card, amount in zip(cards, amounts.tolist(), strict=True)
    ]
    model = taught(instances[:3000], labels[:3000])
    assert accuracy(model, instances[3000:], labels[3000:]) > 0.97


def test_a_time_of_day_is_learned_from_iso_text():
    hours = np.random.default_rng(0).integers(24, size=700)
    instances = [
        {"features": {"at": f"2024-03-{1 + n % 28:02}T{hour:02}:{n % 60:02}:07Z"}}
        for n, hour in enumerate(hours)
    ]
    model = taught(instances[:500], (hours[:500] < 6).astype(int))
    assert accuracy(model, instances[500:], hours[500:] < 6) == 1
    assert model.model.learner.nonzero_weights <= 24 + 7 + 1


def test_it_follows_a_change_that_only_the_trees_can_see():
    model, (instances, labels) = taught(*checkerboard(2000)), checkerboard(900, 1)
    moved = [{"features": dict(zip("zyx", x["features"].values(), strict=True))} for x in instances]
    model.teach(moved[:700], labels[:700])
    assert accuracy(model, moved[700:], labels[700:]) > 0.88


def test_wrong_labels_and_complaints_about_the_trees_do_no_harm():
    instances, labels = checkerboard(3000)
    labels ^= np.random.default_rng(0).random(3000) < 0.05
    data = conditions.Split.of(Stream(instances, labels, labels), seed=0)
    assert conditions.mistakes(InProcess, data, batch=500, by_id=False) <= 1
    model = taught(data.steady.instances, data.steady.truth)
    before = accuracy(model, data.test.instances, data.test.truth)
    model.teach(data.live.instances[:10], 1 - data.live.truth[:10])
    assert accuracy(model, data.test.instances, data.test.truth) > before - 0.02


@pytest.mark.parametrize(
    "instance",
    [
        lambda n: {"text": f"word{n % 7} other{n % 5}"},
        lambda n: {"features": {f"count{(n * 37 + k * 11) % 5000}": 1 for k in range(30)}},
    ],
    ids=["text", "counts as features"],
)
def test_what_is_no_table_gets_no_trees(instance):
    model = taught([instance(n) for n in range(300)], np.arange(300) % 2)
    assert members(model)["sparse"].weight == 1
    assert "trees" not in members(model) or members(model)["trees"].rows < 30


@pytest.mark.parametrize("classes", [2, 3])
def test_batches_snapshots_and_imports_change_nothing(classes):
    instances, labels = checkerboard(700, 0, classes)
    for n, x in enumerate(instances):
        x["features"] |= {"card": f"c{n * 7 % 130}", f"late{n // 200}": n % 3}
    whole, pieces = (
        taught(instances, labels),
        taught(instances[:3], labels[:3], classes=[*range(classes)]),
    )
    for start in range(3, 700, 97):
        pieces.teach(instances[start : start + 97], labels[start : start + 97])
        saved, cursor = encode_record(pieces.model.save()), pieces.model.cursor
        pieces.model = import_validation.model_of(decode_record(saved, SavedState))
        pieces.model.cursor = cursor
    assert pieces.predict(instances[:50])[2] == whole.predict(instances[:50])[2]
    assert members(pieces) == members(whole)


def test_an_erased_row_leaves_the_trees_memory():
    instances, labels = checkerboard(100)
    instances[50]["features"]["z"] = secret = 41_111.0
    instances[50]["features"]["kids"] = "2"  # a category then, and a number by the end
    for n, x in enumerate(instances[60:]):
        x["features"]["kids"] = n % 4
    model, as_stored = taught(instances, labels).model, np.float32(secret).tobytes()
    assert as_stored in model.learner.state()["main"]["trees"]["memory"]["cells"].tobytes()
    model.learner.erase(Rows.from_packed([featurize(instances[50]["features"], None)]))
    assert as_stored not in model.learner.state()["main"]["trees"]["memory"]["cells"].tobytes()


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("forest/nodes/left", 60_000),
        ("boosted/nodes/column", 200),
        ("forest/nodes/leader", 2),
        ("memory/labels", 2),
        ("memory/weights", 0),
        ("table/columns/amount", 9),
    ],
)
def test_an_import_with_trees_out_of_range_is_refused(path, value):
    saved = taught(*checkerboard(80)).model.save()
    part = saved.parts["learner"]["main"]["trees"]
    for key in path.split("/"):
        part = part[key]
    part[:] = value
    with pytest.raises(import_validation.InvalidState):
        import_validation.model_of(saved)


def test_it_follows_many_classes_that_all_change_places():
    chance = np.random.default_rng(0)
    labels = chance.integers(10, size=1500)
    cells = chance.normal(size=(10, 8))[labels] + chance.normal(0, 0.6, (1500, 8))
    instances = [{"features": row} for row in cells.tolist()]
    model = taught(instances[:800], labels[:800])
    model.teach(instances[800:1200], (labels[800:1200] + 1) % 10)
    assert accuracy(model, instances[1200:], (labels[1200:] + 1) % 10) > 0.85
