"""One run of one spec: its model gets the very events that a server would log."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from app.cli.evaluation.spool import Example, Spool
from app.cli.output import CommandError
from app.models.answers import Stats
from app.models.model import Model
from app.models.records import Labelled, Served, seal
from app.models.spec import Spec
from app.store.protocol import AMENDED, Cursor, Entry

_CURVE_POINTS = 200
_BATCH_ROWS = 500
_BATCH_BYTES = 4_000_000
_LONGEST_WINDOW = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Plan:
    delay: int
    shuffle: bool | None  # None until the file's labels have decided
    passes: int
    runs: int
    seed: int

    def __post_init__(self) -> None:
        if self.runs > 1 and self.shuffle is False:
            raise CommandError("Without --shuffle, all --runs would be the same.")


class Point(NamedTuple):
    rows: int
    recent_accuracy: float
    nonzero_weights: int
    drifts: int


class Event(NamedTuple):
    example: Example
    served: Served | None = None

    def at(self, position: int) -> Entry:
        (row, label, weight, amends), served = self
        if amends or not served:
            prediction = AMENDED if amends else b""
            return Entry(position, "", 0, seal(Labelled(label, row, weight)), prediction)
        return Entry(position, "", 0, seal(Labelled(label, None, weight)), seal(served))


@dataclass
class Run:
    online: Stats
    rows_per_second: float
    curve: list[Point] = field(repr=False)
    test: Stats | None


def run(
    spec: Spec,
    plan: Plan,
    seed: int,
    train: Spool,
    test: Spool | None,
    advance: Callable[[int], None],
) -> Run:
    _warm_up(spec, train)
    model, seconds = Model(spec, Cursor("")), 0.0

    def one_pass(number: int) -> Iterator[Example]:
        nonlocal seconds
        started = time.perf_counter()
        examples = train.shuffled(seed, number) if plan.shuffle else train.in_order()
        seconds -= time.perf_counter() - started  # shuffling is no part of a learner's speed
        return examples

    examples = chain.from_iterable(map(one_pass, range(plan.passes)))
    events = _delayed(model, examples, plan.delay) if plan.delay else map(Event, examples)
    rows, curve = train.rows * plan.passes, list[Point]()
    step = math.ceil(rows / _CURVE_POINTS)
    for done in range(0, rows, step):
        started = time.perf_counter()
        # Each delayed prediction must see every label that is due before it.
        _apply(model, islice(events, step), most_rows=1 if plan.delay else _BATCH_ROWS)
        seconds += time.perf_counter() - started
        stats = model.stats("")
        recent = stats.window.accuracy or 0.0
        curve.append(Point(stats.revision, recent, stats.nonzero_weights, stats.drift.count))
        advance(stats.revision - done)
    return Run(stats, rows / seconds, curve, _score(model, test) if test else None)


def _warm_up(spec: Spec, train: Spool) -> None:
    """Kernels load at their first call, which is no part of a learner's speed."""
    model, example = Model(spec, Cursor("")), next(train.in_order())
    _apply(model, [Event(example, *model.predict([example.row]))])


def _delayed(model: Model, examples: Iterable[Example], delay: int) -> Iterator[Event]:
    waiting = deque[Event]()
    for example in examples:
        waiting.append(Event(example, *model.predict([example.row])))
        if len(waiting) > delay:
            yield waiting.popleft()
    yield from waiting


def _score(model: Model, test: Spool) -> Stats:
    """A frozen model scores labels and learns none."""
    model.configure(model.spec.model_copy(update={"frozen": True, "window": _LONGEST_WINDOW}))
    model.forget_the_past()
    _apply(model, map(Event, test.in_order()))
    return model.stats("")


def _apply(model: Model, events: Iterable[Event], most_rows: int = _BATCH_ROWS) -> None:
    entries: list[Entry] = []
    size = 0
    for position, event in enumerate(events, model.cursor.position + 1):
        entries.append(event.at(position))
        size += entries[-1].nbytes
        if len(entries) == most_rows or size > _BATCH_BYTES:
            model.apply(entries, model.decode(entries))
            entries, size = [], 0
    if entries:
        model.apply(entries, model.decode(entries))
