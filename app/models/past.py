"""Reading a model's history and events from a cursor on."""

from app.models.answers import (
    DRIFT_NAMES,
    Baselines,
    Event,
    EventPage,
    HistoryPage,
    HistoryPoint,
    moment,
)
from app.models.host import Host
from app.models.model import Model


async def points(host: Host, name: str, after: int) -> HistoryPage:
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

    return await host.read(name, page, quick=True)


async def events(host: Host, name: str, after: int) -> EventPage:
    def page(model: Model) -> EventPage:
        found = [
            Event(event.revision, moment(event.time), event.kind, event.detail)
            for event in model.history.events
            if event.revision is not None and event.revision > after
        ]
        return EventPage(name, found, model.cursor.position)

    return await host.read(name, page, quick=True)
