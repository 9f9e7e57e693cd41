"""Predicting, learning labels, and erasing a prediction that waits for its label."""

import functools
from collections.abc import Sequence

from app.errors import (
    ServiceError,
    StoreFull,
    UnknownId,
    quoted,
)
from app.features.flattening import PLAIN, Style
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.names import check_name
from app.schemas.replies import Feedback, Prediction
from app.service import amending
from app.service.meanings import with_meanings
from app.worker.calls import FeedbackCall, PredictCall
from app.worker.worker import Worker


def likely_style(worker: Worker, name: str) -> Style:
    """How to flatten a model's instances. If it is wrong, the call raises `OtherStyle`."""
    cached = worker.cache.get(name)
    return cached.replica.model.spec.style if cached and cached.replica.model else PLAIN


async def predict(
    worker: Worker, name: str, items: Sequence[PredictItem], style: Style = PLAIN
) -> list[Prediction | ServiceError]:
    with worker.using(name) as cached:
        call = PredictCall(name, await with_meanings(cached.replica, items, style), style)
        if remembered := len(call.remembered_rows):
            await worker.quotas.admit(name, call.footprint)
        answers = await cached.queue.submit(call)
        cached.count_unremembered(len(items) - remembered)
        cached.watcher.note(items, answers)
    return answers


async def feedback(
    worker: Worker,
    name: str,
    items: Sequence[FeedbackItem],
    style: Style = PLAIN,
    *,
    is_batch: bool,
) -> list[Feedback | ServiceError]:
    if any(item.amend for item in items):
        send = functools.partial(_send_labels, worker, name, style=style, is_batch=is_batch)
        return await amending.send_with_examples(worker, name, items, style, send)
    return await _send_labels(worker, name, items, style, is_batch)


async def _send_labels(
    worker: Worker, name: str, items: Sequence[FeedbackItem], style: Style, is_batch: bool
) -> list[Feedback | ServiceError]:
    with worker.using(name) as cached:
        items = await with_meanings(cached.replica, items, style)
        call = functools.partial(FeedbackCall, name, items, style, is_batch=is_batch)
        try:
            return await cached.queue.submit(call())
        except StoreFull:
            if not await worker.quotas.make(name):
                raise
        return await cached.queue.submit(call())


async def erase(worker: Worker, name: str, id: str) -> None:
    if not await worker.store.erase(check_name(name), id):
        raise UnknownId(f"No prediction is waiting under the id {quoted(id)}.")
