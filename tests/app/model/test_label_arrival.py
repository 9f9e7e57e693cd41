import random

import pytest

from app.model.events import Example
from app.model.label_arrival import ArrivalTracker
from app.model.records import Served
from learners.sparse.rows import Delivery, PackedRow

ROW = PackedRow.from_dict({"a": 1})


def by_id(serial, is_right, **flags):
    return Example(
        0, ROW, int(not is_right), 1, Served(ROW, 0, -1, [0.95, 0.05], 0, serial), **flags
    )


def traffic(start, stop, error_rate):
    chance = random.Random(start)
    return [(serial, chance.random() > error_rate) for serial in range(start, stop)]


def complaints(before, labels):
    """The share of the labels that are taken for complaints."""
    deliveries = ArrivalTracker()
    deliveries.of([by_id(*label) for label in before], 2)
    return (deliveries.of([by_id(*label) for label in labels], 2) == Delivery.COMPLAINT).mean()


@pytest.mark.parametrize("before", [[], traffic(1, 1000, 0.05)], ids=["first", "after all"])
def test_mistakes_alone_are_complaints(before):
    assert complaints(before, [own for own in traffic(1000, 5000, 0.05) if not own[1]]) > 0.98


def test_a_few_confirmations_do_not_hide_complaints():
    labels = [
        (n, is_right) for n, is_right in traffic(1, 20_000, 0.05) if not is_right or n % 500 == 0
    ]
    assert complaints([], labels) > 0.9


@pytest.mark.parametrize("step", [1, 20])
def test_a_reversal_among_all_labels_or_a_sample_is_no_complaint(step):
    assert complaints(traffic(1, 4000, 0.05)[::step], traffic(4000, 5000, 1)[::step][:30]) == 0


@pytest.mark.parametrize("mistakes_first", [False, True])
def test_sorted_batches_are_no_complaints(mistakes_first):
    first, second = (
        sorted(traffic(start, start + 500, 0.1), key=lambda own: own[1] == mistakes_first)
        for start in (1, 501)
    )
    assert complaints(first, second) < 0.01


def test_mistakes_among_assumed_labels_are_no_complaints():
    assumed = [by_id(1, True, is_assumed=True)]
    reports = [by_id(serial, False) for serial in range(100, 3000, 20)]
    found = ArrivalTracker().of(assumed + reports, 2) == Delivery.COMPLAINT
    assert (found[:50].any(), found[-50:].all()) == (False, True)


def test_several_classes_are_sorted_while_they_come_in_long_runs():
    classes = [0] * 50 + [1] * 50 + [2] * 50 + [0, 1, 2] * 20
    found = ArrivalTracker().of([Example(0, ROW, label, 1, None) for label in classes], 3)
    assert set(found[50:150]) == {Delivery.SORTED}
    assert set(found[-30:]) == {Delivery.PROMPT}
