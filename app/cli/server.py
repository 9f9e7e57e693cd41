"""`driftline serve`: prepare the store and the kernels, and start the workers."""

import asyncio
import logging.config
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeVar

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from app import logs
from app.api.application import create_app
from app.api.connection import Connection
from app.api.timings import Timings
from app.cli import models_file
from app.encoders import sources
from app.errors import ModelConflict, StoreUnavailable
from app.service.copying import create_or_copy
from app.settings import Settings
from app.store import open_store
from app.worker.precompiling import compile_on_two_cores
from app.worker.worker import Worker
from learners.auto import rounds
from learners.kernels.jit import has_compiled_kernels

logger = logging.getLogger("driftline")

Result = TypeVar("Result")

_LONGEST_PAUSE_SECONDS = 75  # of writes, in a failover

UVICORN_OPTIONS: dict[str, Any] = {
    "access_log": False,
    "http": Connection,
    "lifespan": "on",
    "timeout_graceful_shutdown": 20,
    "timeout_keep_alive": 75,  # longer than clients and proxies keep an idle connection
    "timeout_worker_healthcheck": 30,
    "ws": "none",
}


def serve(settings: Settings) -> None:
    settings.check_access()
    sources.parse(settings.encoders)
    os.environ.update(settings.as_environment())
    logging.config.dictConfig(logs.configuration())
    # Here and not in each worker, so that a mistake is told once and the kernels compile once.
    asyncio.run(_prepare(settings))
    config = uvicorn.Config(
        partial(worker, Timings.blank()),
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        log_config=logs.configuration(),
        **UVICORN_OPTIONS,
    )
    # Not `uvicorn.run`, which can pass nothing to its workers.
    if settings.workers > 1:
        Multiprocess(config, sockets=[config.bind_socket()]).run()
    else:
        server = uvicorn.Server(config)
        with suppress(KeyboardInterrupt):
            server.run()
        if not server.started:
            sys.exit(STARTUP_FAILURE)


def compile_kernels(tell: Callable[[str], None]) -> None:
    if not has_compiled_kernels(rounds.__name__):
        tell("Compiling the learners. This happens once, and takes some seconds.")
        compile_on_two_cores()


def worker(timings: Timings) -> ASGIApp:
    if parent := multiprocessing.parent_process():
        # Left behind by a killed supervisor, a worker would hold the port against a restart.
        def stop_with_parent() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=stop_with_parent, daemon=True).start()
    return create_app(Settings(), timings)


async def _with_retries(write: Callable[[], Awaitable[Result]]) -> Result:
    """Retry a write while the store is unavailable, up to a deadline.

    Redis pauses writes when a replica is away, and restarting the server would only begin that wait
    again.
    """
    deadline = time.monotonic() + _LONGEST_PAUSE_SECONDS
    while time.monotonic() < deadline:
        try:
            return await write()
        except StoreUnavailable as error:
            logger.warning("Waiting for the store: %s", error)
            await asyncio.sleep(1)
    return await write()


async def _prepare(settings: Settings) -> None:
    listed = models_file.read(settings.models) if settings.models else []
    async with aclosing(open_store(settings.store, wait_replicas=settings.wait_replicas)) as store:
        await store.check_permissions()
        await store.ping()
        for risk in await store.risks():
            logger.warning(risk)
        compile_kernels(logger.info)
        for name, spec, submitted in listed:
            try:
                _, created = await _with_retries(
                    partial(create_or_copy, Worker(store), name, spec, submitted)
                )
            except ModelConflict:
                logger.warning(
                    "The model '%s' exists with another spec, and was left as it is.", name
                )
            else:
                if created:
                    logger.info("Created the model '%s'.", name)
