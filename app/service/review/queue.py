"""Listing the waiting predictions that a person should look at."""

import logging
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from app.errors import DamagedData
from app.limits import MIB
from app.model.kept import PredictionNote
from app.model.model import Model
from app.model.records import Review, Served, decode_record
from app.schemas.items import Sent
from app.schemas.names import check_name
from app.schemas.replies import moment
from app.schemas.review import Order, Reason, ReviewItem, ReviewItems
from app.service.review.showing import features_of, likely_classes, with_model
from app.store.protocol import Queued
from app.worker.worker import Worker

logger = logging.getLogger("driftline")

_EXPLAINED_AT_ONCE = 10
_MOST_FLATTENED = 500


class _Read(NamedTuple):
    id: str
    since: int
    served: Served
    sent: Sent | None


async def listed(
    worker: Worker, name: str, order: Order, after: int | None, limit: int
) -> ReviewItems:
    """With a `limit` of 0 it only counts, and does not need the model."""
    page = await worker.store.review_queue(
        check_name(name), after, limit, MIB, backwards=order == "newest"
    )
    items = list[ReviewItem]()
    for start in range(0, len(page.queued), _EXPLAINED_AT_ONCE):
        some = _readable(name, page.queued[start : start + _EXPLAINED_AT_ONCE])
        rows = [own.served.row for own in some]
        items += await with_model(worker, name, page.incarnation, rows, partial(_items, some))
    following = page.queued[-1].since if page.queued and not page.is_last else None
    return ReviewItems(name, page.incarnation, page.total, items, following)


def _readable(name: str, queued: list[Queued]) -> list[_Read]:
    found = []
    for id, since, prediction, note in queued:
        sent = None
        with suppress(DamagedData):  # as one that has no note
            sent = decode_record(note, PredictionNote).sent
        try:
            found.append(_Read(id, since, decode_record(prediction, Served), sent))
        except DamagedData as error:
            logger.error("Passed over a waiting prediction of '%s': %s", name, error)
    return found


def _items(some: list[_Read], model: Model) -> list[ReviewItem]:
    return [_item(own, model) for own in some]


def _item(own: _Read, model: Model) -> ReviewItem:
    served, sent = model.merges.served(own.served), own.sent
    return ReviewItem(
        id=own.id,
        time=moment(own.since),
        reasons=_reasons(served.review or Review()),
        text=sent.text if sent else None,
        features=features_of(sent) if sent else None,
        flattened=None if sent else dict(islice(served.row.to_dict().items(), _MOST_FLATTENED)),
        prediction=model.classes.values[served.answer],
        best_classes=likely_classes(model, served),
        explanation=model.explain(served),
    )


def _reasons(review: Review) -> list[Reason]:
    marks: dict[Reason, bool | None] = {
        "flagged": review.flagged,
        "unsure": review.unsure,
        "sample": review.is_sample,
    }
    return [reason for reason, applies in marks.items() if applies]
