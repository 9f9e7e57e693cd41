"""A worker's background tasks: flushes, expiry, checkpoints, rebuilds, and room and memory."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, suppress

from app.errors import ServiceError, StoreUnavailable, UnknownModel
from app.service import checkpoints
from app.service.rebuilding import scheduling
from app.store.protocol import StaleCursor
from app.worker.heads import spec_in
from app.worker.worker import Worker

logger = logging.getLogger("driftline")

# The pause after a sweep is this multiple of the sweep's duration, within the bounds below.
_SWEEP_REST = 50
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60.0
_SWEEP_PAGE = 100
_FLUSHES_AT_ONCE = 4
_SCRUB_EVERY_SECONDS = 5.0


@asynccontextmanager
async def maintained(worker: Worker, memory_bytes: int) -> AsyncIterator[None]:
    """Run the background tasks while the block runs, and save every loaded model at its end."""
    stopping = asyncio.Event()

    async def repeat(
        work: Callable[[], Awaitable[None]], rest: float = 0, least: float = _SHORTEST_PAUSE_SECONDS
    ) -> None:
        took = 0.0
        while True:
            pause = min(max(rest * took, least), _LONGEST_PAUSE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), pause)
                return
            started = time.monotonic()
            with _may_be_put_off():
                await work()
                took = time.monotonic() - started

    async def keep_to_budget() -> None:
        scheduling.start_due(worker)  # first, since a model that is rebuilt is not dropped
        keep_within(worker, memory_bytes)

    flushes = asyncio.create_task(repeat(lambda: flush_all(worker)))
    budget = asyncio.create_task(repeat(keep_to_budget))  # separate, as flushes can fall behind
    sweeps = asyncio.create_task(repeat(lambda: sweep(worker), _SWEEP_REST))
    scrubs = asyncio.create_task(repeat(worker.store.scrub, least=_SCRUB_EVERY_SECONDS))
    try:
        yield
    finally:
        stopping.set()
        sweeps.cancel()
        scrubs.cancel()
        await asyncio.wait([flushes, budget, sweeps, scrubs])
        await worker.rebuilds.aclose()
        await worker.quotas.aclose()
        with _may_be_put_off():
            await flush_all(worker, closing=True)


async def flush_all(worker: Worker, *, closing: bool = False) -> None:
    async def take_turns() -> None:
        for name in names:
            cached = worker.cache.get(name)
            if cached and (cached.needs_flush or (closing and cached.replica.model)):
                with apart(name):
                    if not closing:
                        await worker.quotas.watch(name)
                    await cached.flush(closing=closing)

    names = iter(list(worker.cache))  # only names, since a model may be dropped meanwhile
    with _each_apart() as apart:
        await asyncio.gather(*(take_turns() for _ in range(_FLUSHES_AT_ONCE)))


def keep_within(worker: Worker, memory_bytes: int) -> None:
    """Drop the least recently used models past the budget, but always keep the most recent."""
    used = 0
    for age, cached in enumerate(reversed(list(worker.cache.values()))):
        may_go = age > 0 and not cached.has_uncounted_predictions
        must_go = may_go and used + cached.nbytes > memory_bytes
        if must_go and cached.replica.model and cached.watcher.hurry():
            continue  # once, or a model that is loaded only briefly would never be watched
        if must_go or cached.replica.model is None:
            worker.release(cached)
        else:
            used += cached.nbytes


async def sweep(worker: Worker) -> None:
    """Expire predictions and take automatic checkpoints for all models, including idle ones."""
    after = ""
    with _each_apart() as apart:
        while names := await worker.store.names(after, _SWEEP_PAGE):
            for name in names:
                with apart(name):
                    await _look_after(worker, name)
            after = names[-1]


async def _look_after(worker: Worker, name: str) -> None:
    await worker.quotas.watch(name)
    head = await worker.store.head(name)
    if head.has_overdue:
        await worker.prune(name, head.cursor)
        await worker.learn_expired(name, head)
    if head.archive.withdrawn:  # the worker that began to erase them may have died
        scheduling.start(worker, name)
    await checkpoints.keep_automatic(worker, name, head, spec_in(head))


@contextmanager
def _each_apart() -> Iterator[Callable[[str], AbstractContextManager[None]]]:
    """Yield a guard that keeps a failing model or shard from stopping work on the others.

    If the store was unavailable for any model, that error is raised once, at the end.
    """
    outages: list[StoreUnavailable] = []

    @contextmanager
    def apart(name: str) -> Iterator[None]:
        try:
            yield
        except (UnknownModel, StaleCursor):
            pass
        except StoreUnavailable as error:
            outages[:] = [error]
        except Exception as error:
            _log(f"Maintenance of '{name}' failed", error)

    yield apart
    if outages:
        raise outages[0]


@contextmanager
def _may_be_put_off() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log("Maintenance is put off", error)


def _log(what: str, error: Exception) -> None:
    if isinstance(error, ServiceError):
        logger.warning("%s: %s", what, error)
    else:
        logger.warning(what, exc_info=error)
