import math
import time
from unittest.mock import ANY

import pytest

from tests import reference
from tests.support.replies import assert_error, learned
from tests.support.streams import labelled_items

SPAM = {"classes": ["ham", "spam"]}
SALC = {"learner": {"kind": "salc"}}


def test_predict_then_label_then_stats(client, name):
    client.create_model(name, SPAM | SALC | {"drift": {"kind": "ddm"}})
    assert client.predict(name, text="Cheap watches", id="msg-17") == {
        "model": name,
        "id": "msg-17",
        "prediction": "ham",
        "score": 0,
        "probabilities": {"ham": 0.5, "spam": 0.5},
        "revision": 0,
    }
    assert client.feedback(name, id="msg-17", label="spam") == {
        "model": name,
        "id": "msg-17",
        "status": "learned",
        "was_correct": False,
        "revision": 1,
        "nonzero_weights": 2,
        "drift_state": "stable",
    }
    second = client.predict(name, text="cheap pills")
    assert (second["prediction"], second["score"]) == ("spam", pytest.approx(0.01))
    assert 1 - second["probabilities"]["ham"] == second["probabilities"]["spam"] > 0.5
    assert client.feedback(name, text="watches", label="spam")["was_correct"]
    assert client.stats(name) == {
        "model": name,
        "incarnation": ANY,
        "decisions": None,
        "shifts": [],
        "revision": 2,
        "predictions": 2,
        "examples": 2,
        "labels": 2,
        "unlearned_labels": 0,
        "amended_labels": 0,
        "assumed_labels": 0,
        "reported_mistakes": 1,
        "reported_mistakes_per_prediction": 0.5,
        "scored_predictions": 1,
        "coverage": 0.5,
        "last_eviction": None,
        "problems": [],
        "contest": None,
        "accuracy": 0.5,
        "nonzero_weights": 2,
        "stored_features": 2,
        "members": [],
        "capped_weights": 0,
        "positive_class": "spam",
        "pending": 1,
        "expired": 0,
        "evicted": 0,
        "held": 0,
        "skipped_events": 0,
        "window": {
            "size": 2,
            "baselines": {"majority": 1, "last_label": 1},
            "coverage": 1,
            "accuracy": 0.5,
            "precision": None,
            "recall": 0.5,
            "f1": None,
            "log_loss": pytest.approx(-math.log(0.5 * second["probabilities"]["spam"]) / 2),
            "auc": None,
            "average_precision": None,
            "classes": {
                "ham": {"labels": 0, "precision": None, "recall": None, "f1": None},
                "spam": {"labels": 2, "precision": None, "recall": 0.5, "f1": None},
            },
            "confusion": {"ham": {"ham": 0, "spam": 0}, "spam": {"ham": 1, "spam": 1}},
        },
        "baselines": {"majority": 1, "last_label": 1},
        "drift": {"detector": "ddm", "state": "stable", "count": 0, "last_revision": None},
    }


def test_figures_without_data_are_null(client, name):
    client.create_model(name, SALC)
    stats = client.stats(name)
    assert stats["accuracy"] is stats["window"]["f1"] is stats["baselines"]["majority"] is None
    assert stats["drift"] == {"detector": None, "state": None, "count": 0, "last_revision": None}


def test_the_served_model_is_the_papers(client, name):
    client.create_model(name, {"learner": {"kind": "salc", "rho": 90}, "drift": {"kind": "ddm"}})
    twin = reference.Retraining(lambda: reference.SALC(rho=90), reference.DDM())
    items = labelled_items(1500, flip_every=500)
    states = [twin.learn(item["features"], item["label"]) for item in items]
    assert [r["drift_state"] for r in client.feedback_batch(name, items)["results"]] == states
    assert client.weights(name) == pytest.approx(twin.main.w)
    drifts = [revision for revision, state in enumerate(states, 1) if state == "drift"]
    assert (
        client.stats(name)["drift"].items()
        >= {"count": len(drifts), "last_revision": drifts[-1]}.items()
    )


def test_the_positive_class_may_be_the_first(client, name):
    client.create_model(name, {"classes": [True, False], "positive_class": 1})
    client.feedback(name, text="x", label=True)
    prediction = client.predict(name, text="x")
    assert prediction["prediction"] is client.stats(name)["positive_class"] is True
    assert prediction["score"] > 0
    assert prediction["probabilities"]["true"] > 0.5


def test_ids_make_resending_safe(http, name):
    def post(route, **body):
        return http.post(route, json={"model": name, **body})

    http.put(f"/models/{name}", json=SPAM)
    first = post("/predict", id=7, features={"a": 1, "b": 2}).json()
    post("/feedback", features={"a": 1}, label="spam")
    assert post("/predict", id="7", features={"b": 2.0, "a": 1}).json() == first | {"id": "7"}
    assert_error(post("/predict", id=7, features={"a": 2}), 409, "id_conflict", "another instance")

    assert post("/feedback", id="7", label="ham").json()["was_correct"]
    again = post("/feedback", id=7, label="ham").json()
    assert (again["status"], again["revision"], again["was_correct"]) == ("duplicate", 2, None)
    assert_error(post("/feedback", id=7, label="spam"), 409, "label_conflict")
    assert_error(post("/predict", id=7, features={"a": 1, "b": 2}), 409, "id_conflict", "labelled")
    assert_error(post("/feedback", id=8, label="ham"), 404, "unknown_id", "Send the instance")
    assert post("/feedback", id=8, text="x", label="ham").json()["status"] == "learned"
    assert post("/feedback", id=8, text="x", label="ham").json()["status"] == "duplicate"


@pytest.mark.parametrize(
    ("sent", "feature"),
    [({"text": ""}, "word:waiting"), ({"features": {}}, "word:waiting"), ({"text": "x"}, "word:x")],
)
def test_an_instance_with_the_label_replaces_the_waiting_one_unless_empty(
    client, name, sent, feature
):
    client.create_model(name, SALC)
    client.predict(name, id=1, text="waiting")
    client.feedback(name, id=1, label=1, **sent)
    assert list(client.weights(name)) == [feature]


def test_an_id_belongs_to_one_model(client, name):
    for model in (name, f"{name}.2"):
        client.create_model(model)
    id = client.predict(name, text="x")["id"]
    (result,) = client.feedback_batch(f"{name}.2", [{"id": id, "label": 1}])["results"]
    assert result["status"] == "unknown_id"


def test_a_prediction_need_not_be_remembered(client, name):
    client.create_model(name)
    assert client.predict(name, text="x", id="a", remember=False)["id"] is None
    client.predict_batch(name, [{"text": "x"}] * 2, remember=False)
    mixed = client.predict_batch(name, [{"text": "x", "remember": False}, {"text": "x", "id": 0}])
    assert [result["id"] for result in mixed["results"]] == [None, 0]
    assert client.stats(name).items() >= {"predictions": 5, "pending": 1}.items()


def test_a_batch_equals_its_items_sent_singly(client, name):
    items = labelled_items(450, flip_every=300, vocabulary=20)
    client.create_model(name)
    batch = client.feedback_batch(name, items)
    from_batch = learned(client, name), client.predict(name, features={"f1": 1}, id=1)
    client.delete_model(name)
    client.create_model(name)
    assert batch == {"results": [client.feedback(name, **item) for item in items], "failed": 0}
    assert from_batch == (learned(client, name), client.predict(name, features={"f1": 1}, id=1))
    assert client.stats(name)["drift"]["count"] > 0


def test_items_that_meet_a_conflict_fail_alone(client, name):
    client.create_model(name)
    predicted = client.predict_batch(name, [{"id": 1, "text": text} for text in "aab"])
    assert [r.get("status") for r in predicted["results"]] == [None, None, "id_conflict"]
    labels = [{"id": id, "label": label} for id, label in [(2, 1), (1, 1), (1, 1), (1, -1)]]
    labelled = client.feedback_batch(name, labels)
    statuses = [result["status"] for result in labelled["results"]]
    assert statuses == ["unknown_id", "learned", "duplicate", "label_conflict"]
    assert (predicted["failed"], labelled["failed"]) == (1, 2)


@pytest.mark.parametrize(
    "bad", [{"text": "x", "label": 2}, {"text": 5, "label": 1}, {"text": "x"}, {"label": 1}, None]
)
def test_a_malformed_item_refuses_the_whole_batch(http, name, bad):
    http.put(f"/models/{name}")
    body = {"model": name, "items": [{"text": "x", "label": 1}, bad]}
    assert_error(http.post("/feedback/batch", json=body), 422, "invalid_input", "items[1]")
    assert http.get(f"/stats/{name}").json()["labels"] == 0


@pytest.mark.parametrize("classes", [[-1, 1], [0, 1], [False, True]])
def test_label_spellings(http, client, name, classes):
    client.create_model(name, {"classes": classes})
    labels = [0, False, "0", -1, "-1", "false", 0.0, 1.0, True, "1", "true", "+1"]
    client.feedback_batch(name, [{"features": {}, "label": label} for label in labels])
    confusion = client.stats(name)["window"]["confusion"]
    assert [sum(answers.values()) for answers in confusion.values()] == [7, 5]
    refused = http.post("/feedback", json={"model": name, "text": "x", "label": 2})
    assert_error(refused, 422, "invalid_input", str(classes).lower())


def test_unseen_and_missing_features_change_no_answer(client, name):
    client.create_model(name)
    client.feedback(name, features={"a": 1}, label=1)
    client.feedback(name, features={"z": 1}, label=-1)
    plain = client.predict(name, features={"a": 1}, remember=False)
    assert client.predict(name, features={"a": 1, "b": 7, "c": None}, remember=False) == plain


def test_one_name_with_two_types_is_two_features(client, name):
    client.create_model(name, SALC)
    client.feedback_batch(name, [{"features": {"zip": z}, "label": 1} for z in ("1012", 1012)])
    assert list(client.weights(name)) == ["zip", "zip=1012"]


@pytest.mark.parametrize(("spec", "most"), [(SALC, 0.01), ({}, 30)])
def test_a_rare_feature_gets_a_bounded_update(client, name, spec, most):
    client.create_model(name, spec)
    client.feedback_batch(name, [{"features": {"flag": 0, "x": 1}, "label": -1}] * 10_000)
    client.feedback(name, features={"flag": 1}, label=1)
    assert 0 < client.weights(name)["flag"] <= most


def test_predictions_write_nothing_into_a_model(client, name):
    items, answers = labelled_items(200), []
    for model, extremes in ((f"{name}.quiet", 0), (name, 1000)):
        client.create_model(model)
        client.feedback_batch(model, items[:100])
        client.predict_batch(model, [{"features": {"f1": 1e30, "new": -1e30}}] * extremes)
        client.feedback_batch(model, items[100:])
        probabilities = client.predict(model, features={"f1": 1})["probabilities"]
        answers.append((client.weights(model), probabilities))
    assert answers[0] == answers[1]


def test_late_unordered_labels_score_the_served_answers(client, name):
    client.create_model(name)
    client.predict_batch(name, [{"id": id, "text": "x"} for id in range(100)])
    time.sleep(0.01)
    client.update_model(name, {"label_ttl_seconds": 0.001})
    client.update_model(name, {"label_ttl_seconds": 3600})  # revives none
    client.predict_batch(name, [{"id": id, "text": "x"} for id in range(100, 1000)])
    labels = [{"id": id, "label": 1} for id in reversed(range(1000))]
    statuses = [result["status"] for result in client.feedback_batch(name, labels)["results"]]
    assert statuses == ["learned"] * 900 + ["unknown_id"] * 100
    # Every served answer was -1, though the model was right from the second label on.
    assert client.stats(name).items() >= {"accuracy": 0, "expired": 100, "pending": 0}.items()


def test_one_error_among_right_answers_is_no_drift(client, name):
    client.create_model(name)
    labels = [-1] * 2000 + [1] + [-1] * 2000
    results = client.feedback_batch(name, [{"text": "x", "label": y} for y in labels])["results"]
    assert [result["was_correct"] for result in results].count(False) == 1
    assert {result["drift_state"] for result in results} == {"stable"}


@pytest.mark.parametrize("spec", [{}, *(SALC | {"drift": {"kind": k}} for k in ("ddm", "adwin"))])
def test_one_change_is_one_drift_however_late_the_labels(client, name, spec):
    client.create_model(name, spec)
    items = labelled_items(2000, flip_every=1000, vocabulary=20)
    client.feedback_batch(name, items[:1000])
    late = list(enumerate(items[1000:1500]))
    client.predict_batch(name, [{"id": id, "features": item["features"]} for id, item in late])
    client.feedback_batch(name, [{"id": id, "label": item["label"]} for id, item in late])
    client.feedback_batch(name, items[1500:])
    drift = client.stats(name)["drift"]
    assert drift["count"] == 1
    assert 1000 < drift["last_revision"] < 1100


def test_rare_positives_show_in_recall_and_the_baseline(client, name):
    client.create_model(name)
    client.feedback_batch(name, [{"text": "x", "label": n % 500 == 499} for n in range(5000)])
    stats = client.stats(name)
    assert stats["accuracy"] == stats["baselines"]["majority"] == 0.998
    assert (stats["window"]["recall"], stats["window"]["precision"]) == (0, None)


def test_a_byte_order_mark_is_accepted(http, name):
    http.put(f"/models/{name}")
    body = f'{{"model": "{name}", "text": "x"}}'.encode("utf-8-sig")
    headers = {"Content-Type": "application/json; charset=utf-8"}
    assert http.post("/predict", content=body, headers=headers).status_code == 200


@pytest.mark.parametrize("labels", [[-1, 1], [1, -1]])
def test_one_label_of_each_class_is_enough_to_tell_those_two_apart(client, name, labels):
    client.create_model(name)
    items = [{"text": "Lunch"}, {"text": "Win a prize"}]
    client.feedback_batch(name, items, labels=labels)
    assert [own["prediction"] for own in client.predict_batch(name, items)["results"]] == labels
