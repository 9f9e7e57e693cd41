"""The ASGI application of one worker."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.responses import RedirectResponse

from app.api import errors, learning_routes, model_routes, monitoring_routes, state_routes
from app.api.access import Access, declare_keys
from app.api.request_log import RequestLog
from app.models.host import Host
from app.models.limits import MIB
from app.models.upkeep import upkeep
from app.models.warm_up import warm_up
from app.settings import Settings
from app.store import open_store

_DESCRIPTION = """
Named classifiers that keep learning while they serve.

The examples work in order: create a model with `PUT /models/example`, then predict, send the
label, and read `/stats/example`.
"""


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        await asyncio.to_thread(warm_up)
        gc.freeze()  # or each full collection would pause to walk the compiler's objects
        async with aclosing(
            open_store(settings.store, wait_replicas=settings.wait_replicas)
        ) as store:
            host = Host(store)
            async with upkeep(host, settings.memory_mb * MIB):
                yield {"host": host}

    app = FastAPI(
        title="Driftline",
        version=version("driftline"),
        description=_DESCRIPTION,
        openapi_tags=[{"name": name} for name in ("models", "learning", "monitoring", "state")],
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
        responses=errors.documented(401, 403),
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
    )
    errors.install(app)
    app.add_middleware(Access, keys=settings.keys, allowed_hosts=settings.host_names)
    app.add_middleware(RequestLog, log_all=settings.log_requests)
    # The busiest routes are matched first.
    for routes in (learning_routes, monitoring_routes, model_routes, state_routes):
        app.include_router(routes.router)

    @app.get("/", include_in_schema=False)
    async def front_page() -> RedirectResponse:
        return RedirectResponse("docs")

    if settings.keys:
        declare_keys(app.openapi())
    return app
