import pytest

from driftline import DriftlineError


def assert_error(response, status, code, *phrases):
    body = response.json()
    assert (response.status_code, body.get("code")) == (status, code), body
    assert body.keys() == {"code", "detail"}
    for phrase in phrases:
        assert phrase in body["detail"]


def assert_raises(code, phrase, call, *arguments, **keywords):
    with pytest.raises(DriftlineError, match=phrase) as raised:
        call(*arguments, **keywords)
    assert raised.value.code == code


def learned(client, model):
    """All that a model has learned and counted. Its name and its archive are no part of that."""
    stats = client.stats(model)
    del stats["model"], stats["incarnation"], stats["examples"]
    return stats, list(client.weights(model, limit=10**9).items())
