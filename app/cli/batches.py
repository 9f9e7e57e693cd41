"""Cutting a file's rows into requests."""

from collections.abc import Iterable, Iterator

import msgspec

from app.cli.readers import Record

BATCH_ROWS = 500
_BATCH_BYTES = 1_000_000


def batches(records: Iterable[Record], most_rows: int = BATCH_ROWS) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        # A shuffle puts an amendment right after its first label. If the two were sent again
        # together, the first would conflict with the amendment.
        if record.item.get("amend") and batch and _id_of(batch[-1]) == _id_of(record):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += len(msgspec.json.encode(record.item))
        # A batch may amend an id only once.
        if len(batch) == most_rows or size > _BATCH_BYTES or record.item.get("amend"):
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _id_of(record: Record) -> str:
    return str(record.item.get("id"))
