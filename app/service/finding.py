"""Finding models by a part of their name, in the order of their names or of a figure."""

from collections.abc import Awaitable, Callable

from app.schemas.finding import SortKey
from app.service import models, monitoring
from app.worker.worker import Worker

# Few, so that other requests to the store do not queue behind a sort.
_READ_AT_ONCE = 25


async def sorted_names(
    worker: Worker,
    contains: str,
    key: SortKey,
    is_abandoned: Callable[[], Awaitable[bool]],
    *,
    descending: bool,
) -> list[str]:
    """The store has no index of figures, so a sort by one reads every model that matches.

    Models that lack the figure come last in either direction, and ties go by name.
    """
    names = [name async for name in models.matching(worker, contains)]
    names.sort(key=str.lower)
    if key == "name":
        return names[::-1] if descending else names

    async def with_figure(name: str) -> tuple[str, float | None]:
        return name, await _figure(worker, name, key)

    sign, figures = -1 if descending else 1, dict[str, float]()
    for start in range(0, len(names), _READ_AT_ONCE):
        if await is_abandoned():
            break
        found = await models.described(with_figure, names[start : start + _READ_AT_ONCE])
        figures |= {name: sign * figure for name, figure in found if figure is not None}
    return sorted(names, key=lambda name: (name not in figures, figures.get(name, 0)))


async def _figure(worker: Worker, name: str, key: SortKey) -> float | None:
    head = await worker.store.head(name)
    if key == "pending":
        return head.counts.pending
    if not head.cursor.position:  # it may have no stored stats, and is not worth loading
        return None if key == "accuracy" else 0
    stats = await monitoring.stats(worker, name)
    if key == "accuracy":
        return stats.window.accuracy
    return stats.labels if key == "labels" else len(stats.problems) + len(stats.shifts)
