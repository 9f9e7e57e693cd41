"""What the entries of a log mean."""

from contextlib import suppress
from typing import NamedTuple, cast

import msgspec

from app.errors import DamagedData
from app.models.classifier import LATE
from app.models.records import Event, Labelled, Served, unseal
from app.models.spec import Spec
from app.store.protocol import AMENDED, EVICTING, EXPIRED, Entry
from learners.rows import PackedRow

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

    @property
    def is_late(self) -> bool:
        return self.served is not None and self.position - self.served.revision > LATE

    @property
    def is_scored(self) -> bool:
        return not (self.amends or self.is_assumed)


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


def decode(entry: Entry) -> Decoded:
    """An assumed label is the served answer here, since only the model knows its spec by then."""
    if entry.event == EVICTING:
        return Eviction(entry.position, entry.prediction.decode(), entry.time)
    if entry.event == EXPIRED:
        expired = unseal(entry.prediction, Served)
        return Example(
            entry.position, expired.row, expired.answer, 1.0, expired, False, True, entry.time
        )
    event = unseal(entry.event, _EVENT)
    if not isinstance(event, Labelled):
        return Change(entry.position, event.parse(), event.promotes, entry.time)
    row, served = event.row, None
    if entry.prediction not in (b"", AMENDED):
        with suppress(DamagedData):  # the label may have an instance of its own
            served = unseal(entry.prediction, Served)
            # An empty instance beside an id is a serialiser's blank field, not a correction.
            row = row if row and row.values else served.row
    if row is None:
        raise DamagedData("A label has no instance.")
    amends = entry.prediction == AMENDED
    return Example(
        entry.position, row, event.label, event.weight, served, amends, False, entry.time
    )
