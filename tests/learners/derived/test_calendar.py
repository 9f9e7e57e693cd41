from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learners.derived.calendar import with_calendar
from learners.sparse.rows import Rows


def derived(*instances):
    rows = with_calendar(Rows.from_dicts(instances))
    names = [name.decode() for name in rows.names.encoded(rows.columns.astype(int))]
    entries = list(zip(names, rows.values.tolist(), strict=True))
    return [dict(entries[a:b]) for a, b in zip(rows.indptr, rows.indptr[1:], strict=False)]


def calendar_of(moment):
    weekday = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")[moment.weekday()]
    return {f"at.hour={moment.hour:02}:00": 1, f"at.weekday={weekday}": 1}


@given(
    st.datetimes().filter(lambda own: own.second or own.minute % 15),
    st.sampled_from("T "),
    st.sampled_from(["", "Z", "+05:30"]),
)
def test_iso_text_gives_the_hour_as_written_and_is_no_category(moment, separator, zone):
    assert derived({f"at={moment.isoformat(separator)}{zone}": 1}) == [calendar_of(moment)]


@given(st.integers(1_200_000_000, 2_200_000_000), st.sampled_from([1, 1000]))
def test_unix_time_gives_them_in_utc_and_stays_a_number(seconds, unit):
    x = {"at": seconds * unit}
    assert derived(x) == [x | calendar_of(datetime.fromtimestamp(seconds, UTC))]


@pytest.mark.parametrize("clock", ["00:00:00Z", "09:45", "23:30:00.000+01:00"])
def test_a_round_time_stays_a_category(clock):
    (entries,) = derived({f"at=2024-02-29T{clock}": 1})
    assert [*entries] == [f"at=2024-02-29T{clock}", f"at.hour={clock[:2]}:00", "at.weekday=Thu"]


def test_a_date_gives_its_weekday_and_stays_a_category():
    assert derived({"at=2024-02-29": 1}) == [{"at=2024-02-29": 1, "at.weekday=Thu": 1}]


@pytest.mark.parametrize(
    "name",
    [
        "a=2024-13-01",
        "a=2024-01-01T25:00",
        "a=2024-01-01-7",
        "a=2024-01-01 x",
        "2024-01-01",
        "",
        "=",
    ],
)
def test_anything_else_is_left_alone(name):
    assert derived({name: 1, "n": 1e8}) == [{name: 1, "n": 1e8}]


def test_each_row_of_a_batch_keeps_its_own_entries():
    instances = [{"a": 2}, {"at=2024-01-01T09:30": 1, "b": 3, "on=2024-01-02": 1}, {}, {"t": 1.7e9}]
    assert derived(*instances) == [derived(x)[0] for x in instances]
