"""Kills, stops and outages. The gate stops a consumer between storing and acknowledging."""

import json
import random
import signal

import pytest

from driftline import DriftlineError
from tests.support.waiting import wait_until


def instances(count):
    return [{"text": f"word{n}"} for n in range(count)]


def labels(count):
    return [instance | {"label": "ham"} for instance in instances(count)]


def stop_at(gate, start, broker, kind, condition, *flags):
    gate.stops_at = lambda items: any(map(condition, items))
    consumer = start(broker, kind, "--url", gate.url, *flags)
    assert gate.has_stopped.wait(60)
    return consumer


def test_a_kill_after_storing_predictions(broker, gate, start, drain, client, model):
    broker.put("in", {"text": 1}, *instances(12), {"id": "x", "text": "x"}, {"text": 2})
    stop_at(gate, start, broker, "instances", lambda item: item["id"] == "x").kill()
    client.feedback(model, id="x", label="spam")

    drain(broker, "instances", *broker.AFTER_A_KILL)

    answers = [json.loads(message["data"]) for message in broker.read("out")]
    assert len(answers) == len({answer["id"] for answer in answers}) == 13
    assert [answer["id"] for answer in answers if "already_labelled" in answer] == ["x"]
    assert client.stats(model)["pending"] == 12
    assert len(broker.read("in.dead")) == 2


def test_a_kill_after_storing_an_amendment(broker, gate, start, drain, client, model):
    waits, bad = {"id": "late", "label": "ham"}, {"label": "eggs"}
    first, *amendments = (
        {"id": "a", "text": "a", "label": label, "amend": bool(n)}
        for n, label in enumerate(["ham", "spam", "ham"])
    )
    broker.put("in", waits, bad, *labels(5), first, *amendments)
    stop_at(gate, start, broker, "labels", lambda item: item == amendments[0]).kill()
    broker.put("in", amendments[0])  # newer than all that the dead consumer holds
    client.predict(model, id="late", text="late")

    drain(broker, "labels", *broker.AFTER_A_KILL)

    stats = client.stats(model)
    assert (stats["labels"], stats["amended_labels"]) == (7, 3)
    assert [example["label"] for example in client.list_examples(model, id="a")] == ["spam"]
    assert [json.loads(letter["data"]) for letter in broker.read("in.dead")] == [bad]


def test_sigterm_settles_what_is_under_way_and_hands_back_the_rest(
    broker, gate, start, drain, client, model
):
    broker.put("in", {"id": "late", "label": "ham"}, *labels(3))
    consumer = stop_at(gate, start, broker, "labels", lambda item: "text" in item)
    consumer.process.terminate()
    gate.opened.set()
    assert consumer.process.wait() == 0
    assert consumer.has_said("lag=1 waiting=1 learned=3")

    client.predict(model, id="late", text="late")
    patience = ["--takeover-seconds", 3600] if broker.AFTER_A_KILL else []  # so none is needed
    assert drain(broker, "labels", *patience).endswith("waiting=0 learned=1\n")


def test_a_stalled_consumer_repeats_nothing_of_its_successors(streams, gate, start, drain):
    streams.put("in", *instances(3))
    stalled = stop_at(gate, start, streams, "instances", bool, "--until-empty")
    stalled.process.send_signal(signal.SIGSTOP)
    drain(streams, "instances", *streams.AFTER_A_KILL)

    gate.opened.set()
    stalled.process.send_signal(signal.SIGCONT)

    assert stalled.process.wait() == 0
    assert len(streams.read("out")) == 3


def test_an_outage_of_the_server_is_waited_out(streams, gate, drain, client, model):
    gate.refusals = [(503, "store_full"), (500, "internal_error")]
    streams.put("in", *labels(3))

    assert "It is store_full. Trying again." in drain(streams, "labels", "--url", gate.url)
    assert client.stats(model)["labels"] == 3
    assert streams.read("in.dead") == []


@pytest.mark.parametrize(
    "refusal", [(401, "unauthorized"), (404, "unknown_model"), (422, "missing_encoder")]
)
def test_a_lasting_refusal_leaves_the_messages_in_the_queue(streams, gate, drain, refusal):
    gate.refusals = [refusal]
    streams.put("in", *labels(3))
    with pytest.raises(DriftlineError, match=refusal[1]):
        drain(streams, "labels", "--url", gate.url)

    assert streams.read("in.dead") == []
    assert drain(streams, "labels").endswith("learned=3\n")


def test_sigterm_while_the_server_is_away(streams, gate, start):
    gate.refusals = [(503, "unavailable")] * 1000
    streams.put("in", *labels(3))
    consumer = start(streams, "labels", "--url", gate.url)
    wait_until(lambda: consumer.has_said("Trying again"))
    consumer.stop()

    assert consumer.process.returncode == 0
    assert streams.client.xinfo_groups("in")[0]["pending"] == 3


def test_redis_is_killed_and_then_the_stream_is_made_anew(redis, streams, start, client, model):
    def put_first(text):
        streams.client.xadd("in", {"data": json.dumps({"text": text, "label": "ham"})}, id="1-0")

    put_first("old")
    consumer = start(streams, "labels")
    wait_until(lambda: client.stats(model)["labels"] == 1)
    redis.kill()
    wait_until(lambda: consumer.has_said("Trying again"))
    redis.start()
    streams.put("in", *labels(1))
    wait_until(lambda: client.stats(model)["labels"] == 2)

    streams.client.delete("in")
    put_first("new")

    wait_until(lambda: client.stats(model)["labels"] == 3)
    assert streams.read("in.dead") == []


@pytest.mark.slow
def test_kills_at_random_among_two_consumers(streams, start, drain, client, model):
    total, chance = 30_000, random.Random(0)
    streams.put("in", *(own if n % 100 else {"text": n} for n, own in enumerate(instances(total))))
    consumers = [start(streams, "instances", "--batch", 100) for _ in range(2)]
    for written in sorted(chance.sample(range(total * 9 // 10), 10)):
        wait_until(lambda written=written: streams.client.xlen("out") > written)
        consumers.pop(0).kill()
        consumers.append(start(streams, "instances", "--batch", 100))
    drain(streams, "instances", *streams.AFTER_A_KILL)

    ids = [json.loads(message["data"])["id"] for message in streams.read("out")]
    assert len(ids) == len(set(ids)) == client.stats(model)["predictions"] == total * 99 // 100
    assert len(streams.read("in.dead")) == total // 100
