"""What is reported and what is not, for a model in this process and on a made-up clock."""

import random

import numpy as np
import pytest

from app.model.records import decode_record
from app.model.watching.watch import Watch
from benchmarks.in_process import InProcess
from benchmarks.watching.replay import Watched
from tests.support.payments import in_cents, labelled, payments
from tests.support.tickets import QUEUES, tickets


def teach(host, items):
    host.teach(items, np.array([host.model.classes.index(item["label"]) for item in items]))


def watched_after(instances, host=None, **options):
    watched = Watched(host or InProcess(), **options)
    assert watched.predict(instances) == []
    return watched


def kinds(shifts):
    return [(shift.kind, shift.field) for shift in shifts]


@pytest.fixture(scope="module")
def settled():
    teach(host := InProcess(), labelled(payments(300, seed=9)))
    return watched_after(payments(1000), host)


@pytest.fixture
def watched(settled):
    return settled.twin()


def test_cents_are_reported_once_with_the_field_before_its_effects(watched):
    (report,) = watched.predict(in_cents(500))
    assert report.detail.startswith('The numeric field "amount" is about 100 times as large')
    assert watched.predict(in_cents(1000, seed=2)) == []
    assert kinds(watched.shifts)[:2] == [("scale", "amount"), ("classes", None)]


@pytest.mark.parametrize(
    ("changes", "expected", "words"),
    [
        ({"age": ..., "years": 40}, [("missing", "age"), ("new", "years")], "been renamed"),
        ({"age": lambda age: f"{age},0"}, [("missing", "age"), ("new", "age")], "type has changed"),
        ({"age": None}, [("missing", "age")], "from 100% of recent predictions, against 0%"),
        ({"age": lambda age: age / 1000}, [("scale", "age")], "about 1/1,000 as large"),
        ({"age": lambda age: str(100 * age)}, [("scale", "age")], "about 100 times"),
        ({"shop": lambda shop: f"new-{shop}"}, [("unknown", "shop")], "not know 100% of the val"),
        ({"a\nb" + "c" * 500: 1}, [("new", "a\nb" + "c" * 96 + "…")], '"a\\nbccc'),
        ({"word:x": {"y": "a=b"}}, [("new", "word:x.y")], 'field "word:x.y" is new'),
    ],
)
def test_a_fault_is_named_within_500_predictions(watched, changes, expected, words):
    (report,) = watched.predict(payments(500, 1, **changes))
    assert [own for own in kinds(watched.shifts) if own[1]] == expected
    assert words in report.detail


def test_a_wholly_renamed_table_is_one_short_event():
    def rows(prefix):
        return [{"features": {f"{prefix}{n}": 1.5 for n in range(60)}}] * 500

    watched = watched_after(rows("a") * 2)
    (report,) = watched.predict(rows("b"))
    assert [shift.kind for shift in watched.shifts] == ["missing", "new"] * 10
    assert report.detail.endswith("and 106 more.")


def test_a_text_is_one_field():
    teach(host := InProcess(classes=QUEUES), tickets(200, prefix="old"))
    watched = watched_after(tickets(1000, seed=1), host)
    later = [item["text"] for item in tickets(500, seed=2, prefix="late")]

    (report,) = watched.twin().predict([{"text": {"body": text}} for text in later])
    assert kinds(report.shifts)[:2] == [("missing", "text"), ("new", "body")]
    (report,) = watched.twin().predict([{"text": text.split()[0]} for text in later])
    assert kinds(report.shifts)[0] == ("scale", "text")
    (report,) = watched.predict([{"text": text[::-1]} for text in later])
    assert {("unknown", "text"), ("scores", None)} <= set(kinds(watched.shifts))
    assert kinds(report.shifts)[0] == ("unknown", "text")


def test_other_answers_are_reported_when_no_field_is_to_blame(watched):
    (report,) = watched.predict(payments(500, 1, amount=lambda x: 170 if x > 25 else x / 2))
    assert kinds(report.shifts)[0] == ("classes", None)
    assert report.detail.startswith('The class "1" is the answer to')


@pytest.mark.parametrize("workers", [3, 8])
def test_workers_that_flush_seldom_and_in_turn_report_once(workers):
    watched = watched_after(payments(1000), workers=workers)
    assert len(watched.predict(payments(2500, 1) + in_cents(500), flush_every=4000)) == 1
    assert watched.predict(in_cents(4000), flush_every=4000) == []
    assert kinds(watched.shifts) == [("scale", "amount")]


def test_a_shift_that_passes_between_two_flushes_is_reported(watched):
    (report,) = watched.predict(in_cents(500) + payments(700, 2), flush_every=2200)
    assert '"amount"' in report.detail
    assert watched.shifts == []


def test_a_shift_ends_and_is_reported_again_if_it_returns(watched):
    for seed in (1, 2):
        assert len(watched.predict(in_cents(600, seed))) == 1
        assert watched.predict(payments(600, seed)) == []
        assert watched.shifts == []


@pytest.mark.parametrize(("pace", "is_normal"), [(1, True), (0.01, False)])
def test_a_shift_becomes_normal_after_many_predictions_and_an_hour(pace, is_normal):
    watched = watched_after(payments(1000), pace=pace)
    assert len(watched.predict(in_cents(1000) * 12, flush_every=500)) == 1
    assert (watched.shifts == []) == is_normal
    assert len(watched.predict(payments(500))) == is_normal


@pytest.mark.parametrize(("pace", "is_cycle"), [(10, True), (0.01, False)])
def test_what_keeps_coming_back_is_reported_three_times(pace, is_cycle):
    watched = watched_after(day := payments(700), pace=pace)
    assert len(watched.predict((in_cents(500) + day) * 4 + in_cents(500))) == 3
    assert (watched.shifts == []) == is_cycle


def test_a_cycle_that_has_stopped_is_forgotten_after_two_periods():
    watched = watched_after(day := payments(1000), pace=80)
    watched.predict((payments(500, 1, extra=1.5) + day) * 4)
    assert watched.predict(day * 22, flush_every=1000) == []
    assert b"extra" not in watched.stored
    assert len(watched.predict(payments(500, 1, extra=1.5))) == 1


@pytest.mark.parametrize("preprocess", ["auto", "none"])
def test_clocks_flags_and_counters_are_no_shift(preprocess):
    def row(n):
        day, hour = divmod(12 + n // 400, 24)
        stamps = {"unix": 1.7e9 + 9 * n, "date": f"2026-01-{1 + n // 500:02}", "serial": n}
        return {"features": {"hour": hour, "night": hour < 6, "is_sunday": day == 1, **stamps}}

    host = InProcess(preprocess=preprocess)
    host.teach([row(n) for n in range(4500, 5500, 20)], np.zeros(50, np.int64))
    watched_after([row(n) for n in range(8000)], host)


def test_a_model_that_learns_from_nothing_is_no_shift():
    watched, items = Watched(InProcess(classes=QUEUES)), tickets(2600)
    watched.predict(items[:1000])
    for start in range(1000, len(items), 100):
        watched.predict(items[start : start + 100])
        teach(watched.host, items[start : start + 100])
    watched.predict(tickets(1000, seed=1, prefix="unlabelled"))
    assert watched.reports == []


def test_a_new_threshold_is_no_shift(settled):
    watched = watched_after(payments(1000), settled.host.twin())
    model = watched.host.model
    model.configure(model.spec.model_copy(update={"probability_threshold": 1e-9}))
    assert watched.host.answers(later := payments(1000, 1)).mean() > 0.9
    assert watched.predict(later) == []


def test_a_short_burst_is_not_reported_and_does_not_blind(watched):
    assert watched.predict(in_cents(100) + payments(600, 2)) == []
    assert len(watched.predict(in_cents(500))) == 1


def test_kinds_of_traffic_that_take_turns_are_steady():
    kinds = [{"features": {f"kind{n}": 1.5}} for n in range(4)]
    watched_after(kinds * 300 + kinds[:1] + kinds * 300)


def test_endless_names_take_bounded_room_and_are_not_stored():
    chance = random.Random(0)

    def with_rare_names(instances):
        for x in instances:
            x["features"] |= {f"secret{chance.random()}": 7 for _ in range(20)}
        return [x | {"text": "secret words"} for x in instances]

    watched = watched_after(with_rare_names(payments(1000, shop="secret=secret")))
    (report,) = watched.predict(with_rare_names(payments(500, 1, age=..., years=30)))
    assert {("missing", "age"), ("new", "years")} <= set(kinds(report.shifts))
    assert b"secret" not in watched.stored
    assert len(watched.stored) < 200_000


def test_a_table_too_wide_to_watch_in_full_is_steady():
    def rows(value):
        return [{"features": [value] * 600}] * 500

    watched = watched_after(rows(1.5) * 3)
    assert len(decode_record(watched.stored, Watch).traffic.names) < 300
    assert len(watched.predict(rows(150))) == 1


def test_empty_and_extreme_rows_are_taken():
    watched = watched_after([{"features": {}}] * 700 + [{"features": {"": None}}] * 300)
    assert len(watched.predict([{"features": {"": 5e-324}}] * 500)) == 1
    watched = watched_after([{"features": {"x": 5e-324}}] * 1000)
    (report,) = watched.predict([{"features": {"x": -1e30}}] * 500)
    assert len(report.detail) < 100


def test_one_prediction_at_a_time_is_watched_in_little_room(watched):
    size = len(watched.stored)
    assert len(watched.predict(in_cents(500), flush_every=1)) == 1
    assert len(watched.stored) < 2 * size


def test_a_clock_that_was_far_ahead_does_not_blind(watched):
    watched.now += 10**14
    watched.predict(payments(500, 2))
    watched.now -= 10**14
    assert len(watched.predict(in_cents(500))) == 1
