import dataclasses
import pickle
import subprocess
import sys
from types import MappingProxyType

import numpy as np
import pytest

from app.models import answers
from driftline import Client, DriftlineError, replies


@pytest.fixture
def client(sqlite_server):
    with Client(sqlite_server.url) as client:
        yield client


def test_an_error_carries_the_servers_code(client, name):
    with pytest.raises(DriftlineError, match="No model named") as raised:
        client.stats(name)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.status) == ("unknown_model", 404)


@pytest.mark.parametrize("bad", ["", "..", "a?b", "a#b", "a/weights"])
def test_a_name_cannot_reach_another_route(client, bad):
    client.create_model("a")
    with pytest.raises(DriftlineError):
        client.get_model(bad)


def test_numpy_values_and_other_containers_are_sent(client, name):
    client.create_model(name, {"learner": {"kind": "salc"}})
    features = MappingProxyType({"a": np.float32(1), "b": np.ones(1), "c": range(2)})
    client.feedback(name, features=features, label=np.int64(1))
    assert list(client.weights(name)) == ["a", "b.0", "c.1"]


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "'a' is nan"), ("\ud800", "surrogate"), (object(), "object")]
)
def test_what_cannot_be_sent_is_our_error(client, name, value, message):
    with pytest.raises(DriftlineError, match=message):
        client.predict(name, features={"a": value})


def test_a_url_needs_its_scheme():
    with pytest.raises(DriftlineError, match="http://"):
        Client("localhost:8000")


def test_listings_follow_every_page(client, name):
    names = [f"{name}.{n:03}" for n in range(101)]
    for each in names:
        client.create_model(each)
    assert [m["name"] for m in client.list_models() if m["name"].startswith(name)] == names
    for each in names:
        client.delete_model(each)


@pytest.mark.parametrize(
    "shape",
    [
        *("Prediction", "Explanation", "Contribution", "Feedback", "FailedItem"),
        *("Stats", "WindowStats", "ClassStats", "Baselines", "DriftStats"),
    ],
)
def test_the_clients_types_have_the_servers_fields(shape):
    fullest = getattr(answers, "ExplainedPrediction" if shape == "Prediction" else shape)
    sent = [field.name for field in dataclasses.fields(fullest)]
    assert list(getattr(replies, shape).__annotations__) == sent


def test_importing_it_loads_no_server():
    script = "import sys, driftline; print({'app', 'numba', 'fastapi'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
