"""Changing a model's spec: by PATCH, or with a request to rebuild it."""

import json

from app.errors import InvalidInput
from app.model.model import Model
from app.schemas.names import check_name
from app.schemas.replies import Rebuild
from app.schemas.requests import ModelChanges, RebuildRequest
from app.schemas.spec import ARCHIVE_SETTINGS, Spec
from app.schemas.spec_changes import for_rebuild, patched
from app.service import checkpoints
from app.service.rebuilding import planning, scheduling
from app.worker import encoding
from app.worker.heads import spec_in
from app.worker.spec_updates import update_spec
from app.worker.worker import Worker


async def configure(
    worker: Worker, name: str, changes: ModelChanges
) -> tuple[Spec, Rebuild | None]:
    """Return the new spec, and any rebuild that it calls for, which is briefly awaited."""
    with worker.using(name) as cached:
        head = await worker.store.head(name)
        before = spec_in(head)
        after = patched(before, changes)
        if after.challenger and after.challenger != before.challenger:
            await encoding.require(after.promoted().encoders)
        if after.merges() != before.merges():
            await checkpoints.keep_undo(worker, name)
        await worker.prune(name, head.cursor)  # first, or a longer TTL would revive expired ids
        spec, _ = await update_spec(cached.replica, lambda spec: patched(spec, changes))
        is_lowered = any(getattr(spec, own) < getattr(before, own) for own in ARCHIVE_SETTINGS)
        await worker.prune(name, head.cursor, scrubs=is_lowered and head.footprint.examples > 0)

        def calls_for_rebuild(model: Model) -> bool:
            reasons = (
                ("merge", "challenger") if spec.frozen else ("merge", "challenger", "new_class")
            )
            return any(
                need.reason in reasons and need.position > head.cursor.position
                for need in model.lineage.needs
            )

        if await cached.replica.read(calls_for_rebuild, quick=True):
            return spec, await scheduling.wait_briefly(worker, name)
    return spec, None


async def rebuild(
    worker: Worker, name: str, request: RebuildRequest, wait_seconds: float
) -> Rebuild:
    changes = request.changes()

    def checked(spec: Spec) -> Spec:
        target = for_rebuild(spec, changes)
        if request.forget_unkept or is_covered:
            return spec
        if len(target.classes) == 2 and target.positive_class != spec.positive_class:
            raise InvalidInput(
                "'positive_class' can change only from a blank start, and not all examples are "
                'kept. To forget the others, send "forget_unkept": true.'
            )
        planning.with_challenger_for(spec, target)
        return spec

    with worker.using(check_name(name)) as cached:
        head = await worker.store.head(name)
        await encoding.require(for_rebuild(spec_in(head), changes).encoders)
        archive = head.archive
        if request.forget_unkept and not archive.examples:
            raise InvalidInput(
                "The model keeps no example, so 'forget_unkept' would leave it blank. For that, "
                "DELETE it and create it again."
            )
        is_covered = await cached.replica.read(
            lambda model: model.lineage.is_covered(archive.missing_until), quick=True
        )
        body = json.dumps({"changes": changes, "forget_unkept": request.forget_unkept})
        await update_spec(cached.replica, checked, rebuild=body)
        return await scheduling.status(worker, name, wait_seconds)
