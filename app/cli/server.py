"""`driftline serve`."""

import asyncio
import logging.config
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager, nullcontext
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from app import logs
from app.api.application import create_app
from app.cli import models_file
from app.errors import ModelConflict
from app.models.host import Host
from app.models.warm_up import compile_on_two_cores
from app.settings import Settings
from app.store import open_store
from learners import Auto
from learners.jit import has_compiled_kernels

logger = logging.getLogger("driftline")

UVICORN_OPTIONS: dict[str, Any] = {
    "access_log": False,
    "lifespan": "on",
    "timeout_graceful_shutdown": 20,
    "timeout_keep_alive": 75,  # longer than clients and proxies keep an idle connection
    "timeout_worker_healthcheck": 30,
    "ws": "none",
}


def serve(settings: Settings) -> None:
    settings.check_access()
    logging.config.dictConfig(logs.configuration())
    # Here and not in each worker, so that a mistake is told once and the kernels compile once.
    asyncio.run(_prepare(settings))
    os.environ.update(settings.as_environment())
    with _shared_metrics() if settings.workers > 1 else nullcontext():
        uvicorn.run(
            f"{__name__}:{worker.__name__}",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=logs.configuration(),
            **UVICORN_OPTIONS,
        )


@contextmanager
def _shared_metrics() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="driftline-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield


def compile_kernels(tell: Callable[[str], None]) -> None:
    if not has_compiled_kernels(Auto.__module__):
        tell("Compiling the learners. This happens once, and takes some seconds.")
        compile_on_two_cores()


def worker() -> ASGIApp:
    if parent := multiprocessing.parent_process():
        # Left behind by a killed supervisor, a worker would hold the port against a restart.
        def stop_with_parent() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=stop_with_parent, daemon=True).start()
    return create_app(Settings())


async def _prepare(settings: Settings) -> None:
    listed = models_file.read(settings.models) if settings.models else []
    async with aclosing(open_store(settings.store, wait_replicas=settings.wait_replicas)) as store:
        await store.ping()
        for risk in await store.risks():
            logger.warning(risk)
        compile_kernels(logger.info)
        for name, spec, submitted in listed:
            try:
                _, created = await spec.create(Host(store), name, submitted)
            except ModelConflict:
                logger.warning(
                    "The model '%s' exists with another spec, and was left as it is.", name
                )
            else:
                if created:
                    logger.info("Created the model '%s'.", name)
