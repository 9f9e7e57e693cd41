"""The order in which a replay sends its rows, in a form that a bookmark can store.

The order is the file's own, changed by a list of reorderings. A reordering moves only rows that
cannot have been sent yet. A replay can therefore be resumed with other flags, or after its file has
grown, and still send every row once.
"""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec

from app.cli.external_sort import sorted_on_disk
from app.cli.readers import Record
from app.cli.shuffling import row_key, shuffled


class Reordering(msgspec.Struct, frozen=True):
    start: int  # so many rows stay in their places
    stop: int  # the rows that the file had
    seed: int | None  # without one, the rows go back to the file's order


def reordered(records: Iterator[Record], reorderings: Iterable[Reordering]) -> Iterator[Record]:
    for own in reorderings:
        records = chain(islice(records, own.start), _moved(records, own), records)
    return records


def _moved(records: Iterator[Record], how: Reordering) -> Iterator[Record]:
    rows = enumerate(islice(records, how.stop - how.start))
    if how.seed is None:
        moved = sorted_on_disk((record.line, pickle.dumps(record)) for _, record in rows)
    else:
        keyed = ((row_key(position, record), pickle.dumps(record)) for position, record in rows)
        moved = shuffled(keyed, how.seed, salt=how.start)
    yield from map(pickle.loads, moved)
