"""Running one spec on a file. Its model gets the same events that a server would log."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice
from typing import NamedTuple

from app.cli.evaluation import noise
from app.cli.evaluation.criteria import Criterion
from app.cli.evaluation.outcomes import RecordingScoreboard
from app.cli.evaluation.row_cache import Example, RowCache
from app.cli.output import CommandError
from app.model.model import Model
from app.model.records import Labelled, Served, encode_record
from app.model.scoring.fairness import HANDFUL
from app.model.scoring.traffic import with_traffic
from app.model.stats import stats_of
from app.schemas.replies import Stats
from app.schemas.spec import Spec
from app.store.protocol import AMENDED, HELD, MATURED, Counts, Cursor, Entry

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
    recent_accuracy: float | None
    nonzero_weights: int
    drifts: int


class Event(NamedTuple):
    example: Example
    served: Served | None = None

    def logged(self, *, holds_labels: bool) -> list[tuple[bytes, bytes]]:
        """Return the log entries that a server would write, as (event, prediction) pairs."""
        (row, label, weight, amends), served = self
        if amends or not served:
            return [(encode_record(Labelled(label, row, weight)), AMENDED if amends else b"")]
        # There is no clock here, so a held label's prediction expires as soon as the label comes.
        marks = (HELD, MATURED) if holds_labels else (b"",)
        return [
            (encode_record(Labelled(label, None, weight)), mark + encode_record(served))
            for mark in marks
        ]


@dataclass
class Run:
    online: Stats
    rows_per_second: float
    curve: list[Point] = field(repr=False)
    test: Stats | None
    estimate: noise.Estimate | None  # of the figure to rank by, unless the labels cannot support it


def run(
    spec: Spec,
    plan: Plan,
    criterion: Criterion,
    seed: int,
    train: RowCache,
    test: RowCache | None,
    advance: Callable[[int], None],
) -> Run:
    _warm_up(spec, train)
    model, seconds = Model(spec, Cursor("")), 0.0
    record = _record(model, train)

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
        stats = stats_of(model, "")
        reached = min(done + step, rows)
        curve.append(
            Point(reached, stats.window.accuracy, stats.nonzero_weights, stats.drift.count)
        )
        advance(reached - done)
    # By now every prediction has had its label.
    counts = Counts(stats.scored_predictions or 0, pending=0, expired=0, evicted=0)
    online = with_traffic(stats, counts, now=0)
    tested = None
    if test:
        tested, record = _score(model, test)
    estimate = None
    if (tested or online).accuracy is not None and len((test or train).label_counts) > 1:
        is_sorted = test is not None and test.is_sorted
        estimate = noise.estimate(criterion, record.outcomes(), is_sorted=is_sorted)
    return Run(online, rows / seconds, _without_false_start(curve), tested, estimate)


def _record(model: Model, rows: RowCache) -> RecordingScoreboard:
    """Keep the model's answers in one pass over these rows. In the next, it has seen them."""
    counts = rows.label_counts
    rarest = min(counts, key=counts.__getitem__)
    model.scoreboard = record = RecordingScoreboard(model.spec, rarest, counts.total())
    return record


def _without_false_start(curve: list[Point]) -> list[Point]:
    """Blank the first few points of the curve if the accuracy right after them is withheld.

    The stats need a handful of labels before they can tell that an accuracy would mislead.
    """
    judged = next((point for point in curve if point.rows > HANDFUL), None)
    if judged is None or judged.recent_accuracy is not None:
        return curve
    return [own._replace(recent_accuracy=None) if own.rows <= HANDFUL else own for own in curve]


def _warm_up(spec: Spec, train: RowCache) -> None:
    """Load the kernels now, so that loading them does not count against the learner's speed."""
    model, example = Model(spec, Cursor("")), next(train.in_order())
    _apply(model, [Event(example, *model.predict([example.row]))])


def _delayed(model: Model, examples: Iterable[Example], delay: int) -> Iterator[Event]:
    waiting, serials = deque[Event](), count(1)
    for example in examples:
        served = None
        if not example.amends:  # or else its prediction came with the label that it amends
            (served,) = model.predict([example.row])
            served.serial = next(serials)  # by which the model tells a sample from all traffic
        waiting.append(Event(example, served))
        if len(waiting) > delay:
            yield waiting.popleft()
    yield from waiting


def _score(model: Model, test: RowCache) -> tuple[Stats, RecordingScoreboard]:
    """Score the test rows without learning them, by freezing the model first."""
    model.configure(model.spec.model_copy(update={"frozen": True, "window": _LONGEST_WINDOW}))
    model.reset_stats()
    record = _record(model, test)
    _apply(model, map(Event, test.in_order()))
    return stats_of(model, ""), record


def _apply(model: Model, events: Iterable[Event], most_rows: int = _BATCH_ROWS) -> None:
    entries: list[Entry] = []
    size = 0
    holds_labels = model.spec.holds_labels
    logged = chain.from_iterable(event.logged(holds_labels=holds_labels) for event in events)
    for position, (event, prediction) in enumerate(logged, model.cursor.position + 1):
        entries.append(Entry(position, "", 0, event, prediction))
        size += entries[-1].nbytes
        if len(entries) == most_rows or size > _BATCH_BYTES:
            model.apply(entries, model.decode(entries))
            entries, size = [], 0
    if entries:
        model.apply(entries, model.decode(entries))
