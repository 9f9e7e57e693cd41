"""What waiting predictions and kept examples share in the way that they are shown."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec

from app.errors import Unavailable
from app.model.chances import best_classes
from app.model.model import Model
from app.model.records import Served
from app.schemas.items import Sent
from app.schemas.replies import RankedClass
from app.worker.costs import work_on
from app.worker.threads import offload
from app.worker.worker import Worker
from learners.sparse.rows import PackedRow

Result = TypeVar("Result")

_BEST_CLASSES = 5

# What a row costs beside its bytes, in the bytes that would cost as much.
_ROW_BYTES = 500


async def with_model(
    worker: Worker,
    name: str,
    incarnation: str,
    rows: Sequence[PackedRow],
    work: Callable[[Model], Result],
) -> Result:
    """Do work on some rows of the model. Its traffic waits meanwhile, so they should be few."""

    async def when_current(model: Model) -> Result:
        await cached.replica.catch_up(model)
        if model.cursor.incarnation != incarnation:
            raise Unavailable(f"'{name}' was deleted and created again meanwhile.")
        nbytes = sum(_ROW_BYTES + row.nbytes for row in rows)
        return await offload(work_on(model, nbytes), work, model)

    with worker.using(name) as cached:
        return await cached.replica.use(when_current)


def likely_classes(model: Model, served: Served) -> list[RankedClass]:
    best = best_classes(served.probabilities, _BEST_CLASSES)
    return [RankedClass(model.classes.values[number], chance) for number, chance in best]


def features_of(sent: Sent) -> msgspec.Raw | None:
    return msgspec.Raw(sent.features) if sent.features else None
