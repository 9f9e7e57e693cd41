"""What a prediction's reply has under `top_k` and the settings for review."""

import pytest

from tests.support.replies import assert_error

PLAIN = {"model", "id", "prediction", "score", "probabilities", "revision"}


@pytest.mark.parametrize("classes", [3, 30])
def test_top_k_lists_the_best_classes_first(client, name, classes):
    client.create_model(name, {"classes": list(range(classes))})
    labels = list(range(classes)) * 5
    client.feedback_batch(name, [{"text": f"topic{label}"} for label in labels], labels=labels)
    item = {"text": "topic2 topic2 topic1"}
    every = client.predict(name, **item)["probabilities"]

    answer = client.predict(name, **item, top_k=2)
    assert answer["top"] == [{"label": k, "probability": every[str(k)]} for k in (2, 1)]
    assert answer["probabilities"] == {"2": every["2"], "1": every["1"]}
    results = client.predict_batch(name, [item, item | {"top_k": 1}], top_k=20)["results"]
    assert [len(own["top"]) for own in results] == [min(classes, 20), 1]


@pytest.mark.parametrize("top_k", [0, 21, "3"])
def test_a_wrong_top_k(http, top_k):
    reply = http.post("/predict", json={"model": "any", "text": "x", "top_k": top_k})
    assert_error(reply, 422, "invalid_input", "'top_k'")


def test_a_reply_has_the_marks_of_the_settings_that_are_on(client, name):
    client.create_model(name)
    for changes, marks in (
        ({}, set()),
        ({"review_budget": 0.01}, {"flagged", "review"}),
        ({"target_precision": 0.9}, {"flagged", "unsure", "review"}),
        ({"review_budget": None}, {"unsure", "review"}),
        ({"target_precision": None}, set()),
    ):
        client.update_model(name, changes)
        assert client.predict(name, text="x").keys() == PLAIN | marks
        assert (client.stats(name)["decisions"] is not None) == bool(marks)


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        ({"classes": [1, 2, 3], "review_budget": 0.01}, "'review_budget' is for two classes"),
        ({"review_budget": 1}, "'review_budget'"),
        ({"target_precision": 97}, "'target_precision'"),
    ],
)
def test_wrong_settings(http, name, spec, phrase):
    assert_error(http.put(f"/models/{name}", json=spec), 422, "invalid_input", phrase)
