"""Another model's ids, in pages that are stored with a snapshot until the model takes them in."""

import struct
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import numpy as np

from app.store import used_ids
from app.store.protocol import PRUNE_AT_ONCE, HeldLabel, Waiting

# A page's first byte. Used ids are then records, each with its age in place of a serial.
USED, WAITING = b"u", b"w"

_USED_A_PAGE = 2000
_PAGE_BYTES = 500_000

# The time of a prediction; the bytes of its id, of itself and of a held event, or 0; that label;
# whether it is for review.
_HEADER = struct.Struct(">QIIIH?")


def of_used(newest_first: used_ids.Records) -> Iterator[bytes]:
    """In the order of their digests, so that a page changes one corner of the store."""
    aged = np.empty(len(newest_first), used_ids.RECORD)
    aged["digest"], aged["label"] = newest_first["digest"], newest_first["label"]
    aged["serial"] = np.arange(len(aged))
    aged = used_ids.by_digest(aged)
    for start in range(0, len(aged), _USED_A_PAGE):
        yield USED + aged[start : start + _USED_A_PAGE].tobytes()


def of_waiting(waiting: Iterable[Waiting]) -> Iterator[bytes]:
    page, count = bytearray(WAITING), 0
    for id, since, prediction, held, for_review in waiting:
        label, event = held or (0, b"")
        parts = id.encode(), prediction, event
        page += _HEADER.pack(since, *map(len, parts), label, for_review) + b"".join(parts)
        if (count := count + 1) == PRUNE_AT_ONCE or len(page) >= _PAGE_BYTES:
            yield bytes(page)
            page, count = bytearray(WAITING), 0
    if count:
        yield bytes(page)


def used_in(page: bytes) -> list[tuple[bytes, int, int]]:
    return np.frombuffer(page, used_ids.RECORD, offset=1).tolist() if page[:1] == USED else []


def waiting_in(page: bytes) -> Iterator[Waiting]:
    end = 1
    while page[:1] == WAITING and end < len(page):
        since, *sizes, label, for_review = _HEADER.unpack_from(page, end)
        bounds = list(accumulate(sizes, initial=end + _HEADER.size))
        id, prediction, event = (page[start:stop] for start, stop in pairwise(bounds))
        held = HeldLabel(label, event) if event else None
        yield Waiting(id.decode(), since, prediction, held, for_review)
        end = bounds[-1]
