"""Under a fixed `on_expiry` label, a reported label waits for its prediction to expire."""

import pytest

from tests.app.api.test_expiry import SPEC
from tests.support.replies import assert_raises
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def _one_held(client, name):
    client.create_model(name, SPEC | {"on_expiry": {"label": "ham"}})
    client.predict_batch(name, [{"id": id, "features": {id: 0.25}} for id in ("silent", "held")])
    assert client.feedback(name, id="held", label="spam")["status"] == "held"


def figures(client, name, *keys):
    stats = client.stats(name)
    return [stats[key] for key in keys]


def expire_all(client, name):
    client.update_model(name, {"label_ttl_seconds": 0.001})
    wait_until(lambda: figures(client, name, "pending", "held") == [0, 0])


def test_it_is_counted_and_its_id_is_used_at_once(client, name):
    assert figures(client, name, "held", "pending") == [1, 1]
    assert client.weights(name) == {}
    assert client.feedback(name, id="held", label="spam")["status"] == "duplicate"
    assert_raises("label_conflict", "another", client.feedback, name, id="held", label="ham")
    assert_raises("id_conflict", "labelled", client.predict, name, id="held", text="again")
    expire_all(client, name)
    assert client.weights(name) == {"silent": -0.25, "held": 0.25}
    assert figures(client, name, "expired", "evicted", "assumed_labels") == [1, 0, 1]


def test_it_is_learned_without_any_request(client, name):
    client.update_model(name, {"label_ttl_seconds": 1})
    assert wait_until(lambda: client.weights(name).get("held")) == 0.25


def test_only_the_last_amendment_is_learned(client, name):
    amendment = {"id": "held", "features": {"other": 0.25}, "label": "ham", "amend": True}
    assert client.feedback(name, **amendment)["status"] == "held"
    expire_all(client, name)
    assert client.weights(name) == {"silent": -0.25, "other": -0.25}


@pytest.mark.parametrize("rule", [None, {"as_served": True}])
def test_without_a_fixed_label_it_is_learned_at_once(client, name, rule):
    client.update_model(name, {"on_expiry": rule})
    assert client.weights(name) == {"held": 0.25}
    assert client.feedback(name, id="silent", label="ham")["status"] == "learned"


def test_under_another_fixed_label_it_stays_held(client, name):
    client.update_model(name, {"on_expiry": {"label": "spam", "weight": 2}})
    assert client.weights(name) == {}
    expire_all(client, name)
    assert client.weights(name) == {"silent": 0.5, "held": 0.25}


def test_a_label_after_the_expiry_is_learned_at_once(client, name):
    expire_all(client, name)
    late = client.feedback(name, id="silent", features={"late": 0.25}, label="spam")
    assert (late["status"], client.weights(name)["late"]) == ("learned", 0.25)


@pytest.mark.parametrize(("stays_frozen", "learned"), [(False, 2), (True, 0)])
def test_a_frozen_model_holds_labels_and_learns_those_that_mature_once_it_has_thawed(
    client, name, stays_frozen, learned
):
    client.update_model(name, {"frozen": True})
    assert client.feedback(name, id="silent", label="spam")["status"] == "held"
    client.update_model(name, {"frozen": stays_frozen})
    expire_all(client, name)
    assert len(client.weights(name)) == learned
    assert figures(client, name, "labels", "unlearned_labels") == [2, 2 - learned]
