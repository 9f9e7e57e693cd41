"""What the entries of a log mean."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

import msgspec

from app.errors import DamagedData
from app.features.flattening import Style
from app.model.records import Event, Labelled, OtherRow, Served, decode_record
from app.schemas.spec import Spec
from app.store.protocol import (
    AMENDED,
    ERASING,
    EVICTING,
    EXPIRED,
    HELD,
    HELD_AMENDED,
    MATURED,
    REBUILT,
    RELABELLED,
    SHIFTED,
    Entry,
)
from learners.sparse.rows import PackedRow, Rows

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
    other_row: OtherRow | None = None
    relabels: int = 0  # the position of the kept example that it amends

    def row_in(self, style: Style) -> PackedRow:
        return self.other_row[1] if self.other_row and self.other_row[0] == style else self.row


def rows_of(examples: Sequence[Example], style: Style) -> Rows:
    return Rows.from_packed([e.row_in(style) if e.other_row else e.row for e in examples])


class Change(NamedTuple):
    position: int
    spec: Spec
    promotes: bool
    time: int = 0
    rebuild: str = ""


class Notice(NamedTuple):
    """Of something that the store has done: EVICTING, SHIFTED, ERASING or REBUILT."""

    position: int
    kind: bytes
    detail: str
    time: int


Decoded = Example | Change | Notice
OwnEvents = Mapping[int, Labelled]  # by position


def decode(entry: Entry, own: Labelled | None = None) -> Decoded:
    """The worker that wrote a label still has its `own` event, and need not read it back.

    An assumed label is the served answer here, since only the model knows its spec by then.
    """
    if entry.event in (EVICTING, SHIFTED, ERASING, REBUILT):
        return Notice(entry.position, entry.event, entry.prediction.decode(), entry.time)
    if entry.event == EXPIRED:
        expired = decode_record(entry.prediction, Served)
        example = _example(entry, Labelled(expired.answer, None), expired)
        example.is_assumed = True
        return example
    event = own or decode_record(entry.event, _EVENT)
    if not isinstance(event, Labelled):
        return Change(entry.position, event.parse(), event.promotes, entry.time, event.rebuild)
    if not entry.prediction:
        return _example(entry, event, None)
    if entry.prediction.startswith((AMENDED, RELABELLED)):
        example = _example(entry, event, None)
        example.amends, example.relabels = True, int(entry.prediction.partition(b":")[2] or 0)
        return example
    if entry.prediction.startswith((HELD, HELD_AMENDED, MATURED)):
        return _held_or_matured(entry, event)
    with suppress(DamagedData):
        return _example(entry, event, decode_record(entry.prediction, Served))
    return _example(entry, event, None)  # the label may have an instance of its own


def _held_or_matured(entry: Entry, event: Labelled) -> Example:
    """With a damaged prediction both entries are skipped, so the label's reply is true."""
    mark = next(mark for mark in (HELD, HELD_AMENDED, MATURED) if entry.prediction.startswith(mark))
    example = _example(entry, event, decode_record(entry.prediction.removeprefix(mark), Served))
    example.amends = mark == HELD_AMENDED
    example.is_held, example.is_matured = mark != MATURED, mark == MATURED
    return example


def _example(entry: Entry, event: Labelled, served: Served | None) -> Example:
    """An empty instance beside an id is a serialiser's blank field, not a correction."""
    source = served if served and not (event.row and event.row.values) else event
    if source.row is None:
        raise DamagedData("A label has no instance.")
    return Example(
        *(entry.position, source.row, event.label, event.weight, served, False, False, entry.time),
        other_row=source.other_row,
    )
