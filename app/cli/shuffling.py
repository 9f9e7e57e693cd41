"""Whether a file's rows are shuffled, and the shuffle that `replay` and `evaluate` share."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import TypeAlias

from app.cli.external_sort import sorted_on_disk
from app.cli.output import note
from app.cli.readers import Record
from app.cli.validation import LabelledFile

RowKey: TypeAlias = str | int


def should_shuffle(checked: LabelledFile, asked: bool | None, seed: int) -> bool:
    """Follow the flag `asked`, or else shuffle a sorted file. Print a note if it is sorted."""
    if asked or not checked.labels.is_sorted():
        return bool(asked)
    finding = f"The labels of {checked.file.source.name} come in a few long blocks"
    if asked is None:
        note(f"{finding}, so its rows are shuffled with seed {seed}. --keep-order prevents that.")
    else:
        note(f"{finding}. In that order, the online accuracy says little about the model.")
    return asked is None


def row_key(position: int, record: Record) -> RowKey:
    """Rows with one id get one key, so that an amendment still follows the label that it amends."""
    return str(record.item["id"]) if "id" in record.item else position


def shuffled(rows: Iterable[tuple[RowKey, bytes]], seed: int, salt: int) -> Iterator[bytes]:
    """Shuffle rows by sorting on a hash of their keys. Each salt gives a seed another order.

    Bookmarks rely on this order, so it must never change, as a library's random generator might.
    """

    def rank(key: RowKey) -> int:
        digest = blake2b(f"{seed} {salt} {key!a}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)

    return sorted_on_disk((rank(key), data) for key, data in rows)
