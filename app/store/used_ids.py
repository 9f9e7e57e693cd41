"""How both stores remember the ids that have had a label.

Each label with an id leaves a record: a digest of the id, a serial number and the label. An
amendment leaves another, and the newest counts. So the ids of an earlier moment can be picked out
while labels keep coming.

The last `max_labelled_ids` records are certain to be kept, and as many again are spare. Spare ones
are forgotten in the order of their digests, which is as good as by chance. If the oldest went
first, each id of a resend that was no longer known would push out the next one to be resent.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

DIGEST_BYTES = 10  # a billion ids, each against ten million, clash once in 10⁸ lifetimes
RECORD = np.dtype([("digest", f"V{DIGEST_BYTES}"), ("serial", ">u4"), ("label", ">u2")])
SERIALS = 2**32  # in a record they wrap around

# One id's older records go, or it would slow the search for its neighbours.
RECORDS_OF_AN_ID = 8

# Where room sets the limit, so much of it is certain.
CERTAIN_SHARE = 0.8

Records = NDArray[Any]


def digest(id: str) -> bytes:
    """SHA-1, since Redis's scripts have no other."""
    return hashlib.sha1(id.encode()).digest()[:DIGEST_BYTES]


def as_of(records: bytes, last_serial: int) -> Records:
    """For each id, the record that was its newest at a moment. The newest come first."""
    aged = np.frombuffer(records, RECORD).copy()
    aged["serial"] = np.uint32(last_serial % SERIALS) - aged["serial"]
    aged = by_digest(aged[aged["serial"] < SERIALS // 2])
    is_newest = np.ones(len(aged), bool)
    is_newest[1:] = aged["digest"][1:] != aged["digest"][:-1]
    newest = aged[is_newest]
    return newest[np.argsort(newest["serial"])]


def by_digest(records: Records) -> Records:
    """And then by serial. As plain bytes, they sort without holding the interpreter's lock."""
    return np.sort(records.view(f"S{RECORD.itemsize}")).view(RECORD)


def has(records: Records, ids: Sequence[str]) -> list[bool]:
    return list(_are_among(_digests_of(ids), _digests_in(records)))


def without(records: Records, ids: Sequence[str]) -> Records:
    return records[~_are_among(_digests_in(records), _digests_of(ids))] if ids else records


def _digests_of(ids: Sequence[str]) -> NDArray[np.bytes_]:
    return np.array([digest(id) for id in ids], f"S{DIGEST_BYTES}")


def _digests_in(records: Records) -> NDArray[np.bytes_]:
    return np.ascontiguousarray(records["digest"]).view(f"S{DIGEST_BYTES}")


def _are_among(sought: NDArray[np.bytes_], known: NDArray[np.bytes_]) -> NDArray[np.bool_]:
    known = np.sort(known)
    return np.searchsorted(known, sought, "right") > np.searchsorted(known, sought, "left")
