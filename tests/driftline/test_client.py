import asyncio
import dataclasses
import pickle
import subprocess
import sys
from types import MappingProxyType
from uuid import UUID

import numpy as np
import pytest
from scipy import sparse

from app.schemas import replies as server_replies
from benchmarks.chaos.proxy import Proxy
from driftline import AsyncClient, Client, DriftlineError, encoding, exchange, replies
from tests.support.replies import assert_raises

COUNTING = {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}}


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


def test_numpy_keys_and_uuids_are_sent_as_their_text(client, name):
    client.create_model(name, COUNTING)
    first, second = UUID(int=1), UUID(int=2)
    items = [{"features": {np.int32(7): 0.5}}] * 2
    assert client.predict_batch(name, items, ids=[first, second])["results"][0]["id"] == str(first)
    client.feedback(name, id=first, label=1)
    client.erase_prediction(name, second)
    assert (client.weights(name), client.stats(name)["pending"]) == ({"7": 0.5}, 0)


def test_a_slice_of_one_row_is_sent_and_its_masked_gaps_are_null(client, name):
    client.create_model(name, {"learner": {"kind": "salc"}})
    xs = np.ma.masked_invalid([[np.nan, 2.0], [3.0, 4.0]])
    client.feedback(name, features=xs[:1], label=1)
    assert list(client.weights(name)) == ["1"]


@pytest.mark.parametrize(("value", "message"), [(np.inf, "'a' is inf"), (object(), "object")])
def test_what_cannot_be_sent_is_our_error(client, name, value, message):
    with pytest.raises(DriftlineError, match=message):
        client.predict(name, features={"a": value})


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_matrices_and_their_rows_are_sent(client, name, kind):
    client.create_model(name, COUNTING)
    xs = kind([[0, 0.5, 0], [0.25, 0, 0]])
    learned = client.feedback_batch(name, xs, labels=np.array([1, -1]), ids=["a", "b"])
    assert [result["id"] for result in learned["results"]] == ["a", "b"]
    assert client.weights(name) == {"1": 0.5, "0": -0.25}
    assert [p["score"] for p in client.predict_batch(name, xs)["results"]] == [0.25, -0.0625]
    first = xs.tocsr()[0] if sparse.issparse(xs) else xs[0]
    assert client.predict(name, features=first)["score"] == 0.25
    assert_raises(
        "invalid_input", "2 rows, and 1 labels", client.feedback_batch, name, xs, labels=[1]
    )


@pytest.mark.parametrize("limit", [("_MOST_ITEMS", 2), ("_MOST_BYTES", 200)])
def test_a_large_batch_goes_in_parts_and_an_error_counts_through_them(
    client, name, monkeypatch, limit
):
    monkeypatch.setattr(encoding, *limit)
    client.create_model(name)
    items = [{"text": "x" * 20, "label": 1}] * 5
    assert [r["revision"] for r in client.feedback_batch(name, items)["results"]] == [1, 2, 3, 4, 5]
    phrase = r"items\[5\].* first 4 items"
    assert_raises(
        "invalid_input", phrase, client.feedback_batch, name, [*items, items[0] | {"label": 7}]
    )


def test_what_is_safe_is_sent_again_after_a_lost_reply(sqlite_server, client, name, monkeypatch):
    monkeypatch.setattr(exchange, "_FIRST_PAUSE_SECONDS", 0)
    client.create_model(name, COUNTING | {"challenger": {}})
    with Proxy(sqlite_server.port) as proxy, Client(proxy.url.replace("redis", "http")) as far:
        proxy.cut_after(b'"model"', commands=2)
        assert far.feedback(name, features={"a": 0.25}, label=1)["status"] == "duplicate"
        proxy.cut_after(b'"model"', commands=2)
        far.predict(name, text="x")
        assert (client.weights(name), client.stats(name)["pending"]) == ({"a": 0.25}, 1)

        proxy.cut_after(b'"model"', commands=4)
        assert_raises("unreachable", "No reply", far.predict, name, text="x")
        proxy.cut_after(b"/promote")
        assert_raises("unreachable", "No reply", far.promote, name)


@pytest.mark.anyio
async def test_the_async_client_has_the_same_methods(sqlite_server, name):
    public = [{n for n in dir(kind) if not n.startswith("_")} for kind in (Client, AsyncClient)]
    assert public[0] ^ public[1] == {"close", "aclose"}
    async with AsyncClient(sqlite_server.url) as client:
        await client.create_model(name)
        await asyncio.gather(*(client.feedback(name, text="x", label=1) for _ in range(5)))
        assert (await client.stats(name))["labels"] == 5
        with pytest.raises(DriftlineError, match="No model named"):
            await client.stats(f"{name}.not")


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
        *("ContestStats", "ContenderStats", "HistoryPoint", "HistoryPage", "Event", "EventPage"),
        *("Rebuild", "Erasure", "DecisionStats", "RankedClass"),
    ],
)
def test_the_clients_types_have_the_servers_fields(shape):
    extended = {"Feedback": "Amendment"}
    fullest = getattr(server_replies, extended.get(shape, shape))
    sent = [field.name for field in dataclasses.fields(fullest)]
    assert list(getattr(replies, shape).__annotations__) == sent


def test_importing_it_loads_no_server():
    script = "import sys, driftline; print({'app', 'numpy', 'fastapi'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
