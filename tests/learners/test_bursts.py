import numpy as np
import pytest

from learners.bursts import Bursts


def during(labels, *, late=False):
    return Bursts(2).observe(np.array(labels, np.int64), np.full(len(labels), late))


@pytest.mark.parametrize("share", [0.5, 0.02])
@pytest.mark.parametrize("late", [False, True])
def test_mixed_labels_are_almost_never_a_burst(share, late):
    assert during(np.random.default_rng(0).random(100_000) < share, late=late).mean() < 0.005


def test_an_unusual_run_is_a_burst_until_labels_mix_again():
    mixed = np.random.default_rng(0).integers(2, size=2000).tolist()
    found = during(mixed + [1] * 200 + mixed)
    assert found[2050:2200].all()
    assert not found[:2000].any()
    assert not found[2350:].any()


def test_runs_that_are_usual_are_a_burst_only_if_the_labels_are_late():
    labels = ([0] * 10 + [1] * 10) * 100
    assert not during(labels)[500:].any()
    assert during(labels, late=True)[500:].all()
