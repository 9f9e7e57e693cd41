"""A worker's background work: summaries, snapshots, expiry, checkpoints, room and memory."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, suppress

from app.errors import ServiceError, StoreUnavailable, UnknownModel
from app.models import checkpoints
from app.models.heads import spec_in
from app.models.host import Host
from app.store.protocol import StaleCursor

logger = logging.getLogger("driftline")

# The pause after a sweep is so many times as long as the sweep, within the bounds.
_SWEEP_REST = 50
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60.0
_SWEEP_PAGE = 100
_CHORES_AT_ONCE = 4
_SCRUB_EVERY_SECONDS = 5.0


@asynccontextmanager
async def upkeep(host: Host, memory_bytes: int) -> AsyncIterator[None]:
    """Keep house for as long as the block runs, and save every loaded model at its end."""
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
        keep_within(host, memory_bytes)

    chores = asyncio.create_task(repeat(lambda: do_chores(host)))
    budget = asyncio.create_task(repeat(keep_to_budget))  # apart, since chores can fall behind
    sweeps = asyncio.create_task(repeat(lambda: sweep(host), _SWEEP_REST))
    scrubs = asyncio.create_task(repeat(host.store.scrub, least=_SCRUB_EVERY_SECONDS))
    try:
        yield
    finally:
        stopping.set()
        sweeps.cancel()
        scrubs.cancel()
        await asyncio.wait([chores, budget, sweeps, scrubs])
        await host.room.aclose()
        with _may_be_put_off():
            await do_chores(host, closing=True)


async def do_chores(host: Host, *, closing: bool = False) -> None:
    async def take_turns() -> None:
        for name in names:
            hosted = host.hosted.get(name)
            if hosted and (hosted.has_chores or (closing and hosted.replica.model)):
                with apart(name):
                    if not closing:
                        await host.room.watch(name)
                    await hosted.do_chores(closing=closing)

    names = iter(list(host.hosted))  # not the models, which may be dropped meanwhile
    with _each_apart() as apart:
        await asyncio.gather(*(take_turns() for _ in range(_CHORES_AT_ONCE)))


def keep_within(host: Host, memory_bytes: int) -> None:
    """Drop the least recently used models. The latest stays, whatever its size."""
    used = 0
    for age, hosted in enumerate(reversed(list(host.hosted.values()))):
        may_go = age > 0 and not hosted.has_uncounted_predictions
        if hosted.replica.model is None or (may_go and used + hosted.nbytes > memory_bytes):
            host.release(hosted)
        else:
            used += hosted.nbytes


async def sweep(host: Host) -> None:
    """What is due by the clock, also for the models that no request comes for."""
    after = ""
    with _each_apart() as apart:
        while names := await host.store.names(after, _SWEEP_PAGE):
            for name in names:
                with apart(name):
                    await _look_after(host, name)
            after = names[-1]


async def _look_after(host: Host, name: str) -> None:
    await host.room.watch(name)
    head = await host.store.head(name)
    if head.has_overdue:
        await host.prune(name, head.cursor)
        await host.learn_expired(name, head)
    await checkpoints.keep_automatic(host, name, head, spec_in(head))


@contextmanager
def _each_apart() -> Iterator[Callable[[str], AbstractContextManager[None]]]:
    """One model's trouble, or its shard's, keeps no other waiting. An outage is told once."""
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
            _log(f"Upkeep of '{name}' failed", error)

    yield apart
    if outages:
        raise outages[0]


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
