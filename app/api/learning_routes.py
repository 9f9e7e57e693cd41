"""/predict and /feedback, singly and in batches. They are called by `Shortcut`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Request

from app import limits
from app.api import examples
from app.api.context import worker_of
from app.api.errors import documented
from app.errors import ServiceError
from app.features.flattening import Style
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.replies import ExplainedPrediction, FailedItem, Feedback, Prediction
from app.schemas.requests import (
    FeedbackBatch,
    FeedbackBatchRequest,
    FeedbackRequest,
    Instance,
    PredictBatchRequest,
    PredictionBatch,
    PredictRequest,
)
from app.service import learning
from app.worker.calls import OtherStyle
from app.worker.threads import offload

Sent = TypeVar("Sent", bound=Instance)
Item = TypeVar("Item", PredictItem, FeedbackItem)

router = APIRouter(tags=["learning"], responses=documented(404, 413, 415, 422, 503))


@router.post("/predict", response_model=ExplainedPrediction | Prediction, responses=documented(409))
async def predict(request: Request, body: Annotated[PredictRequest, examples.PREDICT]) -> object:
    """Classify an instance, and keep it under its id until its label comes."""
    send = partial(learning.predict, worker_of(request))
    return _single(await _call(request, body.model, lambda style: [body.as_item(style)], send))


@router.post("/feedback", response_model=Feedback, responses=documented(409))
async def feedback(request: Request, body: Annotated[FeedbackRequest, examples.FEEDBACK]) -> object:
    """Learn a label: of an earlier prediction, or with its instance. An id makes resending safe."""
    send = partial(learning.feedback, worker_of(request), is_batch=False)
    return _single(await _call(request, body.model, lambda style: [body.as_item(style)], send))


@router.post("/predict/batch", response_model=PredictionBatch)
async def predict_batch(
    request: Request, body: Annotated[PredictBatchRequest, examples.PREDICT_BATCH]
) -> object:
    """As /predict, for each item in order. A malformed item refuses the whole batch."""

    def flatten(style: Style) -> list[PredictItem]:
        return _items(body.items, lambda sent: sent.as_item(style, body.remember, body.explain))

    answers = await _call(
        request, body.model, flatten, partial(learning.predict, worker_of(request))
    )
    return _batch(body.model, body.items, answers)


@router.post("/feedback/batch", response_model=FeedbackBatch)
async def feedback_batch(
    request: Request, body: Annotated[FeedbackBatchRequest, examples.FEEDBACK_BATCH]
) -> object:
    """As /feedback, for each item in order. A malformed item refuses the whole batch."""

    def flatten(style: Style) -> list[FeedbackItem]:
        return _items(body.items, lambda sent: sent.as_item(style))

    send = partial(learning.feedback, worker_of(request), is_batch=True)
    return _batch(body.model, body.items, await _call(request, body.model, flatten, send))


async def _call(
    request: Request,
    model: str,
    flatten: Callable[[Style], list[Item]],
    send: Callable[[str, list[Item], Style], Awaitable[Sequence[object]]],
) -> Sequence[object]:
    """Flattening comes before the model's queue, so that it overlaps the store's work."""
    style = learning.likely_style(worker_of(request), model)
    while True:
        items = await offload(request.scope["state"]["body_bytes"], flatten, style)
        try:
            return await send(model, items, style)
        except OtherStyle as correction:
            style = correction.style


def _items(batch: Sequence[Sent], as_item: Callable[[Sent], Item]) -> list[Item]:
    items, size = [], 0
    for index, sent in enumerate(batch):
        try:
            items.append(item := as_item(sent))
        except ServiceError as error:
            raise error.at(f"items[{index}]") from None
        size += item.row.nbytes if item.row else 0
        limits.check(size, limits.BATCH_FLATTENED_BYTES, "bytes in a batch once it is flattened")
    return items


def _single(answers: Sequence[object]) -> object:
    (answer,) = answers
    if isinstance(answer, ServiceError):
        raise answer
    return answer


def _batch(model: str, batch: Sequence[Instance], answers: Sequence[object]) -> object:
    results = [
        FailedItem(model, sent.id, answer.code, str(answer))
        if isinstance(answer, ServiceError)
        else answer
        for sent, answer in zip(batch, answers, strict=True)
    ]
    failed = sum(isinstance(result, FailedItem) for result in results)
    return {"results": results, "failed": failed}
