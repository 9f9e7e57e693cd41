"""A model's kept examples: listing them, erasing them, and rebuilding the model from them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime

from app.api import examples as shown
from app.api.context import Name, worker_of
from app.api.errors import documented
from app.api.json_io import JsonResponse, JsonRoute
from app.schemas.replies import Erasure, Rebuild
from app.schemas.requests import RebuildRequest
from app.service import configuring, examples
from app.service.examples import Selection
from app.service.rebuilding import scheduling
from app.store.protocol import NO_LIMIT

Id = Annotated[str | None, Query(description="The id of one example.")]
Revision = Annotated[int | None, Query(ge=0, lt=NO_LIMIT, description="Itself in the span.")]
Time = Annotated[AwareDatetime | None, Query(description="With its zone, and itself in the span.")]
Wait = Annotated[
    float, Query(ge=0, le=50, description="The most seconds to wait until it is done.")
]

_JSON_LINES = "application/x-ndjson"
_LINES: dict[str, Any] = {"content": {_JSON_LINES: {"schema": {"type": "string"}}}}

router = APIRouter(
    prefix="/models/{name}",
    tags=["examples"],
    route_class=JsonRoute,
    responses=documented(404, 413, 422, 503),
)


@router.get("/examples", response_class=Response, responses={200: _LINES})
async def list_examples(
    request: Request,
    name: Name,
    id: Id = None,
    from_revision: Revision = None,
    to_revision: Revision = None,
    from_time: Time = None,
    to_time: Time = None,
    limit: Annotated[int | None, Query(ge=1, description="By default, all.")] = None,
    rolled_back: Annotated[bool, Query(description="Also those that a rollback undid.")] = False,
) -> Response:
    """The labelled examples as they were sent, the oldest first, as JSON Lines."""
    selection = Selection(id, from_revision, to_revision, from_time, to_time)
    lines = await examples.listed(
        worker_of(request), name, selection, limit, with_rolled_back=rolled_back
    )
    return StreamingResponse(lines, media_type=_JSON_LINES)


@router.post(
    "/rebuild", response_model=Rebuild, responses={202: {"model": Rebuild}, **documented(415)}
)
async def rebuild_model(
    request: Request,
    name: Name,
    body: Annotated[RebuildRequest | None, shown.REBUILD] = None,
    wait: Wait = 0,
) -> Response:
    """Learn the kept examples anew, with any fields of the spec changed. 202 until it is done."""
    body = body or RebuildRequest.model_validate({})
    rebuild = await configuring.rebuild(worker_of(request), name, body, wait)
    return JsonResponse(rebuild, status_of(rebuild))


@router.get("/rebuild", response_model=Rebuild)
async def get_rebuild(request: Request, name: Name, wait: Wait = 0) -> Response:
    """The progress of the rebuild that is due or under way, or else the latest."""
    return JsonResponse(await scheduling.status(worker_of(request), name, wait))


@router.delete("/examples", response_model=Erasure, responses={202: {"model": Erasure}})
async def erase_examples(
    request: Request,
    name: Name,
    id: Annotated[str | None, shown.EXAMPLE_ID] = None,
    from_revision: Revision = None,
    to_revision: Revision = None,
    from_time: Time = None,
    to_time: Time = None,
    wait: Wait = 0,
) -> Response:
    """Erase one example or a span, from the model too. 202 until it has been rebuilt."""
    selection = Selection(id, from_revision, to_revision, from_time, to_time)
    erasure = await examples.erase(worker_of(request), name, selection, wait)
    return JsonResponse(erasure, status_of(erasure.rebuild))


def status_of(rebuild: Rebuild) -> int:
    return 202 if rebuild.is_unfinished else 200
