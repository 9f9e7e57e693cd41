"""Checkpoints and rollback."""

import pytest

from tests.support.replies import assert_error, assert_raises, learned
from tests.support.streams import labelled_items
from tests.support.waiting import wait_until

GOOD = labelled_items(600)
BAD = [item | {"label": -item["label"]} for item in GOOD[:200]]


def names(client, model):
    return [checkpoint["name"] for checkpoint in client.list_checkpoints(model)]


def without_revisions(client, model):
    stats, weights = learned(client, model)
    del stats["revision"], stats["drift"]["last_revision"]
    return stats, weights


def test_a_rollback_undoes_bad_labels_and_keeps_the_ids(client, name):
    twin = f"{name}.twin"
    for model in (name, twin):
        client.create_model(model)
        client.feedback_batch(model, GOOD[:300])
    assert client.create_checkpoint(name, "good")["revision"] == 300
    for model in (name, twin):
        client.predict(model, id="waiting", features=GOOD[0]["features"])
    client.feedback_batch(name, [item | {"id": n} for n, item in enumerate(BAD)])
    assert client.weights(name) != client.weights(twin)

    assert client.roll_back(name, "good") == client.stats(name)["revision"] == 501
    assert client.feedback(name, id=0, **BAD[0])["status"] == "duplicate"
    for model in (name, twin):
        assert client.feedback(model, id="waiting", label=1)["status"] == "learned"
        client.feedback_batch(model, GOOD[300:])
    assert without_revisions(client, name) == without_revisions(client, twin)


def test_a_rollback_can_be_undone_even_after_it_was_sent_twice(client, name):
    client.create_model(name)
    client.create_checkpoint(name, "blank")
    client.feedback_batch(name, GOOD)
    before = without_revisions(client, name)
    assert [client.roll_back(name, "blank") for _ in range(2)] == [601, 601]
    assert (client.weights(name), names(client, name)) == ({}, ["blank", "undo"])
    client.feedback(name, text="later", label=1)
    later = without_revisions(client, name)
    for _ in range(2):
        client.roll_back(name, "undo")
        assert without_revisions(client, name) == before
    client.roll_back(name, "redo")
    assert without_revisions(client, name) == later


def test_undoing_a_promotion_does_not_undo_the_rollback_before_it(client, name):
    client.create_model(name, {"challenger": {}})
    client.create_checkpoint(name, "blank")
    client.feedback_batch(name, BAD)
    client.roll_back(name, "blank")
    client.promote(name)
    client.roll_back(name, "undo")
    assert client.weights(name) == {}


def test_live_settings_stay_but_for_the_cap(client, name):
    client.create_model(name, {"classes": ["a", "b"]})
    client.feedback(name, text="one two three four five", label="a")
    client.create_checkpoint(name, "c")
    changes = {"classes": ["a", "b", "c"], "window": 7, "frozen": True}
    client.update_model(name, changes | {"max_weights": 3})
    client.roll_back(name, "c")
    assert client.get_model(name).items() >= (changes | {"max_weights": 100_000}).items()
    assert "word:five" in client.weights(name, class_="a")
    assert client.feedback(name, text="x", label="c")["status"] == "not_learned"


def test_a_name_holds_one_revision(http, client, name):
    client.create_model(name)
    url = f"/models/{name}/checkpoints/2026-01-05T09:30"
    first, again = http.put(url), http.put(url)
    assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    client.feedback(name, text="x", label=1)
    assert_error(http.put(url), 409, "checkpoint_conflict", "revision 0")
    assert http.delete(url).status_code == 204
    assert_error(http.delete(url), 404, "unknown_checkpoint")
    assert_raises("unknown_checkpoint", "'gone'", client.roll_back, name, "gone")
    assert (names(client, name), client.stats(name)["revision"]) == ([], 1)


@pytest.mark.parametrize("title", ["undo", "auto-1", "a b", "é", ".", "x" * 65])
def test_some_names_are_refused(client, name, title):
    client.create_model(name)
    assert_raises("invalid_input", "cannot name", client.create_checkpoint, name, title)


def test_named_checkpoints_are_bounded(client, name):
    client.create_model(name)
    for number in range(20):
        client.create_checkpoint(name, str(number))
    assert_raises("too_large", "20 named", client.create_checkpoint, name, "more")


def test_the_latest_automatic_ones_are_kept(client, name):
    client.create_model(name, {"automatic_checkpoints": 2, "checkpoint_every_seconds": 1})
    client.create_checkpoint(name, "mine")
    for revision in (1, 2, 3):
        client.feedback(name, **GOOD[revision])
        wait_until(lambda revision=revision: f"auto-{revision}" in names(client, name))
    assert names(client, name) == ["mine", "auto-2", "auto-3"]
    client.roll_back(name, "auto-2")
    assert client.stats(name)["labels"] == 2
    client.update_model(name, {"automatic_checkpoints": 0})
    assert wait_until(lambda: names(client, name) == ["mine", "undo"])
