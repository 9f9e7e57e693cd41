import numpy as np
import pytest

from app.model.migrations.scaler import add_outlier_state
from learners.scaling.scaler import Scaler
from learners.sparse.rows import Rows

# What format 2 saved of a scaler after 100 rows, in round figures.
AMOUNT = [0, 100, 100, 3.9, 50, 100, 2.1, 0.04, 0, 47, 0.4, 0.4, 1]
CATEGORY = [0, 100, 100, 0, 1, 0, 2.1, 0, 0, 1, 0, 0, 0]
ONE_DEVIATION = pytest.approx(0.93, abs=0.05)


def old_scaler():
    names = np.frombuffer(b"amount\xffword:a=1\xffzip=01234\xffquery=page\xff", np.uint8).copy()
    frequencies = {"names": names, "raw": np.full(4, 100.0), "scale": 0.99, "capped": 0}
    return {
        "rounds": 100,
        "rows": 99.5,
        "frequencies": frequencies,
        "numeric": np.array([0, 2, 3], np.uint32),
        "columns": np.array([*AMOUNT, *CATEGORY, *CATEGORY], np.float64),
    }


def migrated():
    """It is the challenger's, beside a champion without one."""
    state, scaler = old_scaler(), Scaler(100)
    parts = {"learner": {}, "contest": {"learner": {"scaler": state}}}
    add_outlier_state({"parts": parts | {"metrics": {"label_counts": [60, 40]}}})
    scaler.restore(state)
    return scaler


def seen(scaler, x):
    rows = scaler.scale(Rows.from_dicts([x]))
    return rows.names.encoded(rows.columns.astype(np.int64))[0].decode(), rows.values[0]


def test_a_number_keeps_its_statistics_though_its_next_values_lie_close():
    scaler = migrated()
    assert seen(scaler, {"amount=60": 1}) == ("amount", ONE_DEVIATION)
    scaler.scale_and_learn(Rows.from_dicts([{"amount": 50 + n / 10} for n in range(4)]))
    assert seen(scaler, {"amount": 60}) == ("amount", ONE_DEVIATION)


def test_categories_stay_categories():
    scaler = migrated()
    scaler.scale_and_learn(Rows.from_dicts([{"zip": 1234 + n} for n in range(10)]))
    assert seen(scaler, {"zip=01234": 1})[0] == "zip=01234"
    assert seen(scaler, {"query=page=2": 1})[0] == "query=page=2"
