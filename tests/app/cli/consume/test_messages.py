"""What becomes of each kind of message."""

import json

import httpx
import pytest

from app import limits
from app.cli.consume.items import item_of
from app.cli.consume.queue import Message
from tests.support.waiting import wait_until


def answers(broker):
    return [json.loads(message["data"]) for message in broker.read("out")]


def test_labels_teach_what_the_batch_route_would(broker, drain, client, model):
    labels = [{"text": f"w{n % 7} v{n % 5}", "label": ["ham", "spam"][n % 2]} for n in range(250)]
    client.create_model(f"{model}-twin", {"classes": ["ham", "spam"]})
    client.feedback_batch(f"{model}-twin", labels)
    broker.put("in", *labels)

    printed = drain(broker, "labels", "--batch", 40)

    assert client.weights(model) == client.weights(f"{model}-twin")
    assert printed.endswith(" lag=0 waiting=0 learned=250\n")


def test_a_prediction_is_written_with_an_id_that_takes_a_label(broker, drain, client, model):
    unstored = {"text": "d", "id": "d", "remember": False, "explain": True}
    broker.put("in", {"text": "a", "id": 7}, {"text": "b"}, {"text": "b", "id": None}, unstored)
    drain(broker, "instances")

    own, first, second, explained = sorted(answers(broker), key=lambda answer: answer["source"])
    assert (own["id"], own["prediction"], explained["id"]) == (7, "ham", "d")
    assert "explanation" in explained
    for answer in (first, second):
        assert answer["id"].startswith(answer["source"])
        assert client.feedback(model, id=answer["id"], label="spam")["status"] == "learned"


def test_bad_messages_are_set_aside_with_their_reasons(broker, drain, client, model):
    good = b'{"text": "fine", "label": "ham"}'
    reasons = {
        b"secret \x1b[2J": "not a JSON object",
        b"": "not a JSON object",
        b"[1]": "not a JSON object",
        good + b"," + good: "not a JSON object",
        b'{"features":' + b"[" * 5000: "not a JSON object",
        b'{"text": "\xff", "label": "ham"}': "UTF-8",
        b"{}": "'label' is required",
        b'{"text": "a", "label": "secret"}': "secret",
        b'{"text": "a", "label": "ham", "colour": 1}': "'colour' is not a known field",
        b'{"features": {"size": NaN}, "label": "ham"}': "size",
        b'{"label": "ham"}': "needs the 'id'",
        b'{"text": "a", "label": "ham", "amend": true}': "send its 'id'",
        b'{"id": "taken", "label": "spam"}': "another label",
    }
    client.feedback(model, id="taken", text="a", label="ham")
    broker.put("in", *(message for bad in reasons for message in (bad, good)))

    printed = drain(broker, "labels")

    letters = broker.read("in.dead")
    assert sorted(letter["data"] for letter in letters) == sorted(reasons)
    for letter in letters:
        assert reasons[letter["data"]] in letter["detail"].decode()
        assert letter["source"].startswith(b"in/")
        assert b"items[" not in letter["detail"]
    assert {letter["code"] for letter in letters} == {b"invalid_input", b"label_conflict"}
    assert client.stats(model)["labels"] == 1 + len(reasons)
    assert f"dead={len(reasons)}" in printed
    assert "secret" not in printed


def test_half_a_surrogate_pair_is_the_servers_to_judge(streams, drain, sqlite_server, model):
    body = b'{"text": "cut \\ud83c", "\\ud83c": 1, "id": "\\ud83c"}'
    assert item_of(Message("in/1-0", (1, 0), 1, body, None)).json == body

    cut = {"text": "cut \ud83c"}
    reply = httpx.post(
        f"{sqlite_server.url}/predict",
        content=json.dumps(cut | {"model": model}),
        headers={"Content-Type": "application/json"},
    )
    streams.put("in", cut)
    drain(streams, "instances")
    assert len(streams.read("out" if reply.is_success else "in.dead")) == 1


def test_a_message_past_the_limit_of_a_body_is_not_sent():
    message = Message("in/1-0", (1, 0), 1, bytes(limits.BODY_BYTES), None)
    assert item_of(message).code == "too_large"


def test_an_id_that_is_in_use(streams, drain, client, model):
    client.feedback(model, id="labelled", text="a", label="spam")
    client.predict(model, id="waiting", text="a")
    streams.put("in", {"id": "labelled", "text": "a"}, {"id": "waiting", "text": "another"})
    drain(streams, "instances")

    assert [(own["id"], own["already_labelled"]) for own in answers(streams)] == [
        ("labelled", True)
    ]
    assert [letter["code"] for letter in streams.read("in.dead")] == [b"id_conflict"]


def test_a_label_waits_for_its_prediction_and_its_amendments_for_it(broker, start, client, model):
    amendments = [{"id": "a", "label": label, "amend": True} for label in ("spam", "ham", "spam")]
    broker.put("in", {"id": "a", "label": "ham"}, *amendments, {"text": "other", "label": "ham"})
    consumer = start(broker, "labels", "--until-empty")
    wait_until(lambda: client.stats(model)["labels"] == 1)

    client.predict(model, id="a", text="late")

    assert consumer.process.wait() == 0
    assert [example["label"] for example in client.list_examples(model, id="a")] == ["spam"]
    assert client.stats(model)["amended_labels"] == 3
    assert broker.read("in.dead") == []


def test_labels_are_given_up_even_if_they_fill_the_room(broker, drain, client, model, monkeypatch):
    monkeypatch.setattr("app.cli.consume.waiting._MOST", 2)
    orphans = [{"id": n, "label": "ham"} for n in range(4)]
    broker.put("in", *orphans, {"text": "a", "label": "ham"})
    drain(broker, "labels", "--wait-seconds", 0.3, "--batch", 2)

    assert [letter["code"] for letter in broker.read("in.dead")] == [b"unknown_id"] * 4
    assert client.stats(model)["labels"] == 1


@pytest.mark.parametrize(
    "other",
    [
        Message("in/0/5", (0, 5), 2, b'{"text": "a"}', None),
        Message("in/0/5", (0, 5), 1, b'{"text": "b"}', None),
        Message("in/1/5", (1, 5), 1, b'{"text": "a"}', None),
        Message("of/0/5", (0, 5), 1, b'{"text": "a"}', None),
    ],
)
def test_an_id_from_a_position_is_no_other_messages(other):
    assert item_of(other).id != item_of(Message("in/0/5", (0, 5), 1, b'{"text": "a"}', None)).id
