"""Freezing a model, amending a label, erasing a prediction, and the weights as CSV."""

import csv
import io

import pytest

from driftline import DriftlineError
from tests.support.replies import assert_error
from tests.support.streams import labelled_items


def test_a_frozen_model_scores_labels_and_learns_nothing(client, name):
    items, twin = labelled_items(900, flip_every=300), f"{name}.twin"
    for model in (name, twin):
        client.create_model(model)
        client.feedback_batch(model, items[:300])
    client.update_model(name, {"frozen": True})
    waiting = client.predict(name, id=1, features=items[0]["features"])
    assert client.feedback(name, id=1, label=waiting["prediction"])["was_correct"]
    assert client.feedback(name, id=1, label=waiting["prediction"])["status"] == "duplicate"
    assert {r["status"] for r in client.feedback_batch(name, items[300:600])["results"]} == {
        "not_learned"
    }

    stats = client.stats(name)
    assert (stats["labels"], stats["unlearned_labels"], stats["drift"]["count"]) == (601, 301, 0)
    assert stats["accuracy"] < 0.6
    client.update_model(name, {"frozen": False})
    answers = []
    for model in (name, twin):
        assert client.feedback_batch(model, items[600:])["results"][0]["status"] == "learned"
        answers.append(client.predict(model, features={"f1": 1})["probabilities"])
    assert (client.weights(name), answers[0]) == (client.weights(twin), answers[1])


def test_without_an_archive_an_amendment_is_one_more_label_and_is_not_scored(http, client, name):
    twin = f"{name}.twin"
    for model in (name, twin):
        client.create_model(model, {"max_examples": 0})
        client.feedback(model, id=1, text="x", label=1, amend=True)  # nothing to amend yet
    before = client.stats(name)
    amended = client.feedback(name, id=1, text="x", label=-1, amend=True)
    assert (amended["status"], amended["was_correct"]) == ("learned", None)
    assert client.feedback(name, id=1, text="x", label=-1, amend=True)["status"] == "duplicate"
    client.feedback(twin, text="x", label=-1)
    assert client.weights(name) == client.weights(twin)

    after = client.stats(name)
    assert (before["amended_labels"], after["amended_labels"], after["labels"]) == (0, 1, 1)
    assert after["window"] == before["window"]
    body = {"model": name, "id": 1, "label": 1}
    assert_error(http.post("/feedback", json=body), 409, "label_conflict", "amend")
    for blank in ({}, {"text": ""}):
        refused = http.post("/feedback", json=body | blank | {"amend": True})
        assert_error(refused, 404, "unknown_id", "instance")


def test_an_amendment_needs_an_id_and_comes_once_in_a_batch(http, client, name):
    client.create_model(name)
    amendment = {"text": "x", "label": 1, "amend": True}
    assert_error(
        http.post("/feedback", json=amendment | {"model": name}), 422, "invalid_input", "'id'"
    )
    items = [amendment | {"id": 1}, amendment | {"id": "1", "label": -1}]
    refused = http.post("/feedback/batch", json={"model": name, "items": items})
    assert_error(refused, 422, "invalid_input", "items[1]", "twice")


def test_a_class_taught_only_by_amendments_outlives_an_added_one(client, name):
    client.create_model(name, {"classes": ["ham", "spam"]})
    for id in range(20):
        client.feedback(name, id=id, text="pills" if id % 2 else "lunch", label="ham")
        if id % 2:
            client.feedback(name, id=id, text="pills", label="spam", amend=True, weight=3)
    client.update_model(name, {"classes": ["ham", "spam", "news"]})
    assert client.predict(name, text="pills")["prediction"] == "spam"


@pytest.mark.parametrize("id", [7, "a/b?c#d %2F", "..", "é\n"])
def test_an_erased_prediction_is_gone(client, name, id):
    client.create_model(name)
    client.predict_batch(name, [{"id": id, "text": "x"}, {"id": "other", "text": "x"}])
    client.erase_prediction(name, id)
    assert client.stats(name).items() >= {"pending": 1, "expired": 0, "evicted": 0}.items()
    for call in (
        lambda: client.erase_prediction(name, id),
        lambda: client.feedback(name, id=id, label=1),
    ):
        with pytest.raises(DriftlineError) as raised:
            call()
        assert raised.value.code == "unknown_id"


def test_weights_come_as_csv_that_holds_no_formula(http, client, name):
    client.create_model(name, {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}})
    features = {"=1+1": -5, " @x": 4, "'q": 3, 'a,"b"\n': 2, "é": 0.1}
    client.feedback(name, features=features, label=1)
    reply = http.get(f"/models/{name}/weights?format=csv")
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    rows = csv.reader(io.StringIO(reply.content.decode("utf-8-sig")), quoting=csv.QUOTE_NONNUMERIC)
    expected = [["'=1+1", -5], ["' @x", 4], ["''q", 3], ['a,"b"\n', 2], ["é", 0.1]]
    assert list(rows) == [["feature", "weight"], *expected]
