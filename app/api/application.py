"""The ASGI application of one worker."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import cached_property
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from starlette.types import ASGIApp

from app.api import (
    errors,
    example_routes,
    learning_routes,
    model_routes,
    monitoring_routes,
    openapi,
    pages,
    review_routes,
    state_routes,
)
from app.api.access import Access, declare_keys
from app.api.direct_route import DirectDispatch
from app.api.request_log import RequestLog
from app.api.strictness import refuse_extras
from app.api.timings import Timings
from app.garbage_collection import collect_seldom
from app.limits import MIB
from app.service.maintenance import maintained
from app.settings import Settings
from app.store import open_store
from app.worker.precompiling import precompile
from app.worker.worker import Worker

# The GIL's switch interval: how long a thread busy with a large batch can delay the event loop.
_LONGEST_TURN_SECONDS = 0.0005

_DESCRIPTION = """
Named classifiers that keep learning while they serve.

The examples work in order: create a model with `PUT /models/example`, then predict, send the
label, and read `/stats/example`. The import takes the file that the export gave.
"""


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self._document

    @cached_property
    def _document(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"].update(learning_routes.body_schemas())
        return openapi.corrected(document)


def create_app(settings: Settings, timings: Timings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        collect_seldom()
        await asyncio.to_thread(precompile)
        gc.freeze()  # so that full collections do not walk the compiler's many objects
        sys.setswitchinterval(_LONGEST_TURN_SECONDS)
        async with aclosing(
            open_store(settings.store, wait_replicas=settings.wait_replicas)
        ) as store:
            worker = Worker(store)
            async with maintained(worker, settings.memory_mb * MIB):
                yield {"worker": worker, "timings": timings}

    app = _Application(
        title="Driftline",
        version=version("driftline"),
        description=_DESCRIPTION,
        openapi_tags=[
            {"name": name} for name in ("models", "learning", "monitoring", "examples", "state")
        ],
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
        dependencies=[Depends(refuse_extras)],
        responses=errors.documented(401, 403, 422),
        docs_url=None,
        redoc_url=None,
    )
    errors.install(app)
    learning_routes.install(app)
    for routes in (monitoring_routes, model_routes, example_routes, review_routes, state_routes):
        app.include_router(routes.router)

    pages.install(app)
    if settings.keys:
        declare_keys(app.openapi())
    guarded = Access(DirectDispatch(app), settings.keys, settings.host_names)
    return RequestLog(guarded, timings, log_all=settings.log_requests)
