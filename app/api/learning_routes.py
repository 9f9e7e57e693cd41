"""/predict and /feedback, singly and in batches."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api.context import host_of
from app.api.errors import documented
from app.api.json_io import JsonResponse, JsonRoute
from app.api.schemas import (
    FeedbackBatch,
    FeedbackBatchRequest,
    FeedbackRequest,
    Instance,
    InstanceToLearn,
    PredictBatchRequest,
    PredictionBatch,
    PredictRequest,
)
from app.errors import ServiceError
from app.models import limits
from app.models.answers import FailedItem, Feedback, Prediction
from app.models.calls import FeedbackItem, PredictItem
from app.models.offload import offload

Sent = TypeVar("Sent", bound=Instance)
Item = TypeVar("Item", PredictItem, FeedbackItem)

router = APIRouter(
    tags=["learning"], route_class=JsonRoute, responses=documented(404, 413, 415, 422, 503)
)


@router.post("/predict", response_model=Prediction, responses=documented(409))
async def predict(request: Request, body: Annotated[PredictRequest, examples.PREDICT]) -> Response:
    """Classify an instance, and keep it under its id until its label comes."""
    item = await offload(len(await request.body()), body.as_item)
    return _single(await host_of(request).predict(body.model, [item]))


@router.post("/feedback", response_model=Feedback, responses=documented(409))
async def feedback(
    request: Request, body: Annotated[FeedbackRequest, examples.FEEDBACK]
) -> Response:
    """Learn a label: of an earlier prediction, or with its instance. An id makes resending safe."""
    item = await offload(len(await request.body()), body.as_item)
    return _single(await host_of(request).feedback(body.model, [item], is_batch=False))


@router.post("/predict/batch", response_model=PredictionBatch)
async def predict_batch(
    request: Request, body: Annotated[PredictBatchRequest, examples.PREDICT_BATCH]
) -> Response:
    """As /predict, for each item in order. A malformed item refuses the whole batch."""
    items = await offload(
        len(await request.body()), _items, body.items, lambda sent: sent.as_item(body.remember)
    )
    return _batch(body.model, body.items, await host_of(request).predict(body.model, items))


@router.post("/feedback/batch", response_model=FeedbackBatch)
async def feedback_batch(
    request: Request, body: Annotated[FeedbackBatchRequest, examples.FEEDBACK_BATCH]
) -> Response:
    """As /feedback, for each item in order. A malformed item refuses the whole batch."""
    items = await offload(len(await request.body()), _items, body.items, InstanceToLearn.as_item)
    answers = await host_of(request).feedback(body.model, items, is_batch=True)
    return _batch(body.model, body.items, answers)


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


def _single(answers: Sequence[object]) -> Response:
    (answer,) = answers
    if isinstance(answer, ServiceError):
        raise answer
    return JsonResponse(answer)


def _batch(model: str, batch: Sequence[Instance], answers: Sequence[object]) -> Response:
    results = [
        FailedItem(model, sent.id, answer.code, str(answer))
        if isinstance(answer, ServiceError)
        else answer
        for sent, answer in zip(batch, answers, strict=True)
    ]
    failed = sum(isinstance(result, FailedItem) for result in results)
    return JsonResponse({"results": results, "failed": failed})
