"""A model's past: a bounded series of its figures, and what has happened to it."""

import math
from typing import Annotated, Literal

import msgspec

from app.schemas.replies import EventKind

Count = Annotated[int, msgspec.Meta(ge=0, le=2**52)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Rolling = tuple[float, float, float | None]  # the accuracy and both baselines

_MOST_POINTS, _MOST_EVENTS = 400, 200
_ITEM_BYTES = 250


class Point(msgspec.Struct, array_like=True, gc=False):
    revision: Count
    time: Count  # microseconds since 1970
    labels: Count
    accuracy: Share | None  # over the window, like the two baselines
    majority: Share | None
    last_label: Share | None
    nonzero_weights: Count
    drift_state: Literal[0, 1, 2]  # the gravest since the point before


class HistoryEvent(msgspec.Struct, array_like=True, gc=False):
    revision: Count | None  # None until the store has placed the state that brings it
    time: Count
    kind: EventKind
    detail: str


class History(msgspec.Struct):
    points: list[Point] = []
    events: list[HistoryEvent] = []
    gravest: Literal[0, 1, 2] = 0

    def see_drift_state(self, state: int) -> None:
        """The next point shows the gravest state that was seen since the last."""
        if state > self.gravest:
            self.gravest = 1 if state == 1 else 2

    def add_point(
        self, revision: int, time: int, labels: int, figures: Rolling | None, nonzeros: int
    ) -> None:
        accuracy, majority, last_label = figures or (None, None, None)
        self.points.append(
            Point(revision, time, labels, accuracy, majority, last_label, nonzeros, self.gravest)
        )
        self.gravest = 0
        if len(self.points) >= _MOST_POINTS:
            self._thin()

    def withdraw(self, revision: int) -> None:
        """Take the figures from the points after a revision, whose labels have proved unfair."""
        # Those from before a rollback or an import rest on other labels.
        replaced = (e.revision or 0 for e in self.events if e.kind in ("rollback", "import"))
        revision = max([revision, *replaced])
        for index, point in enumerate(self.points):
            if point.revision > revision:
                self.points[index] = msgspec.structs.replace(
                    point, accuracy=None, majority=None, last_label=None
                )

    def time_of_latest(self, kind: EventKind) -> int | None:
        return next((event.time for event in reversed(self.events) if event.kind == kind), None)

    def note(self, revision: int | None, time: int, kind: EventKind, detail: str = "") -> None:
        self.events.append(HistoryEvent(revision, time, kind, detail))
        del self.events[:-_MOST_EVENTS]

    def copy(self) -> "History":
        return History(list(self.points), list(self.events), self.gravest)

    def with_figures_of(self, other: "History") -> "History":
        """A copy with the other's points and drifts, and this one's further events."""
        events = [event for event in self.events if event.kind != "drift"]
        events += [event for event in other.events if event.kind == "drift"]
        events.sort(key=lambda event: event.revision or 0)
        return History(list(other.points), events[-_MOST_EVENTS:], other.gravest)

    def placed_at(self, revision: int) -> "History":
        """A copy in which each event has a revision."""
        placed = self.copy()
        placed.events[:] = [
            msgspec.structs.replace(event, revision=revision) if event.revision is None else event
            for event in self.events
        ]
        return placed

    @property
    def nbytes(self) -> int:
        return _ITEM_BYTES * (len(self.points) + len(self.events))

    def _thin(self) -> None:
        """Drop a quarter: the points whose loss leaves the least gap for their age.

        So the series spans the model's life, and is finest at its end.
        """
        points, now = self.points, self.points[-1].revision

        def gap(index: int) -> float:
            before, after = points[index - 1].revision, points[index + 1].revision
            return (after - before) / math.sqrt(max(now - before, 1))

        least_missed = sorted(range(1, len(points) - 1, 2), key=gap)[: len(points) // 4]
        for index in sorted(least_missed, reverse=True):
            state = max(points.pop(index).drift_state, points[index].drift_state)
            points[index] = msgspec.structs.replace(points[index], drift_state=state)
