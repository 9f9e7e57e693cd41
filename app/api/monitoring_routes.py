"""Stats, history, events, metrics and health."""

import asyncio
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.api import metrics
from app.api.context import After, Contains, Name, PageLimit, worker_of
from app.api.errors import documented
from app.api.json_io import JsonResponse
from app.errors import StoreUnavailable
from app.schemas.finding import NamePage, SortKey
from app.schemas.replies import EventPage, HistoryPage, Stats
from app.schemas.requests import Health, StatsPage
from app.service import finding, models, monitoring
from app.worker.worker import Worker

Cursor = Annotated[int, Query(ge=0, description="The `cursor` of the previous reply.")]

_TEXT: dict[str, Any] = {"content": {"text/plain": {}}}
_OF_A_MODEL = documented(404, 413, 422, 503)

router = APIRouter(tags=["monitoring"])


@router.get("/stats/{name}", response_model=Stats, responses=_OF_A_MODEL)
async def get_stats(request: Request, name: Name) -> Response:
    """Online accuracy, problems, ‖w‖₀, drift, and the predictions that wait for a label."""
    return JsonResponse(await monitoring.stats(worker_of(request), name))


@router.get("/stats", response_model=StatsPage, responses=documented(413, 422, 503))
async def list_stats(
    request: Request,
    after: After = "",
    limit: PageLimit = 100,
    contains: Contains = "",
    names: Annotated[str, Query(description="Only these models, with commas between.")] = "",
) -> Response:
    worker, among = worker_of(request), names.split(",") if names else None
    describe = partial(monitoring.stats, worker)
    page = await models.page(worker, describe, after, limit, contains, among)
    return JsonResponse(StatsPage(*page))


@router.get("/names", response_model=NamePage, responses=documented(422, 503))
async def find_names(
    request: Request,
    contains: Contains = "",
    sort: SortKey = "name",
    descending: bool = False,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: PageLimit = 100,
) -> Response:
    """Search and sort the models. Any sort but `name` reads the stats of every match."""
    names = await finding.sorted_names(
        worker_of(request), contains, sort, request.is_disconnected, descending=descending
    )
    return JsonResponse(NamePage(names[offset : offset + limit], len(names)))


@router.get("/stats/{name}/history", response_model=HistoryPage, responses=_OF_A_MODEL)
async def get_history(request: Request, name: Name, after: Cursor = 0) -> Response:
    """Up to 400 points over the model's life, the closest together at its end."""
    return JsonResponse(await monitoring.history(worker_of(request), name, after))


@router.get("/models/{name}/events", response_model=EventPage, responses=_OF_A_MODEL)
async def get_events(request: Request, name: Name, after: Cursor = 0) -> Response:
    """The latest 200 drifts, rollbacks, promotions, imports, copies, renames and rebuilds."""
    return JsonResponse(await monitoring.events(worker_of(request), name, after))


@router.get("/metrics", response_class=Response, responses={200: _TEXT, **documented(422)})
async def get_metrics(
    request: Request,
    with_models: Annotated[
        bool, Query(alias="models", description="With the figures of every model.")
    ] = True,
) -> Response:
    """For Prometheus."""
    try:
        every = await _all_stats(worker_of(request)) if with_models else []
        await worker_of(request).store.ping()  # a locked SQLite file can still be read
    except StoreUnavailable:
        every = None
    text = await asyncio.to_thread(metrics.exposition, every, request.state.timings)
    return Response(text, media_type=metrics.CONTENT_TYPE)


async def _all_stats(worker: Worker) -> list[Stats]:
    every, after = await models.page(worker, partial(monitoring.stats, worker), "", 100)
    while after:
        page, after = await models.page(worker, partial(monitoring.stats, worker), after, 100)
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
    await worker_of(request).check_ready()
    return Health("ok")
