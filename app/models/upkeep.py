"""A worker's background work: summaries, snapshots, expiry, and its memory budget."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from app.errors import ServiceError, StoreUnavailable, UnknownModel
from app.models.host import Host
from app.store.protocol import StaleCursor

logger = logging.getLogger("driftline")

_CHORES_EVERY_SECONDS = 1.0
_SWEEP_EVERY_SECONDS = 60.0
_SWEEP_PAGE = 100


@asynccontextmanager
async def upkeep(host: Host, memory_bytes: int) -> AsyncIterator[None]:
    """Keep house for as long as the block runs, and save every loaded model at its end."""
    stopping = asyncio.Event()

    async def every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), seconds)
                return
            with _may_be_put_off():
                await work()

    async def keep_models() -> None:
        try:
            await do_chores(host)
        finally:
            keep_within(host, memory_bytes)

    chores = asyncio.create_task(every(_CHORES_EVERY_SECONDS, keep_models))
    sweeps = asyncio.create_task(every(_SWEEP_EVERY_SECONDS, lambda: sweep(host)))
    try:
        yield
    finally:
        stopping.set()
        sweeps.cancel()
        await asyncio.wait([chores, sweeps])
        with _may_be_put_off():
            await do_chores(host, closing=True)


async def do_chores(host: Host, *, closing: bool = False) -> None:
    for hosted in list(host.hosted.values()):
        if hosted.has_chores or (closing and hosted.replica.model):
            with _model_may_fail(hosted.name):
                await hosted.do_chores(closing=closing)


def keep_within(host: Host, memory_bytes: int) -> None:
    """Drop the least recently used models. The latest stays, whatever its size."""
    used = 0
    for age, hosted in enumerate(reversed(list(host.hosted.values()))):
        if hosted.replica.model is None or (age > 0 and used + hosted.nbytes > memory_bytes):
            host.release(hosted)
        else:
            used += hosted.nbytes


async def sweep(host: Host) -> None:
    """Remove overdue predictions from the models that no request comes for."""
    after = ""
    while names := await host.store.names(after, _SWEEP_PAGE):
        for name in names:
            with _model_may_fail(name):
                if (await host.store.head(name)).has_overdue:
                    await host.prune(name)
        after = names[-1]


@contextmanager
def _model_may_fail(name: str) -> Iterator[None]:
    """One model's trouble keeps no other waiting."""
    try:
        yield
    except (UnknownModel, StaleCursor):
        pass
    except StoreUnavailable:
        raise
    except Exception as error:
        _log(f"Upkeep of '{name}' failed", error)


@contextmanager
def _may_be_put_off() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log("Upkeep is put off", error)


def _log(what: str, error: Exception) -> None:
    if isinstance(error, ServiceError):
        logger.warning("%s: %s", what, error)
    else:
        logger.warning(what, exc_info=error)
