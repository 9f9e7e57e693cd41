"""What is Kafka's alone. The tests that take a `broker` run on it too."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.cli.consume.kafka.ledger import Ledger
from tests.support.waiting import wait_until


def test_predictions_and_dead_letters_in_transactions(topics, invoke, arguments, client, model):
    for partition in range(topics.PARTITIONS):
        topics.put("in", {"text": "same"}, {"text": partition}, partition=partition)

    printed = invoke(*arguments(topics, "instances"), "--transactions", "--until-empty").stderr

    ids = {json.loads(message["data"])["id"] for message in topics.read("out")}
    assert len(ids) == client.stats(model)["pending"] == 4
    sources = sorted(letter["source"] for letter in topics.read("in.dead"))
    assert sources == [b"in/0/1", b"in/1/1", b"in/2/1", b"in/3/1"]
    assert " lag=0 " in printed.splitlines()[-1]


def test_after_a_kill_only_the_waiting_label_is_read_again(topics, start, drain, client, model):
    amendment = {"id": "a", "label": "spam", "amend": True}
    settled = b"bad", {"id": "a", "text": "a", "label": "ham"}, amendment
    topics.put("in", {"id": "late", "label": "ham"}, *settled)
    consumer = start(topics, "labels")
    wait_until(lambda: client.stats(model)["amended_labels"])
    consumer.kill()
    client.predict(model, id="late", text="late")

    assert " learned=1" in drain(topics, "labels")
    assert [letter["data"] for letter in topics.read("in.dead")] == [b"bad"]
    assert client.stats(model)["labels"] == 2


@pytest.mark.slow
def test_waiting_labels_follow_their_partitions_in_a_rebalance(topics, start, client, model):
    for own in range(topics.PARTITIONS):
        messages = {"id": own, "label": "ham"}, b"bad", {"text": "a", "label": "ham"}
        topics.put("in", *messages, partition=own)
    first = start(topics, "labels")
    wait_until(lambda: client.stats(model)["labels"] == 4)
    second = start(topics, "labels")
    wait_until(lambda: first.has_said("lag=2 waiting=2") and second.has_said("lag=2 waiting=2"))

    client.predict_batch(model, [{"id": own, "text": "a"} for own in range(4)])

    wait_until(lambda: client.stats(model)["labels"] == 8)
    assert len(topics.read("in.dead")) == 4


def ledger_after(offsets, settled, *commit):
    ledger = Ledger(*commit)
    for offset in offsets:
        if offset >= ledger.next and ledger.admit(offset) and offset in settled:
            ledger.settle(offset)
    return ledger


def unsettled(commit, offsets):
    ledger = Ledger(*commit)
    return [offset for offset in offsets if offset >= commit[0] and ledger.admit(offset)]


@given(st.lists(st.tuples(st.integers(0, 40), st.sets(st.integers(0, 40))), max_size=4))
def test_a_commit_tells_each_next_reader_what_is_unsettled(readers):
    offsets, done, commit = [n for n in range(40) if n % 7], set(), (0, "")
    for count, settled in readers:
        commit = ledger_after(offsets[:count], settled, *commit).commit()
        done |= settled & set(offsets[:count])
        assert unsettled(commit, offsets) == [own for own in offsets if own not in done]


def test_a_note_that_is_cut_short_loses_nothing():
    offsets = range(200_000)
    waiting = set(random.Random(0).sample(offsets, 20_000))
    commit = ledger_after(offsets, set(offsets) - waiting).commit()

    assert len(commit[1]) <= 4096
    again = unsettled(commit, offsets)
    assert waiting <= set(again)
    assert again[:1000] == sorted(waiting)[:1000]


def test_a_waiting_label_that_was_deleted_does_not_pin_the_offset():
    commit = ledger_after(range(5), {0, 2, 3, 4}).commit()
    assert commit[0] == 1
    assert ledger_after(range(3, 6), {5}, *commit).commit() == (6, "")
