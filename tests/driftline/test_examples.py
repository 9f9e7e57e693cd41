from datetime import UTC, datetime, timedelta, timezone

import httpx
import pytest

from app.schemas.replies import ExampleLine
from benchmarks.chaos.proxy import Proxy
from driftline import AsyncClient, Client, Example, examples, exchange
from tests.support.replies import assert_raises
from tests.support.tickets import QUEUES, tickets

TICKETS = tickets(25)
IDS = [ticket["id"] for ticket in TICKETS]


@pytest.fixture(autouse=True)
def taught(client, name, monkeypatch):
    monkeypatch.setattr(examples, "_PAGE_EXAMPLES", 10)
    monkeypatch.setattr(exchange, "_FIRST_PAUSE_SECONDS", 0)
    client.create_model(name, {"classes": QUEUES})
    client.feedback_batch(name, TICKETS)


@pytest.fixture
def proxy(sqlite_server):
    with Proxy(sqlite_server.port) as proxy:
        yield proxy


@pytest.fixture
def far(proxy):
    with Client(proxy.url.replace("redis", "http")) as client:
        yield client


def ids(listing):
    return [example["id"] for example in listing]


def weights(client, model):
    return [client.weights(model, class_=queue, limit=10**6) for queue in QUEUES]


def assert_is_twin(client, model, items, **spec):
    client.create_model(twin := f"{model}-twin", {"classes": QUEUES, **spec})
    client.feedback_batch(twin, items)
    assert weights(client, model) == weights(client, twin)


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({}, IDS),
        ({"id": "t3"}, ["t3"]),
        ({"id": "none"}, []),
        ({"limit": 0}, []),
        ({"limit": 13}, IDS[:13]),
        ({"to_revision": 20}, IDS[:20]),
        ({"from_revision": 6}, IDS[5:]),
    ],
)
def test_a_listing_selects_across_pages(client, name, selection, expected):
    assert ids(client.list_examples(name, **selection)) == expected


def test_a_listing_ends_though_labels_keep_coming_and_survives_a_lost_page(
    client, far, proxy, name
):
    trap, seen = proxy.cut_after(b"from_revision=11"), []
    for example in far.list_examples(name):
        seen.append(example["id"])
        client.feedback(name, text="more", label=example["label"])
    assert (seen, trap.left) == (IDS, 0)


def test_an_example_is_as_it_was_sent(client, name):
    sent = {"id": "a&b", "label": "legal", "text": "1\u20282\x853\n4", "features": {"n": 1.5}}
    client.feedback(name, **sent)
    (example,) = client.list_examples(name, id="a&b")
    assert sent.items() <= example.items()
    assert example.keys() == Example.__annotations__.keys() == {*ExampleLine.__struct_fields__}


def test_rolled_back_examples_are_listed_on_request(client, name):
    client.create_checkpoint(name, "good")
    client.feedback(name, id="bad", text="x", label="legal")
    client.roll_back(name, "good")
    assert ids(client.list_examples(name)) == IDS
    assert ids(client.list_examples(name, rolled_back=True)) == [*IDS, "bad"]


def test_a_relabelling_needs_only_the_id_and_keeps_the_weight(client, name):
    last = {"id": "heavy", "text": "any1", "label": "legal", "weight": 3}
    client.feedback(name, **last)
    moved = [{"id": own["id"], "label": "sales"} for own in TICKETS if own["label"] != "sales"][:3]

    assert client.relabel(name, "heavy", "sales")["rebuild"] == "from_start"
    client.feedback(name, **moved[0], amend=True)
    assert not client.feedback_batch(name, [own | {"amend": True} for own in moved[1:]])["failed"]

    assert client.rebuild_status(name, wait=True)["state"] == "done"
    changed = {"heavy", *ids(moved)}
    right = [own | {"label": "sales"} if own["id"] in changed else own for own in [*TICKETS, last]]
    assert_is_twin(client, name, right)


def test_erasing_waits_for_the_rebuild(client, name):
    assert client.erase_examples(name, id="t0", wait=False)["erased"] == 1
    erasure = client.erase_examples(name, from_revision=11, to_revision=20)
    assert (erasure["erased"], erasure["rebuild"]["state"]) == (10, "done")
    assert_is_twin(client, name, TICKETS[1:10] + TICKETS[20:])
    assert_raises("unknown_id", "No example is kept", client.erase_examples, name, id="t0")
    assert_raises("invalid_input", "Say which", client.erase_examples, name)


def test_a_time_needs_its_zone(client, name):
    client.feedback(name, id="late", text="x", label="legal")
    time = datetime.fromisoformat(next(client.list_examples(name, id="late"))["time"])
    naive = time.astimezone(UTC).replace(tzinfo=None)
    assert_raises("invalid_input", "time zone", client.erase_examples, name, from_time=naive)
    east = time.astimezone(timezone(timedelta(hours=5, minutes=30)))
    assert ids(client.list_examples(name, from_time=east.isoformat())) == ["late"]
    assert client.erase_examples(name, from_time=east, to_time=east)["erased"] == 1
    assert ids(client.list_examples(name)) == IDS


def test_a_lost_reply_fails_no_erasure_by_id_and_repeats_no_other_change(far, proxy, name):
    trap = proxy.cut_after(b"DELETE")
    erasure = far.erase_examples(name, id="t0")
    assert (erasure["erased"], erasure["rebuild"]["state"], trap.left) == (1, "done", 0)

    proxy.cut_after(b"DELETE")
    assert_raises("unreachable", "No reply", far.erase_examples, name, from_revision=25)
    proxy.cut_after(b"POST")
    assert_raises("unreachable", "No reply", far.rebuild, name)


def test_classes_are_renamed_and_merged(client, name):
    assert "rebuild" not in client.rename_classes(name, {"legal": "law"})
    spec = client.rename_classes(name, {"sales": "billing"})
    assert (spec["classes"], spec["rebuild"]["state"]) == (["billing", "law"], "done")


def test_a_rebuild_changes_fields(client, name):
    assert client.rebuild_status(name, wait=True)["state"] == "none"
    assert client.rebuild(name, {"word_pairs": True})["state"] == "done"
    assert_is_twin(client, name, TICKETS, word_pairs=True)


def test_no_wait_outlasts_the_timeout(monkeypatch):
    requests = []

    def answer(request):
        requests.append(request)
        return httpx.Response(200, json={"model": "m", "state": "running", "revision": 1})

    with Client("http://127.0.0.1:1", timeout=4) as client:
        monkeypatch.setattr(client._http, "send", answer)
        client.update_model("m", {})
        client.promote("m")
        assert client.rebuild("m", wait=5)["state"] == "running"
    assert [own.extensions["timeout"]["read"] for own in requests] == [14, 14, 4, 4, 4, 4]
    assert [float(own.url.params["wait"]) for own in requests[3:]] == [2, 2, 1]


@pytest.mark.anyio
async def test_the_async_client_lists_and_erases(sqlite_server, name):
    async with AsyncClient(sqlite_server.url) as client:
        assert (await client.erase_examples(name, id="t0"))["rebuild"]["state"] == "done"
        assert [example["id"] async for example in client.list_examples(name)] == IDS[1:]
