"""Taking withdrawn examples' words out of a model and its checkpoints, and then deleting them."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from app.errors import DamagedData, UnknownCheckpoint
from app.features.flattening import Style
from app.model.forgetting import OwnFeatures
from app.model.kept import Kept, flattened
from app.model.model import Model
from app.model.records import encode_record
from app.schemas.items import Sent
from app.service import checkpoints
from app.service.rebuilding.reading import PAGE_EXAMPLES
from app.store.archive import KeptExample
from app.store.protocol import Checkpoint, Head, StaleCursor
from app.worker import snapshots
from app.worker.retries import retry_while_saving
from app.worker.worker import Worker
from learners.derived.calendar import with_calendar
from learners.derived.fragments import fragments_of
from learners.sparse.rows import END_OF_NAME, PackedRow, Rows

logger = logging.getLogger("driftline")

# These have every feature of the other styles, one of which a checkpoint may have been learned in.
_WIDEST = Style(keeps_blanks=True, word_pairs=True, folds_categories=False)
_FOLDED = Style(keeps_blanks=True)
# For an instance that is past a limit in that style.
_NARROWER = (
    _WIDEST._replace(word_pairs=False),
    _WIDEST._replace(keeps_blanks=False),
    _WIDEST._replace(keeps_blanks=False, word_pairs=False),
)

_END = bytes([END_OF_NAME])


async def own_features(
    erased: Sequence[Kept], others: Sequence[Kept], ever_erased: int
) -> OwnFeatures:
    """Those that the erased examples have, and none of the others."""
    counts = Counter[bytes]()
    for start in range(0, len(erased), PAGE_EXAMPLES):
        counts.update(await asyncio.to_thread(_features_of, erased[start : start + PAGE_EXAMPLES]))
    for start in range(0, len(others) if counts else 0, PAGE_EXAMPLES):
        found = await asyncio.to_thread(_features_of, others[start : start + PAGE_EXAMPLES])
        for name in counts.keys() & found:
            del counts[name]
    earlier = ever_erased - len(erased)  # of which any may have had the same features
    by_name = {name.decode(): count + earlier for name, count in counts.items()}
    return OwnFeatures(by_name, await asyncio.to_thread(_own_rows, erased, others))


async def finish(
    worker: Worker, name: str, withdrawn: Sequence[KeptExample], features: OwnFeatures
) -> None:
    """Once the model itself is free of them. Raises `StaleCursor` if a rollback undoes that."""
    head = await worker.store.head(name)
    erased_until = await worker.read(name, lambda model: model.lineage.erased_until, quick=True)
    if erased_until < max(example.changed_at for example in withdrawn):
        raise StaleCursor
    # The earlier ones too: a word may have come with a held label, or an example erased before.
    for checkpoint in head.checkpoints:
        await _scrub(worker, name, checkpoint.name, features)
    for start in range(0, len(withdrawn), PAGE_EXAMPLES):
        some = withdrawn[start : start + PAGE_EXAMPLES]
        if not await worker.store.archive.purge(name, head.cursor, some):
            raise StaleCursor


async def drop_damaged(
    worker: Worker, name: str, head: Head, checkpoint: Checkpoint, error: DamagedData
) -> bool:
    logger.error("Dropping a checkpoint of '%s': %s", name, error)
    others = [own for own in head.checkpoints if own != checkpoint]
    return await worker.store.set_checkpoints(name, head, others)


async def _scrub(worker: Worker, name: str, title: str, features: OwnFeatures) -> None:
    async def attempt() -> bool | None:
        head = await worker.store.head(name)
        if head.saving:
            return None
        try:
            checkpoint = checkpoints.find(head, title)
            model = await checkpoints.state_of(worker, name, head, checkpoint)
        except UnknownCheckpoint:
            return True
        except DamagedData as error:  # its words can go in no other way
            return await drop_damaged(worker, name, head, checkpoint, error) or None
        # A tail has the words of its labels even where they left no weight.
        if not (await asyncio.to_thread(_forgets_any, model, features) or checkpoint.tail):
            return True
        is_done = await snapshots.rewrite_checkpoint(worker.store, name, head, checkpoint, model)
        return is_done or None

    await retry_while_saving(name, attempt)


def _forgets_any(model: Model, features: OwnFeatures) -> bool:
    before = encode_record(model.save())
    features.drop_from(model)
    return encode_record(model.save()) != before


def _features_of(examples: Sequence[Kept]) -> list[bytes]:
    instances = [instance for example in examples for instance in example.instances]
    features = list[bytes]()
    widest, folded = flattened(instances, _WIDEST), flattened(_without_texts(instances), _FOLDED)
    for instance, row, folded_row in zip(instances, widest, folded, strict=True):
        rows = [row] if row else [next(flattened([instance], style)) for style in _NARROWER]
        features += {name for own in (*rows, folded_row) if own for name in _names_in(own)}
    plain = Rows.from_packed([row for row in flattened(instances, _NARROWER[0]) if row])
    return features + with_calendar(plain).names.after(plain.names) + fragments_of(plain)


def _own_rows(erased: Sequence[Kept], others: Sequence[Kept]) -> list[PackedRow]:
    """Without their texts, which the trees do not read."""
    own = {instance.features for example in erased for instance in example.instances}
    if own:
        own.difference_update(example.sent.features for example in others)
    instances = [Sent(features, None) for features in own]
    return [row for style in (_NARROWER[0], _FOLDED) for row in flattened(instances, style) if row]


def _without_texts(instances: Sequence[Sent]) -> list[Sent]:
    return [Sent(own.features, None) for own in instances]


def _names_in(row: PackedRow) -> list[bytes]:
    return row.names.split(_END)[:-1]
