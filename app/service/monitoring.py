"""Reading a model's stats, weights, history and events."""

from contextlib import suppress

import msgspec

from app.errors import (
    DamagedData,
    InvalidInput,
    NewerFormat,
)
from app.model.model import Model
from app.model.records import decode_record
from app.model.scoring.traffic import with_traffic
from app.model.stats import stats_of
from app.schemas.replies import (
    DRIFT_NAMES,
    Baselines,
    Event,
    EventPage,
    HistoryPage,
    HistoryPoint,
    Stats,
    Weight,
    Weights,
    moment,
)
from app.worker.threads import offload
from app.worker.watcher import current_shifts
from app.worker.worker import Worker
from learners.sparse.weight_table import WeightTable


async def stats(worker: Worker, name: str) -> Stats:
    with worker.using(name) as cached:
        await cached.watcher.catch_up()
        head = await cached.head()
        stats = _from_summary(head.summary) or await cached.replica.read(
            lambda model: stats_of(model, name), quick=True
        )
        if stats.decisions:
            (await cached.replica.marker.recent(head.cursor.incarnation)).add_to(stats.decisions)
    stats.incarnation, stats.examples = head.cursor.incarnation, head.archive.examples
    if head.counts.predictions:
        stats.shifts = await current_shifts(worker.store, name)
    return with_traffic(stats, head.counts, head.time)


async def weights(worker: Worker, name: str, limit: int, class_key: str | None = None) -> Weights:
    def copy(model: Model) -> tuple[int, WeightTable]:
        try:
            return model.cursor.position, model.weight_table(class_key)
        except InvalidInput as error:
            raise error.at("'class'") from None

    revision, table = await worker.read(name, copy)
    weights = await offload(
        table.raw.nbytes, lambda: [Weight(*item) for item in table.largest(limit).items()]
    )
    return Weights(name, revision, weights)


async def history(worker: Worker, name: str, after: int) -> HistoryPage:
    def page(model: Model) -> HistoryPage:
        found = [
            HistoryPoint(
                point.revision,
                moment(point.time),
                point.labels,
                point.accuracy,
                Baselines(point.majority, point.last_label),
                point.nonzero_weights,
                DRIFT_NAMES[point.drift_state] if point.drift_state or model.drift_state else None,
            )
            for point in model.history.points
            if point.revision > after
        ]
        return HistoryPage(name, found, model.cursor.position)

    return await worker.read(name, page, quick=True)


async def events(worker: Worker, name: str, after: int) -> EventPage:
    def page(model: Model) -> EventPage:
        found = [
            Event(event.revision, moment(event.time), event.kind, event.detail)
            for event in model.history.events
            if event.revision is not None and event.revision > after
        ]
        return EventPage(name, found, model.cursor.position)

    with worker.using(name) as cached:
        await cached.watcher.catch_up()
        return await cached.replica.read(page, quick=True)


def _from_summary(summary: bytes | None) -> Stats | None:
    """Decode cached stats. Return None if they are absent, unreadable or of an older shape."""
    if summary is not None:
        with suppress(DamagedData, NewerFormat, msgspec.DecodeError):
            return msgspec.json.decode(decode_record(summary, bytes), type=Stats)
    return None
