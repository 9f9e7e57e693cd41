"""/stats and /health."""

from fastapi import APIRouter, Request, Response

from app.api.context import After, Name, PageLimit, host_of
from app.api.errors import documented
from app.api.json_io import JsonResponse
from app.api.schemas import Health, StatsPage
from app.models.answers import Stats

router = APIRouter(tags=["monitoring"])


@router.get("/stats/{name}", response_model=Stats, responses=documented(404, 413, 422, 503))
async def get_stats(request: Request, name: Name) -> Response:
    """Online accuracy, ‖w‖₀, drift, and the predictions that wait for a label."""
    return JsonResponse(await host_of(request).stats(name))


@router.get("/stats", response_model=StatsPage, responses=documented(413, 422, 503))
async def list_stats(request: Request, after: After = "", limit: PageLimit = 100) -> Response:
    host = host_of(request)
    return JsonResponse(StatsPage(*await host.page(host.stats, after, limit)))


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live")
async def check_live() -> Health:
    """The process answers."""
    return Health("ok")


@router.head("/health/ready", include_in_schema=False)
@router.get("/health/ready", responses=documented(503))
async def check_ready(request: Request) -> Health:
    """The kernels are loaded and the store answers."""
    await host_of(request).store.ping()
    return Health("ok")
