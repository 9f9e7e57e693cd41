"""Stats, history, events, metrics and health."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.api import metrics
from app.api.context import After, Name, PageLimit, host_of
from app.api.errors import documented
from app.api.json_io import JsonResponse
from app.api.schemas import Health, StatsPage
from app.errors import StoreUnavailable
from app.models import past
from app.models.answers import EventPage, HistoryPage, Stats
from app.models.host import Host

Cursor = Annotated[int, Query(ge=0, description="The `cursor` of the previous reply.")]

_TEXT: dict[str, Any] = {"content": {"text/plain": {}}}
_OF_A_MODEL = documented(404, 413, 422, 503)

router = APIRouter(tags=["monitoring"])


@router.get("/stats/{name}", response_model=Stats, responses=_OF_A_MODEL)
async def get_stats(request: Request, name: Name) -> Response:
    """Online accuracy, problems, ‖w‖₀, drift, and the predictions that wait for a label."""
    return JsonResponse(await host_of(request).stats(name))


@router.get("/stats", response_model=StatsPage, responses=documented(413, 422, 503))
async def list_stats(request: Request, after: After = "", limit: PageLimit = 100) -> Response:
    host = host_of(request)
    return JsonResponse(StatsPage(*await host.page(host.stats, after, limit)))


@router.get("/stats/{name}/history", response_model=HistoryPage, responses=_OF_A_MODEL)
async def get_history(request: Request, name: Name, after: Cursor = 0) -> Response:
    """Up to 400 points over the model's life, the closest together at its end."""
    return JsonResponse(await past.points(host_of(request), name, after))


@router.get("/models/{name}/events", response_model=EventPage, responses=_OF_A_MODEL)
async def get_events(request: Request, name: Name, after: Cursor = 0) -> Response:
    """The latest 200 drifts, rollbacks, promotions, imports and copies."""
    return JsonResponse(await past.events(host_of(request), name, after))


@router.get("/metrics", response_class=Response, responses={200: _TEXT, **documented(422)})
async def get_metrics(
    request: Request,
    models: Annotated[bool, Query(description="With the figures of every model.")] = True,
) -> Response:
    """For Prometheus."""
    try:
        every = await _all_stats(host_of(request)) if models else []
        await host_of(request).store.ping()  # a locked SQLite file can still be read
    except StoreUnavailable:
        every = None
    text = await asyncio.to_thread(metrics.exposition, every, request.state.timings)
    return Response(text, media_type=metrics.CONTENT_TYPE)


async def _all_stats(host: Host) -> list[Stats]:
    every, after = await host.page(host.stats, "", 100)
    while after:
        page, after = await host.page(host.stats, after, 100)
        every += page
    return every


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live")
async def check_live() -> Health:
    """The process answers."""
    return Health("ok")


@router.head("/health/ready", include_in_schema=False)
@router.get("/health/ready", responses=documented(503))
async def check_ready(request: Request) -> Health:
    """The kernels are loaded and a label could be stored."""
    await host_of(request).check_ready()
    return Health("ok")
