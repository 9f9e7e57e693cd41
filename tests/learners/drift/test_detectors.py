import numpy as np
import pytest

from learners import ADWIN, DDM, DriftState
from learners.registry import DETECTORS


def alarms(detector, errors):
    """The rounds with a warning, and those with a drift."""
    states = np.array([detector.update(error) for error in errors])
    return [(np.flatnonzero(states == state) + 1).tolist() for state in list(DriftState)[1:]]


def test_ddm_on_a_rising_error():
    errors = [t % 5 == 0 for t in range(1, 101)] + [True] * 10
    assert alarms(DDM(min_errors=0, drift_level=3), errors) == [list(range(104, 110)), [110]]


def test_ddm_after_a_flawless_start():
    errors = [False] * 40 + [True] * 10
    assert alarms(DDM(min_errors=0, drift_level=3), errors) == [[], [41]]
    assert alarms(DDM(min_errors=5, drift_level=3), errors) == [[48, 49], [50]]


@pytest.mark.parametrize("kind", DETECTORS)
def test_one_error_among_thousands_is_no_drift(kind):
    assert alarms(DETECTORS[kind](), [False] * 2000 + [True] + [False] * 2000) == [[], []]


def test_adwin_forgets_a_higher_error_in_silence_and_fires_when_it_returns():
    errors = np.random.default_rng(0).random(3200) < np.repeat([0.5, 0.1, 0.5], [2000, 1000, 200])
    warnings, (drift,) = alarms(ADWIN(), errors)
    assert 3000 < warnings[-1] == drift - 1 < 3080


def test_adwin_holds_a_long_window_in_few_buckets():
    detector = ADWIN(clock=1000)
    detector.update_until_drift(np.arange(1_000_000) % 10 == 0)
    state = detector.state()
    assert (state["sizes"].sum(), state["errors"].sum()) == (1_000_000, 100_000)
    assert len(state["sizes"]) < 100
