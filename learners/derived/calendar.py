"""Giving a timestamp its hour and its weekday, as `paid.hour=14:00` and `paid.weekday=Fri`.

ISO 8601 text is read by the clock that it was written in, and Unix time in UTC. Such text would
be a category that never recurs, so it is left out unless it is a date or a round time.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from learners.base import Learner, Trace
from learners.kernels.arrays import Bytes, Floats, Indices, Records, State, struct
from learners.kernels.jit import inline, kernel
from learners.scaling.names import is_word
from learners.sparse.rows import Names, Rows
from learners.wrapper import Wrapper

_EARLIEST, _LATEST = 1.2e9, 2.2e9  # Unix seconds, in 2008 and 2039; or a thousand times that
_DAY, _HOUR = 86_400, 3600
_NO_HOUR = -1
_DATE, _TIME, _SECONDS = (np.frombuffer(own, np.uint8) for own in (b"0000-00-00", b"00:00", b":00"))
_LONGEST_TEXT = 40
_EQUALS, _ZERO, _NINE, _SPACE, _T, _SMALL_T = b"=09 Tt"
_HOURS = [b".hour=%02d:00" % hour for hour in range(24)]
_WEEKDAYS = [b".weekday=" + day for day in b"Thu Fri Sat Sun Mon Tue Wed".split()]  # from 1970

_TIMESTAMP = struct(
    entry=np.int64, field_length=np.int64, hour=np.int64, weekday=np.int64, is_kept=np.bool_
)


class Dated(Wrapper):
    _keeps_all = False  # true of a stored model that has learned such text as categories

    def __init__(self, learner: Learner) -> None:
        self._main = learner

    def learn_rows(self, rows: Rows, labels: Floats) -> Trace:
        return self._main.learn_rows(self._prepared(rows), labels)

    def fresh(self) -> Self:
        return type(self)(self._main.fresh())

    def state(self) -> State:
        return self._main.state() | {"keeps_all_times": self._keeps_all}

    def restore(self, state: State) -> None:
        self._main.restore(state)
        self._keeps_all = bool(state["keeps_all_times"])

    def _prepared(self, rows: Rows) -> Rows:
        return with_calendar(rows, keeps_all=self._keeps_all)


def with_calendar(rows: Rows, *, keeps_all: bool = False) -> Rows:
    if not (count := _scan(rows.columns, rows.values, rows.names, np.empty(0, _TIMESTAMP))):
        return rows
    _scan(rows.columns, rows.values, rows.names, found := np.empty(count, _TIMESTAMP))
    # Each timestamp's entry is followed by two new ones, and then those not wanted are taken out.
    copies = np.ones(len(rows.values), np.int64)
    copies[found["entry"]] = 3
    columns, values = np.repeat(rows.columns, copies), np.repeat(rows.values, copies)
    places = (found["entry"] + 2 * np.arange(count))[:, None] + np.arange(3)
    columns[places[:, 1:].flatten()] = len(rows.names.starts) - 1 + np.arange(2 * count)
    values[places[:, 1:]] = 1
    is_kept = np.ones(len(values), np.bool_)
    is_kept[places[:, 0]] = found["is_kept"] | keeps_all
    is_kept[places[:, 1]] = found["hour"] != _NO_HOUR
    copies[found["entry"]] = is_kept[places].sum(1)

    originals = rows.names.encoded(rows.columns[found["entry"]].astype(np.int64))
    added = list[bytes]()
    for name, (_, length, hour, weekday, _) in zip(originals, found.tolist(), strict=True):
        added += name[:length] + _HOURS[hour], name[:length] + _WEEKDAYS[weekday]
    return replace(
        rows,
        indptr=np.append(0, copies.cumsum())[rows.indptr],
        columns=columns[is_kept],
        values=values[is_kept],
        names=rows.names.followed_by(Names.from_encoded(added)),
    )


@kernel
def _scan(columns: Indices, values: Floats, names: Names, found: Records) -> int:
    """Return the number of timestamps, and write them into `found` unless that is empty."""
    count = 0
    for k, value in enumerate(values):
        seconds = value / 1000 if value > _LATEST else value
        is_number = _EARLIEST <= seconds <= _LATEST
        if not (is_number or value == 1) or is_word(names, columns[k]):
            continue
        name = names.text[names.starts[columns[k]] : names.starts[columns[k] + 1] - 1]
        if is_number:
            length, days, hour = len(name), int(seconds // _DAY), int(seconds % _DAY // _HOUR)
        else:
            length, days, hour = _read_iso(name)
            if length < 0:
                continue
        if len(found):
            own = found[count]
            own.entry, own.field_length, own.hour, own.weekday = k, length, hour, days % 7
            own.is_kept = is_number or hour == _NO_HOUR or _is_round(name[length + 1 :])
        count += 1
    return count


@inline
def _read_iso(name: Bytes) -> tuple[int, int, int]:
    """Return the length of a category's field, or -1; the days since 1970; and the hour."""
    start = len(name)
    while start > max(len(name) - _LONGEST_TEXT, 1) and name[start - 1] != _EQUALS:
        start -= 1
    text, clock = name[start:], name[start + len(_DATE) + 1 :]
    if not (_fits(text, _DATE) and name[start - 1] == _EQUALS):
        return -1, 0, 0
    year, month, day, hour = _number(text[:4]), _number(text[5:7]), _number(text[8:10]), _NO_HOUR
    if len(text) > len(_DATE):
        if text[len(_DATE)] not in (_T, _SMALL_T, _SPACE) or not _fits(clock, _TIME):
            return -1, 0, 0
        hour = _number(clock[:2])
    if not (1 <= month <= 12 and 1 <= day <= 31 and hour < 24):
        return -1, 0, 0
    # Years that start in March have their leap days last.
    year, month = year - (month < 3), (month + 9) % 12
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day
    return start - 1, days - 719_469, hour


@inline
def _is_round(text: Bytes) -> bool:
    """Whether a timestamp is on a quarter of an hour."""
    minutes, rest = text[len(_DATE) + 4 : len(_DATE) + 6], text[len(_DATE) + 6 :]
    return _number(minutes) % 15 == 0 and not (_fits(rest, _SECONDS) and _number(rest[1:3]))


@inline
def _fits(text: Bytes, pattern: Bytes) -> bool:
    """Whether it starts like the pattern, in which 0 stands for any digit."""
    if len(text) < len(pattern):
        return False
    for at, wanted in enumerate(pattern):
        if not (_ZERO <= text[at] <= _NINE if wanted == _ZERO else text[at] == wanted):
            return False
    return True


@inline
def _number(digits: Bytes) -> int:
    number = 0
    for digit in digits:
        number = 10 * number + int(np.int64(digit)) - _ZERO
    return number
