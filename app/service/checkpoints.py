"""Checkpoints are snapshots that are kept under a name, on request or automatically."""

import re
from collections.abc import Callable, Sequence

from app import limits
from app.errors import CheckpointConflict, DamagedData, InvalidInput, UnknownCheckpoint, quoted
from app.model.model import Model
from app.model.records import Origin, decode_record
from app.schemas.names import check_name
from app.schemas.replies import Checkpoints, KeptCheckpoint, moment
from app.schemas.spec import Spec
from app.store.protocol import Checkpoint, Head, Snapshot
from app.worker import loading, snapshots
from app.worker.retries import retry_while_saving
from app.worker.worker import Worker

UNDO, _REDO = "undo", "redo"
_AUTOMATIC = "auto-"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:+-]{0,63}")

# Returns the model's new list of checkpoints. It is given the head, and a snapshot that includes
# every event from before the request.
Choice = Callable[[Head, Snapshot], list[Checkpoint]]


async def listed(worker: Worker, name: str) -> Checkpoints:
    head = await worker.store.head(check_name(name))
    return Checkpoints(name, [_described(checkpoint) for checkpoint in head.checkpoints])


async def keep(worker: Worker, name: str, title: str) -> tuple[KeptCheckpoint, bool]:
    """Take a named checkpoint. Return it, and whether this call created it."""
    if not _NAME.fullmatch(title) or _is_ours(title):
        raise InvalidInput(
            f"{quoted(title)} cannot name a checkpoint. Use up to 64 letters, digits and "
            f". _ : + -, first a letter or a digit, and not '{UNDO}', '{_REDO}' or "
            f"'{_AUTOMATIC}…'."
        )

    def is_new(head: Head) -> bool:
        named = {kept.name: kept for kept in head.checkpoints if not _is_ours(kept.name)}
        if title not in named:
            limits.check(len(named) + 1, limits.NAMED_CHECKPOINTS, "named checkpoints of a model")
        elif (revision := named[title].snapshot.position) < start.cursor.position:
            raise CheckpointConflict(
                f"The checkpoint '{title}' holds revision {revision}. DELETE it, or use a new name."
            )
        return title not in named

    def choose(head: Head, snapshot: Snapshot) -> list[Checkpoint]:
        new = [Checkpoint(title, head.time, snapshot)] if is_new(head) else []
        return [*head.checkpoints, *new]

    start = await worker.store.head(check_name(name))
    was_new = is_new(start)
    kept = await _set(worker, name, choose)
    return _described(next(found for found in kept if found.name == title)), was_new


async def drop(worker: Worker, name: str, title: str) -> None:
    async def attempt() -> bool | None:
        head = await worker.store.head(check_name(name))
        find(head, title)
        return await worker.store.set_checkpoints(name, head, _without(head, title)) or None

    await retry_while_saving(name, attempt)


async def load(worker: Worker, name: str, title: str) -> Model:
    head = await worker.store.head(check_name(name))
    return await state_of(worker, name, head, find(head, title))


async def state_of(worker: Worker, name: str, head: Head, checkpoint: Checkpoint) -> Model:
    """Raises `UnknownCheckpoint` if it is deleted meanwhile, and reads on if it is replaced."""
    try:
        incarnation = head.cursor.incarnation
        model = await snapshots.read(worker.store, name, incarnation, checkpoint.snapshot)
        if checkpoint.tail:
            if not (tail := await worker.store.read_tail(name, checkpoint)):
                raise DamagedData("Its last events are missing.")
            await loading.apply(model, tail)
        return model
    except DamagedData as error:
        head = await worker.store.head(name)
        if (now := find(head, checkpoint.name)) != checkpoint:
            return await state_of(worker, name, head, now)
        raise error.at(f"The checkpoint '{checkpoint.name}'") from None


def undo_for(target: str) -> str:
    """Name the checkpoint that saves the current state before a rollback to `target`.

    The rollback must not overwrite its own target, or it could not be sent again.
    """
    return _REDO if target == UNDO else UNDO


async def keep_undo(worker: Worker, name: str) -> None:
    def choose(head: Head, latest: Snapshot) -> list[Checkpoint]:
        return [*_without(head, UNDO), Checkpoint(UNDO, head.time, latest)]

    await _set(worker, name, choose)


async def keep_automatic(worker: Worker, name: str, head: Head, spec: Spec) -> None:
    """Take an automatic checkpoint if one is due, and drop those past the spec's limit."""

    def is_due(head: Head) -> bool:
        if automatic := _automatic(head.checkpoints):
            time, position = automatic[-1].time, automatic[-1].snapshot.position
        else:
            time, position = decode_record(head.origin, Origin).time, 0
        is_time = head.time >= time + 1e6 * spec.checkpoint_every_seconds
        return spec.automatic_checkpoints > 0 and is_time and head.cursor.position > position

    def choose(head: Head, snapshot: Snapshot) -> list[Checkpoint]:
        title = f"{_AUTOMATIC}{snapshot.position}"
        if not is_due(head):  # another worker has just taken it
            return list(head.checkpoints)
        return trimmed([*_without(head, title), Checkpoint(title, head.time, snapshot)])

    def trimmed(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
        surplus = _automatic(checkpoints)[::-1][spec.automatic_checkpoints :]
        return [kept for kept in checkpoints if kept not in surplus]

    if is_due(head) and not head.saving:
        await _set(worker, name, choose)
    elif len(_automatic(head.checkpoints)) > spec.automatic_checkpoints:
        await worker.store.set_checkpoints(name, head, trimmed(head.checkpoints))


async def _set(worker: Worker, name: str, choose: Choice) -> list[Checkpoint]:
    async def attempt() -> list[Checkpoint] | None:
        if not (head := await cached.head_with_snapshot(revision)):
            return None
        chosen = choose(head, head.snapshots[0])
        return chosen if await worker.store.set_checkpoints(name, head, chosen) else None

    with worker.using(name) as cached:
        revision = (await worker.store.head(name)).cursor.position
        return await retry_while_saving(name, attempt)


def find(head: Head, title: str) -> Checkpoint:
    for checkpoint in head.checkpoints:
        if checkpoint.name == title:
            return checkpoint
    names = [checkpoint.name for checkpoint in head.checkpoints]
    raise UnknownCheckpoint(f"No checkpoint is named {quoted(title)}. The model has {names}.")


def _without(head: Head, title: str) -> list[Checkpoint]:
    return [checkpoint for checkpoint in head.checkpoints if checkpoint.name != title]


def _automatic(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    return [kept for kept in checkpoints if kept.name.startswith(_AUTOMATIC)]


def _is_ours(title: str) -> bool:
    return title in (UNDO, _REDO) or title.startswith(_AUTOMATIC)


def _described(checkpoint: Checkpoint) -> KeptCheckpoint:
    return KeptCheckpoint(
        checkpoint.name, checkpoint.position, moment(checkpoint.time), checkpoint.snapshot.size
    )
