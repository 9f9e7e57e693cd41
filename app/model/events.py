"""What the entries of a log mean."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, cast

import msgspec

from app.errors import DamagedData
from app.model.records import Event, Labelled, Served, decode_record
from app.schemas.spec import Spec
from app.store.protocol import AMENDED, EVICTING, EXPIRED, HELD, HELD_AMENDED, MATURED, Entry
from learners.sparse.rows import PackedRow

_EVENT = cast(type[Event], Event)


class Example(msgspec.Struct, gc=False):
    position: int
    row: PackedRow
    label: int
    weight: float
    served: Served | None
    amends: bool = False
    is_assumed: bool = False  # nobody sent the label: the prediction expired
    time: int = 0
    is_held: bool = False  # it comes again, matured, when its prediction expires
    is_matured: bool = False


class Change(NamedTuple):
    position: int
    spec: Spec
    promotes: bool
    time: int = 0


class Eviction(NamedTuple):
    """Predictions are going before their time."""

    position: int
    cause: str
    time: int


Decoded = Example | Change | Eviction
OwnEvents = Mapping[int, Labelled]  # by position


def decode(entry: Entry, own: Labelled | None = None) -> Decoded:
    """The worker that wrote a label still has its `own` event, and need not read it back.

    An assumed label is the served answer here, since only the model knows its spec by then.
    """
    if entry.event == EVICTING:
        return Eviction(entry.position, entry.prediction.decode(), entry.time)
    if entry.event == EXPIRED:
        expired = decode_record(entry.prediction, Served)
        return Example(
            entry.position, expired.row, expired.answer, 1.0, expired, False, True, entry.time
        )
    event = own or decode_record(entry.event, _EVENT)
    if not isinstance(event, Labelled):
        return Change(entry.position, event.parse(), event.promotes, entry.time)
    row, served, amends = event.row, None, entry.prediction == AMENDED
    if entry.prediction and not amends:
        if entry.prediction.startswith((HELD, HELD_AMENDED, MATURED)):
            return _held_or_matured(entry, event)
        with suppress(DamagedData):  # the label may have an instance of its own
            served = decode_record(entry.prediction, Served)
            row = _row_of(event, served)
    if row is None:
        raise DamagedData("A label has no instance.")
    return Example(
        entry.position, row, event.label, event.weight, served, amends, False, entry.time
    )


def _held_or_matured(entry: Entry, event: Labelled) -> Example:
    """With a damaged prediction both entries are skipped, so the label's reply is true."""
    mark = next(mark for mark in (HELD, HELD_AMENDED, MATURED) if entry.prediction.startswith(mark))
    served = decode_record(entry.prediction.removeprefix(mark), Served)
    return Example(
        *(entry.position, _row_of(event, served), event.label, event.weight, served),
        amends=mark == HELD_AMENDED,
        time=entry.time,
        is_held=mark != MATURED,
        is_matured=mark == MATURED,
    )


def _row_of(event: Labelled, served: Served) -> PackedRow:
    """An empty instance beside an id is a serialiser's blank field, not a correction."""
    return event.row if event.row and event.row.values else served.row
