"""Replacing a model's state by a rollback, a promotion or an import."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from app.errors import (
    DamagedData,
    NewerFormat,
    NoChallenger,
    ServiceError,
    Unfilled,
    UntaughtChallenger,
)
from app.model.history import History
from app.model.model import Model
from app.schemas.names import check_name
from app.schemas.replies import EventKind, Revised
from app.schemas.spec import Spec
from app.schemas.spec_changes import with_learner_of
from app.service import checkpoints, models
from app.service.rebuilding import scheduling
from app.store.protocol import Cursor, Head
from app.worker import encoding, snapshots
from app.worker.heads import is_unfilled, spec_in
from app.worker.precompiling import precompile_for
from app.worker.retries import retry_while_saving
from app.worker.snapshots import NO_IDS, PagedIds
from app.worker.spec_updates import update_spec
from app.worker.worker import Worker

logger = logging.getLogger("driftline")

# Builds a model's next state from its current head.
Successor = Callable[[Head], Awaitable[Model]]


async def roll_back(worker: Worker, name: str, title: str) -> Revised:
    async def restored(head: Head) -> Model:
        model = await checkpoints.state_of(worker, name, head, checkpoints.find(head, title))
        model.lineage = model.lineage.after_rollback_to(model.cursor.position)
        model.cursor = Cursor("")
        return model

    async def successor(head: Head) -> Model:
        # An erasure may have rewritten the checkpoint, and its words must not come back.
        is_same = checkpoints.find(head, title) == checkpoints.find(first, title)
        model = earlier if is_same else await restored(head)
        return await configured(model, with_learner_of(spec_in(head), model.spec))

    earlier = await restored(first := await worker.store.head(check_name(name)))
    spec = with_learner_of(spec_in(first), earlier.spec)  # a refused rollback must change nothing
    await encoding.require(spec.encoders - spec_in(first).encoders)
    return await replace(worker, name, successor, "rollback", title)


async def promote(worker: Worker, name: str) -> Revised:
    def promoted(spec: Spec) -> Spec:
        if not spec.challenger:
            raise NoChallenger(
                f"'{name}' has no challenger, or it was promoted already. PATCH 'challenger' first."
            )
        return spec.promoted()

    def check_taught(model: Model) -> None:
        promoted(model.spec)
        champion, challenger = (own.learner.footprint().stored_features for own in model.contenders)
        if any(need.reason == "challenger" for need in model.lineage.needs):
            raise UntaughtChallenger(
                f"The challenger is still learning the kept examples. See /models/{name}/rebuild."
            )
        if champion and not challenger:
            raise UntaughtChallenger("The challenger has learned nothing yet. Send labels first.")

    # Refuse before `undo` is overwritten.
    promoted(await models.spec_of(worker, name))
    await scheduling.wait_briefly(worker, name)
    await worker.read(name, check_taught, quick=True)
    await checkpoints.keep_undo(worker, name)
    with worker.using(name) as cached:
        _, revision = await update_spec(cached.replica, promoted, promotes=True)
    return Revised(name, revision)


async def replace(
    worker: Worker,
    name: str,
    successor: Successor,
    kind: EventKind,
    detail: str,
    ids: PagedIds = NO_IDS,
) -> Revised:
    """Install the state that `successor` builds, and keep the old state as a checkpoint.

    The model keeps its own history, which records the replacement as an event.
    """

    async def attempt() -> Revised | None:
        head = await worker.store.head(name)
        if head.saving:
            return None
        model = await successor(head)
        if own.points or own.events:
            model.history = own.copy()
        model.history.events[:] = [e for e in model.history.events if e.revision is not None]
        model.history.note(None, head.time, kind, detail)
        undo = checkpoints.undo_for(detail) if cached.has_sound_snapshot(head) else ""
        if not await snapshots.replace_with(
            worker.store, name, head, model, ids, undo=undo, needs_room=kind == "import"
        ):
            return None
        after = await worker.store.head(name)
        return Revised(name, after.snapshots[-1].position)

    own = History()
    with worker.using(name) as cached:
        with _even_if_it_fails(name):
            own, revision = await cached.replica.read(
                lambda model: (model.history.copy(), model.cursor.position), quick=True
            )
            latest = [(event.revision, event.kind, event.detail) for event in own.events[-1:]]
            if latest == [(revision, kind, detail)]:  # this is a resend
                await worker.store.confirm(name)
                return Revised(name, revision)
            await retry_while_saving(name, lambda: cached.head_with_snapshot(revision))
        return await retry_while_saving(name, attempt)


@contextmanager
def _even_if_it_fails(name: str) -> Iterator[None]:
    """Ignore a failure to load the model, since replacing its state is how it is repaired."""
    try:
        yield
    except Unfilled:
        pass
    except Exception as error:
        if isinstance(error, ServiceError) and not isinstance(error, DamagedData | NewerFormat):
            raise
        logger.warning("'%s' cannot be loaded, and is replaced all the same: %r", name, error)


@asynccontextmanager
async def deleted_unless_filled(worker: Worker, name: str, head: Head) -> AsyncIterator[None]:
    """Delete the still empty model if the import or copy that should fill it fails."""
    try:
        yield
    except Exception:
        if is_unfilled(head):
            with suppress(ServiceError):
                await worker.store.delete(name, head.cursor.incarnation, if_blank=True)
        raise


async def configured(model: Model, spec: Spec) -> Model:
    await precompile_for(spec)
    await asyncio.to_thread(model.configure, spec)
    return model
