"""Taking withdrawn examples' words out of a model and its checkpoints, and then deleting them."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from app.errors import DamagedData, UnknownCheckpoint
from app.features.flattening import Style
from app.model.forgetting import OwnFeatures
from app.model.kept import Kept, flattened
from app.service import checkpoints
from app.service.rebuilding.reading import PAGE_EXAMPLES
from app.store.archive import KeptExample
from app.store.protocol import Checkpoint, Head, StaleCursor
from app.worker import snapshots
from app.worker.retries import retry_while_saving
from app.worker.worker import Worker
from learners.sparse.rows import END_OF_NAME

# It has every feature of the other styles, one of which a checkpoint may have been learned in.
_WIDEST = Style(keeps_blanks=True, word_pairs=True)
# For an instance that is past a limit in that style.
_NARROWER = Style(keeps_blanks=True), Style(word_pairs=True), Style()

_END = bytes([END_OF_NAME])


async def own_features(erased: Sequence[Kept], others: Sequence[Kept]) -> OwnFeatures:
    """Those that the erased examples have, and none of the others."""
    counts = Counter[bytes]()
    for start in range(0, len(erased), PAGE_EXAMPLES):
        counts.update(await asyncio.to_thread(_features_of, erased[start : start + PAGE_EXAMPLES]))
    for start in range(0, len(others) if counts else 0, PAGE_EXAMPLES):
        found = await asyncio.to_thread(_features_of, others[start : start + PAGE_EXAMPLES])
        for name in counts.keys() & found:
            del counts[name]
    return OwnFeatures({name.decode(): count for name, count in counts.items()})


async def finish(
    worker: Worker, name: str, withdrawn: Sequence[KeptExample], features: OwnFeatures
) -> None:
    """Once the model itself is free of them. Raises `StaleCursor` if a rollback undoes that."""
    head = await worker.store.head(name)
    erased_until = await worker.read(name, lambda model: model.lineage.erased_until, quick=True)
    if erased_until < max(example.changed_at for example in withdrawn):
        raise StaleCursor
    first = min(example.position for example in withdrawn)
    for checkpoint in head.checkpoints:
        if checkpoint.position >= first:
            await _scrub(worker, name, checkpoint, features)
    for start in range(0, len(withdrawn), PAGE_EXAMPLES):
        some = withdrawn[start : start + PAGE_EXAMPLES]
        if not await worker.store.archive.purge(name, head.cursor, some):
            raise StaleCursor


async def _scrub(worker: Worker, name: str, checkpoint: Checkpoint, features: OwnFeatures) -> None:
    async def attempt() -> bool | None:
        head = await worker.store.head(name)
        if checkpoint not in head.checkpoints:
            return True
        if head.saving:
            return None
        with suppress(UnknownCheckpoint):
            return await rewrite(head) or None
        return None

    async def rewrite(head: Head) -> bool:
        try:
            model = await checkpoints.state_of(worker, name, head, checkpoint)
        except DamagedData:  # it is of no use, and its words can go in no other way
            others = [own for own in head.checkpoints if own != checkpoint]
            return await worker.store.set_checkpoints(name, head, others)
        await asyncio.to_thread(features.drop_from, model)
        return await snapshots.rewrite_checkpoint(worker.store, name, head, checkpoint, model)

    await retry_while_saving(name, attempt)


def _features_of(examples: Sequence[Kept]) -> list[bytes]:
    instances = [instance for example in examples for instance in example.instances]
    features = list[bytes]()
    for instance, row in zip(instances, flattened(instances, _WIDEST), strict=True):
        for own in [row] if row else [next(flattened([instance], style)) for style in _NARROWER]:
            features.extend(own.names.split(_END)[:-1] if own else ())
    return features
