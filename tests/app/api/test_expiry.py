"""Learning the predictions that get no label."""

import pytest

from tests.support.replies import assert_raises
from tests.support.waiting import wait_until

SPEC = {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}, "classes": ["ham", "spam"]}


@pytest.mark.parametrize(
    ("rule", "weight"),
    [
        ({"label": "spam"}, 0.25),
        ({"as_served": True}, -0.25),
        ({"label": "spam", "weight": 2}, 0.5),
    ],
)
def test_an_expired_or_evicted_prediction_is_learned(client, name, rule, weight):
    client.create_model(name, SPEC | {"on_expiry": {"weight": 1} | rule, "max_pending": 3})
    ids = ("evicted", "reported", "confirmed", "silent")
    client.predict_batch(name, [{"id": id, "features": {id: 0.25}} for id in ids])
    client.feedback(name, id="reported", label="spam")
    client.feedback(name, id="confirmed", label="ham")
    early = r"of the last [\d.e-]+ seconds, and not 30 days, since older ones were evicted"
    assert_raises("unknown_id", early, client.feedback, name, id="evicted", label="ham")
    client.update_model(name, {"label_ttl_seconds": 0.001})

    assumed = {"silent": weight, "evicted": weight}
    assert client.weights(name) == {"reported": 0.25, "confirmed": -0.25} | assumed
    figures = {"labels": 2, "assumed_labels": 2, "expired": 1, "evicted": 1}
    figures["accuracy"] = 0.25 if "label" in rule else 0.5  # a fixed label is the truth
    mistakes = {"reported_mistakes": 1, "reported_mistakes_per_prediction": 0.25}
    assert client.stats(name).items() >= (figures | mistakes).items()
    assert_raises(
        "unknown_id", r"last 0.001 seconds\. Send", client.feedback, name, id="silent", label="ham"
    )


def test_it_happens_without_any_request(client, name):
    client.create_model(name, SPEC | {"on_expiry": {"label": "ham"}, "label_ttl_seconds": 0.2})
    client.predict(name, features={"a": 0.25})
    assert wait_until(lambda: client.weights(name)) == {"a": -0.25}


def test_nothing_is_assumed_while_frozen_or_of_what_expired_before(client, name):
    client.create_model(name, SPEC | {"label_ttl_seconds": 0.001})
    client.predict(name, text="before")
    wait_until(lambda: client.stats(name)["expired"])
    client.update_model(name, {"on_expiry": {"label": "ham"}})
    client.update_model(name, {"frozen": True})
    client.predict(name, text="frozen")
    wait_until(lambda: client.stats(name)["expired"] == 2)
    client.update_model(name, {"frozen": False})
    stats = client.stats(name)
    assert (stats["assumed_labels"], stats["unlearned_labels"], client.weights(name)) == (0, 0, {})


@pytest.mark.parametrize(
    "rule", [{}, {"label": "ham", "as_served": True}, {"label": "eggs"}, "ham", {"weight": 0}]
)
def test_a_bad_rule_is_refused(client, name, rule):
    assert_raises(
        "invalid_input", "on_expiry", client.create_model, name, SPEC | {"on_expiry": rule}
    )
