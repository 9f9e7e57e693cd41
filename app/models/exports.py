"""A model as one file: writing it, and making a model of it."""

import asyncio
from contextlib import suppress
from itertools import count

import msgspec

from app.errors import DamagedData, InvalidInput, ModelConflict, NewerFormat
from app.models import checkpoints, limits, replacing, vetting
from app.models.answers import Revised
from app.models.host import Host, check_name, spec_in
from app.models.limits import MIB
from app.models.model import Model
from app.models.patience import patiently
from app.models.records import Origin, SavedState, Served, seal, unseal
from app.models.spec import LiveSettings, Spec
from app.models.warm_up import warm_up_for
from app.store.protocol import Counts, Store, UsedId, Waiting

MAGIC = b"Driftline model\n"

_PAGE_IDS = 1000


class Ids(msgspec.Struct):
    counts: Counts
    waiting: list[tuple[str, int, Served]]  # with the time of each, the oldest first
    used: list[UsedId]  # the newest first


class Export(msgspec.Struct):
    submitted: str  # the body that created the model, so that it can be sent again
    state: SavedState
    ids: Ids | None


async def write(host: Host, name: str, checkpoint: str | None, with_ids: bool) -> bytes:
    head = await host.store.head(check_name(name))
    if checkpoint is None:
        # In this order, so that a label which comes meanwhile is neither held back nor doubled.
        used = await _used_ids(host.store, name) if with_ids else []
        state = await host.read(name, Model.save)
        ids = await _with_waiting(host.store, name, used) if with_ids else None
    else:
        state = await asyncio.to_thread((await checkpoints.load(host, name, checkpoint)).save)
        ids = None
    export = Export(unseal(head.origin, Origin).submitted, state, ids)
    data = await asyncio.to_thread(lambda: MAGIC + seal(export))
    limits.check(len(data), limits.EXPORT_BYTES, "bytes in an export, which ids=false may shorten")
    return data


async def read(host: Host, name: str, data: bytes) -> tuple[Revised, bool]:
    """Create the model or replace its state, and say whether it is new."""
    check_name(name)
    export, spec = await asyncio.to_thread(_parsed, data)
    await warm_up_for(spec)
    model = await asyncio.to_thread(_vetted, export)
    head, is_new = await host.find_or_create(name, spec, export.submitted, starts_blank=False)

    async def successor(current: Spec) -> Model:
        return await replacing.configured(model, _with_classes_of(current, spec))

    _with_classes_of(spec_in(head), spec)  # a refusal must change nothing

    async def adopt(used: list[UsedId], waiting: list[tuple[str, int, Served]]) -> None:
        if ids := export.ids:
            part = Ids(ids.counts, waiting, used)
            await patiently(name, lambda: _adopt(host.store, name, head.cursor.incarnation, part))

    # Ids come first, or a resent label would be learned twice. But a model that is serving cannot
    # take waiting predictions before it has their classes.
    used, waiting = (export.ids.used, export.ids.waiting) if export.ids else ([], [])
    can_wait = spec_in(head).continues(spec)
    await adopt(used, waiting if can_wait else [])
    revised = await replacing.replace(host, name, successor, "import", data[-4:].hex())
    if not can_wait:
        await adopt([], waiting)
    return revised, is_new


def _parsed(data: bytes) -> tuple[Export, Spec]:
    if not data.startswith(MAGIC):
        raise InvalidInput(
            "This is not a Driftline export. Send the file from GET /models/NAME/export as the "
            "body, unchanged; with curl, by --data-binary @FILE."
        )
    try:
        export = unseal(memoryview(data)[len(MAGIC) :], Export, subject="This export")
        return export, export.state.spec.parse()
    except NewerFormat as error:
        raise InvalidInput(str(error)) from None
    except DamagedData:
        raise InvalidInput("This export is cut short or damaged. Nothing was changed.") from None


def _vetted(export: Export) -> Model:
    try:
        model = vetting.model_of(export.state)
        if export.ids:
            vetting.check_ids(model, *msgspec.structs.astuple(export.ids))
    except vetting.Unsound as error:
        raise InvalidInput(f"This export is not sound: {error}. Nothing was changed.") from None
    return model


def _with_classes_of(current: Spec, imported: Spec) -> Spec:
    """Waiting predictions and used ids number the classes."""
    if imported.continues(current):
        return imported
    if current.continues(imported):
        return imported.changed(LiveSettings(classes=current.classes, probability_threshold=None))
    raise ModelConflict(
        f"The export has the classes {imported.classes}, and the model {current.classes}. Import "
        "it under a new name, or DELETE the model first."
    )


async def _used_ids(store: Store, name: str) -> list[UsedId]:
    used: dict[str, UsedId] = {}
    for skip in count(0, _PAGE_IDS):
        if not (page := await store.used_ids(name, skip, _PAGE_IDS)):
            break
        used |= {used_id.id: used_id for used_id in page}
    return list(used.values())


async def _with_waiting(store: Store, name: str, used: list[UsedId]) -> Ids:
    counts, waiting, after = (await store.head(name)).counts, [], 0
    while page := await store.waiting(name, after, MIB):
        after = page[-1].since
        for id, since, prediction in page:
            with suppress(DamagedData):  # its label could not be learned here either
                waiting.append((id, since, unseal(prediction, Served)))
    # The overdue ones are counted as expired, and expire again where they arrive.
    expired = max(counts.expired + counts.pending - len(waiting), 0)
    return Ids(counts._replace(expired=expired), waiting, used)


async def _adopt(store: Store, name: str, incarnation: str, ids: Ids) -> bool:
    page: list[Waiting] = []
    nbytes = 0
    for start in range(0, len(ids.used), _PAGE_IDS):
        await store.adopt(name, incarnation, [], ids.used[start : start + _PAGE_IDS], ids.counts)
    for id, since, served in ids.waiting:
        page.append(Waiting(id, since, seal(served)))
        nbytes += len(page[-1].prediction)
        if nbytes >= MIB or len(page) == _PAGE_IDS:
            await store.adopt(name, incarnation, page, [], ids.counts)
            page, nbytes = [], 0
    await store.adopt(name, incarnation, page, [], ids.counts)
    return True
