"""When a model is rebuilt, by which worker, and how far that has come."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from functools import partial

from app.errors import MissingEncoder, ServiceError, UnknownModel
from app.model.lineage import Lineage, Need
from app.schemas import replies
from app.schemas.names import check_name
from app.schemas.spec import Spec
from app.service.rebuilding.planning import DESCRIPTIONS, Plan, erasure_alone
from app.service.rebuilding.rebuild import Rebuild, Situation
from app.store import background
from app.store.protocol import StaleCursor
from app.worker import encoding
from app.worker.cached_model import CachedModel
from app.worker.rebuild_jobs import Job
from app.worker.worker import Worker

logger = logging.getLogger("driftline")

# Corrections share a rebuild, which starts when none has come for a while, or at last all the same.
_QUIET_SECONDS, _LONGEST_DELAY_SECONDS = 1.0, 10.0
# Unless a request waits for it, the next rebuild leaves this many times the last one's length.
_REST = 3
_LEASE_SECONDS, _RENEW_SECONDS = 10.0, 0.5
_POLL_SECONDS = 0.2
_SECONDS_AFTER_FAILURE = 5.0
_BRIEF_SECONDS = 10.0


def start_due(worker: Worker) -> None:
    """Start a job for each loaded model that has a new need."""
    for cached in list(worker.cache.values()):
        if _latest_need(cached) not in (None, cached.unmet_need):
            start(worker, cached.name)


def start(worker: Worker, name: str) -> Job:
    return worker.rebuilds.start(name, partial(_meet_needs, worker, name))


async def wait_briefly(worker: Worker, name: str) -> replies.Rebuild:
    """As long as a request may take that did not ask to wait."""
    return await status(worker, name, _BRIEF_SECONDS)


async def status(worker: Worker, name: str, wait_seconds: float = 0) -> replies.Rebuild:
    """With time to wait, a rebuild that is due starts at once."""
    deadline = time.monotonic() + wait_seconds
    while (found := await _status(worker, check_name(name))).is_unfinished:
        job = start(worker, name)
        if (left := deadline - time.monotonic()) <= 0:
            break
        job.is_awaited.set()
        await asyncio.wait([job.task], timeout=min(left, _POLL_SECONDS))
    return found


async def _status(worker: Worker, name: str) -> replies.Rebuild:
    now = await Situation.of(worker, name, in_full=False)
    plan, latest, told = now.plan, now.lineage.latest, now.head.archive.progress
    if plan:
        about = plan.reasons, plan.method, DESCRIPTIONS[plan.method]
        return replies.Rebuild(
            name, "running" if told else "waiting", *about, float(told or 0), None
        )
    if not latest:
        return replies.Rebuild(name, "none", [], None, "It has not been rebuilt.", None, None)
    about = latest.reasons, latest.method, DESCRIPTIONS[latest.method]
    if now.head.archive.withdrawn:  # the checkpoints are still being rewritten
        return replies.Rebuild(name, "running", *about, 0.99, None)
    return replies.Rebuild(name, "done", *about, 1.0, latest.position)


async def _meet_needs(worker: Worker, name: str, is_awaited: asyncio.Event) -> None:
    with worker.using(name) as cached, suppress(UnknownModel):
        while True:
            try:
                now = await Situation.of(worker, name, in_full=False)
                if not (now.plan or now.head.archive.withdrawn):
                    cached.unmet_need = _latest_of(now.lineage, now.spec)
                    return
                await _plan_here(now)  # before the lease, which a worker that can teach should get
                await _let_more_come(cached, is_awaited)
                async with worker.rebuilds.turns:
                    if await _rebuild_unless_another_does(worker, cached):
                        is_awaited.clear()
                        continue
                await asyncio.sleep(_POLL_SECONDS)
            except UnknownModel:
                raise
            except Exception as error:
                cause = None if isinstance(error, ServiceError) else error
                logger.warning("Rebuilding '%s' is put off: %s", name, error, exc_info=cause)
                await asyncio.sleep(_SECONDS_AFTER_FAILURE)


async def _plan_here(now: Situation) -> Plan | None:
    """Raises `MissingEncoder` if this worker can do no part of what is due."""
    plan = now.plan
    try:
        await encoding.load(plan.encoders if plan else ())
    except MissingEncoder:
        if not now.withdrawn:
            raise
        has_words = any(own.changed_at > now.lineage.erased_until for own in now.withdrawn)
        return erasure_alone(now.spec) if has_words else None
    return plan


async def _let_more_come(cached: CachedModel, is_awaited: asyncio.Event) -> None:
    latest_start = max(time.monotonic() + _LONGEST_DELAY_SECONDS, cached.rests_until)
    while time.monotonic() < latest_start:
        seen = _latest_need(cached)
        with suppress(TimeoutError):
            await asyncio.wait_for(is_awaited.wait(), _QUIET_SECONDS)
            return
        if _latest_need(cached) == seen and time.monotonic() > cached.rests_until:
            return


async def _rebuild_unless_another_does(worker: Worker, cached: CachedModel) -> bool:
    holder, started = secrets.token_hex(8), time.monotonic()
    claim = partial(worker.store.archive.claim_rebuild, cached.name, holder)
    if not await claim(b"0", _LEASE_SECONDS):
        return False
    rebuild: Rebuild | None = None

    async def renew() -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            with suppress(ServiceError):
                await claim(b"%.3f" % (rebuild.progress if rebuild else 0), _LEASE_SECONDS)

    renewing = background.start(renew())
    try:
        now = await Situation.of(worker, cached.name)
        if now.plan or now.withdrawn:
            with suppress(StaleCursor):
                await (rebuild := Rebuild(worker, cached, now, await _plan_here(now))).run()
                cached.rests_until = time.monotonic() + _REST * (time.monotonic() - started)
    finally:
        await background.stop(renewing)
        with suppress(ServiceError):
            await claim(b"", 0)
    return True


def _latest_need(cached: CachedModel) -> tuple[Need, bool] | None:
    model = cached.replica.model
    return _latest_of(model.lineage, model.spec) if model else None


def _latest_of(lineage: Lineage, spec: Spec) -> tuple[Need, bool] | None:
    """With whether the model is frozen, since some needs wait until it is not."""
    return (lineage.needs[-1], spec.frozen) if lineage.needs else None
