"""Review: the predictions that want a person's label, and the labels that look wrong."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api.context import Name, worker_of
from app.api.errors import documented
from app.api.example_routes import Wait, status_of
from app.api.json_io import JsonResponse, JsonRoute
from app.schemas.review import Disagreements, Order, ReviewItems, TakenBack
from app.service.review import disagreements, queue, taking_back
from app.store.protocol import NO_LIMIT

Next = Annotated[
    int | None, Query(ge=1, lt=NO_LIMIT, description="The `next` of an earlier reply.")
]

router = APIRouter(
    prefix="/models/{name}",
    tags=["examples"],
    route_class=JsonRoute,
    responses=documented(404, 422, 503),
)


@router.get("/review", response_model=ReviewItems)
async def list_for_review(
    request: Request,
    name: Name,
    order: Annotated[Order, Query(description="Which come first.")] = "oldest",
    after: Next = None,
    limit: Annotated[int, Query(ge=0, le=200, description="With 0, they are only counted.")] = 50,
) -> Response:
    """The flagged, unsure and sampled predictions that wait for a label."""
    return JsonResponse(await queue.listed(worker_of(request), name, order, after, limit))


@router.get("/disagreements", response_model=Disagreements)
async def list_disagreements(
    request: Request,
    name: Name,
    before: Next = None,
    examine: Annotated[int, Query(ge=1, le=100_000, description="The most to score.")] = 10_000,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Response:
    """Of the latest kept examples, those whose labels the model finds least likely."""
    return JsonResponse(await disagreements.found(worker_of(request), name, before, examine, limit))


@router.delete("/labels", response_model=TakenBack, responses={202: {"model": TakenBack}})
async def take_back_label(
    request: Request,
    name: Name,
    id: Annotated[str, Query(examples=["1"], description="The id that was labelled.")],
    wait: Wait = 0,
) -> Response:
    """Unlearn a label, and let its prediction wait again. 202 until the model has been rebuilt."""
    reply = await taking_back.take_back(worker_of(request), name, id, wait)
    return JsonResponse(reply, status_of(reply.rebuild))
