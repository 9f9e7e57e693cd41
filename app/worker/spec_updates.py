"""Changing a model's spec in the store, by compare-and-set."""

from collections.abc import Callable
from contextlib import suppress

from app.model.model import Model
from app.model.records import StoredSpec, encode_record
from app.schemas.spec import Spec
from app.store.protocol import (
    StaleCursor,
)
from app.worker.heads import store_limits
from app.worker.replica import Replica


async def update_spec(
    replica: Replica, change: Callable[[Spec], Spec], *, promotes: bool = False, rebuild: str = ""
) -> tuple[Spec, int]:
    """The changed spec, and a revision that has it. A request to `rebuild` goes with it."""

    async def when_current(model: Model) -> tuple[Spec, int]:
        def has(spec: Spec) -> bool:
            return spec.as_dict() == model.spec.as_dict()

        refused = None
        while True:
            await replica.catch_up(model)
            # The store also refuses its own resend, and a promotion cannot be made again.
            spec = refused if refused and has(refused) else change(model.spec)
            if has(spec) and (not rebuild or rebuild in [n.request for n in model.lineage.needs]):
                await replica.store.confirm(replica.name)
                return spec, model.cursor.position
            # Refused only if another change came first, to which ours is then added.
            event = encode_record(StoredSpec.of(spec, promotes=promotes, rebuild=rebuild))
            limits = store_limits(spec)
            if await replica.store.configure(replica.name, model.cursor, event, limits):
                with suppress(StaleCursor):  # it is stored, and must not be made twice
                    await replica.catch_up(model)
                return spec, model.cursor.position
            refused = spec

    return await replica.use(when_current)
