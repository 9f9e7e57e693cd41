import json
import time
from contextlib import ExitStack

import pytest

from app.cli.consume.items import item_of
from app.cli.consume.queue import Answer, Names, QueueLost, Refusal
from app.cli.consume.redis.stream import RedisStream
from app.cli.consume.waiting import Waiting
from app.cli.output import CommandError
from tests.support.waiting import wait_until

ANSWER, REFUSAL = Answer("a", b"{}"), Refusal("invalid_input", "Why.")


@pytest.fixture
def join(streams):
    def join(takeover_seconds=60):
        member = RedisStream(streams.url, Names("in", "group", "out", "dead"), takeover_seconds)
        members.callback(member.leave)
        member.join()
        return member

    with ExitStack() as members:
        yield join


def test_of_two_who_hold_a_message_only_the_first_writes(streams, join):
    streams.put("in", {}, {})
    slow, taker = join(), join(takeover_seconds=0.001)
    held = slow.read(2, 0)
    taken = wait_until(lambda: taker.read(2, 0))

    for member, messages in ((taker, taken), (slow, held)):
        member.settle(list(zip(messages, (ANSWER, REFUSAL), strict=True)))

    assert (len(streams.read("out")), len(streams.read("dead")), taker.lag()) == (1, 1, 0)


def test_a_member_that_reads_nothing_still_shows_life(streams, join, monkeypatch):
    streams.put("in", {})
    member = join(takeover_seconds=600)
    member.read(1, 0)
    time.sleep(0.2)
    monkeypatch.setattr(member, "_last_heard", time.monotonic() - 100)

    started = time.time()
    member.keep_alive()
    (consumer,) = streams.client.xinfo_consumers("in", "group")
    assert consumer["idle"] <= 1000 * (time.time() - started) + 10


def test_a_message_is_in_turn_when_the_others_have_settled_all_before_it(streams, join):
    streams.put("in", {}, {})
    one, other = join(), join()
    first, second = one.read(1, 0), other.read(1, 0)
    assert (one.in_turn(first), other.in_turn(second), one.lag()) == ([True], [False], 2)

    one.settle([(first[0], None)])
    assert other.in_turn(second) == [True]


def test_a_write_that_fails_acknowledges_nothing(streams, join):
    streams.put("in", {})
    member = join()
    outcomes = [(member.read(1, 0)[0], ANSWER)]
    streams.client.config_set("maxmemory", 1)
    with pytest.raises(QueueLost, match="memory"):
        member.settle(outcomes)
    streams.client.config_set("maxmemory", 0)
    streams.client.set("out", "no stream")
    with pytest.raises(CommandError, match="WRONGTYPE"):
        member.settle(outcomes)

    assert member.lag() == 1


def test_messages_that_were_trimmed_too_early_are_counted(streams, join, capsys):
    streams.put("in", {}, {}, {})
    gone = join()
    gone.read(3, 0)
    gone.leave()
    streams.client.xtrim("in", maxlen=1, approximate=False)

    assert len(join().read(3, 0)) == 1
    assert "deleted before they were acknowledged: 2." in capsys.readouterr().err


def test_an_entry_without_the_field(streams, drain):
    streams.client.xadd("in", {"text": "hello"})
    drain(streams, "instances")

    (letter,) = streams.read("in.dead")
    assert json.loads(letter["data"]) == {"text": "hello"}
    assert b"no field 'data'" in letter["detail"]


def test_messages_are_read_and_acknowledged_while_redis_is_full(streams, join):
    """The stream cannot be trimmed before they are."""
    streams.put("in", {}, {})
    join()
    streams.client.config_set("maxmemory", 1)

    one, other = join(), join()
    first, second = one.read(1, 0), other.read(1, 0)
    assert (one.in_turn(first), other.in_turn(second)) == ([True], [False])
    one.settle([(first[0], None)])
    assert one.lag() == 1


def test_an_amendment_that_was_taken_over_is_not_stuck_behind_later_ones(streams, join):
    """The later ones wait for another member, which may in turn wait for this one."""
    streams.put("in", *({"id": n, "label": "ham", "amend": True} for n in range(3)))
    gone, other, taker = join(), join(), join()
    _, _, (last,) = (member.read(1, 0) for member in (gone, other, taker))
    gone.leave()
    waiting = Waiting(taker, 600)
    for message in (last, *wait_until(lambda: taker.read(1, 0))):
        waiting.add(item_of(message))

    assert [item.id for item in waiting.take_amendments(1)] == ["0"]
