"""/predict and /feedback, singly and in batches."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import cache, partial
from typing import Any, Generic, NamedTuple

import msgspec
from fastapi import FastAPI, Request, Response

from app import limits
from app.api import examples
from app.api.admission import Admission
from app.api.context import worker_of
from app.api.direct_route import DirectRoute
from app.api.errors import documented
from app.api.json_io import JsonResponse, as_json, read_body
from app.errors import ServiceError
from app.features.flattening import Style
from app.schemas.decoding import Decoded, decode
from app.schemas.instances import (
    FeedbackBatchRequest,
    FeedbackRequest,
    Instance,
    Item,
    PredictBatchRequest,
    PredictRequest,
)
from app.schemas.replies import Amendment, FailedItem, Feedback, Prediction
from app.schemas.requests import FeedbackBatch, PredictionBatch
from app.service import learning
from app.worker.calls import OtherStyle
from app.worker.threads import LONG_BYTES, is_long, offload
from app.worker.worker import Worker

_SCHEMAS = "#/components/schemas/"
_RESULTS_AT_ONCE = 1000  # about a millisecond of encoding, after which other requests get a turn


async def predict(worker: Worker, body: PredictRequest, nbytes: int) -> object:
    """Classify an instance, and keep it under its id until its label comes."""
    return _single(await _call(learning.predict, worker, body.model, body.as_items, nbytes))


async def feedback(worker: Worker, body: FeedbackRequest, nbytes: int) -> object:
    """Learn a label: of an earlier prediction, or with its instance. An id makes resending safe."""
    learn = partial(learning.feedback, is_batch=False)
    return _single(await _call(learn, worker, body.model, body.as_items, nbytes))


async def predict_batch(worker: Worker, body: PredictBatchRequest, nbytes: int) -> object:
    """As /predict, for each item in order. A malformed item refuses the whole batch."""
    answers = await _call(learning.predict, worker, body.model, body.as_items, nbytes)
    return await _batch(body.model, body.items, answers)


async def feedback_batch(worker: Worker, body: FeedbackBatchRequest, nbytes: int) -> object:
    """As /feedback, for each item in order. A malformed item refuses the whole batch."""
    learn = partial(learning.feedback, is_batch=True)
    answers = await _call(learn, worker, body.model, body.as_items, nbytes)
    return await _batch(body.model, body.items, answers)


class _Operation(NamedTuple, Generic[Decoded]):
    handle: Callable[[Worker, Decoded, int], Awaitable[object]]
    body: type[Decoded]
    reply: Any
    examples: dict[str, Any]
    statuses: tuple[int, ...] = ()  # beside those that all four share


_OPERATIONS: dict[str, _Operation[Any]] = {
    "/predict": _Operation(predict, PredictRequest, Prediction, examples.PREDICT, (409,)),
    "/feedback": _Operation(
        feedback, FeedbackRequest, Amendment | Feedback, examples.FEEDBACK, (409,)
    ),
    "/predict/batch": _Operation(
        predict_batch, PredictBatchRequest, PredictionBatch, examples.PREDICT_BATCH
    ),
    "/feedback/batch": _Operation(
        feedback_batch, FeedbackBatchRequest, FeedbackBatch, examples.FEEDBACK_BATCH
    ),
}


def install(app: FastAPI) -> None:
    admission = Admission()
    for path, operation in _OPERATIONS.items():
        schema = {"$ref": _SCHEMAS + operation.body.__name__}
        content = {"application/json": {"schema": schema, "examples": operation.examples}}
        app.router.add_api_route(
            path,
            _endpoint(operation, admission),
            methods=["POST"],
            name=operation.handle.__name__,
            description=operation.handle.__doc__,
            tags=["learning"],
            response_model=operation.reply,
            responses=documented(404, 413, 415, 422, 503, *operation.statuses),
            openapi_extra={"requestBody": {"required": True, "content": content}},
            route_class_override=DirectRoute,
        )


@cache
def body_schemas() -> dict[str, Any]:
    """The OpenAPI components that the routes refer to. FastAPI cannot derive them from Structs."""
    bodies = [operation.body for operation in _OPERATIONS.values()]
    return msgspec.json.schema_components(bodies, ref_template=_SCHEMAS + "{name}")[1]


def _endpoint(
    operation: _Operation[Any], admission: Admission
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        data = as_json(request, await read_body(request, limits.BODY_BYTES))
        worker = worker_of(request)
        if not is_long(nbytes := len(data)):
            body = decode(operation.body, data)
            # Even a short mail can take long to read, so it counts as a large request.
            nbytes = LONG_BYTES if body.has_mail else nbytes
            return JsonResponse(await operation.handle(worker, body, nbytes))
        async with admission.turn(nbytes):
            body = await offload(nbytes, decode, operation.body, data)
            return JsonResponse(await operation.handle(worker, body, nbytes))

    return endpoint


async def _call(
    send: Callable[[Worker, str, list[Item], Style], Awaitable[Sequence[object]]],
    worker: Worker,
    model: str,
    flatten: Callable[[Style], list[Item]],
    nbytes: int,
) -> Sequence[object]:
    """Flatten the instances and send them, again if the model proves to need another style.

    Flattening is done before the model's queue, so that it overlaps the store's work. `send` adds
    what an encoder makes of the texts, so a malformed batch is refused before that slow step.
    """
    style = learning.likely_style(worker, model)
    while True:
        items = await offload(nbytes, flatten, style.without_encoder)
        try:
            return await send(worker, model, items, style)
        except OtherStyle as correction:
            style = correction.style


def _single(answers: Sequence[object]) -> object:
    (answer,) = answers
    if isinstance(answer, ServiceError):
        raise answer
    return answer


async def _batch(model: str, batch: Sequence[Instance], answers: Sequence[object]) -> object:
    results, failed = list(answers), 0
    for index, answer in enumerate(results):
        if isinstance(answer, ServiceError):
            results[index] = FailedItem(model, batch[index].id, answer.code, str(answer))
            failed += 1
    encoded = []  # each is a run of results, without the brackets of an array
    for start in range(0, len(results), _RESULTS_AT_ONCE):
        if start:
            await asyncio.sleep(0)
        array = msgspec.json.encode(results[start : start + _RESULTS_AT_ONCE])
        encoded.append(msgspec.Raw(array[1:-1]))
    return {"results": encoded, "failed": failed}
