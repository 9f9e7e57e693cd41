"""Sorting more rows than fit in memory, with SQLite's external merge sort."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice

import apsw

from app.cli.output import CommandError


def sorted_on_disk(rows: Iterable[tuple[int, bytes]]) -> Iterator[bytes]:
    """Sort by rank, keeping ties in their order. Like `sorted`, it consumes `rows` when called."""
    results = _sort(rows)
    return chain(list(islice(results, 1)), results)


def _sort(rows: Iterable[tuple[int, bytes]]) -> Iterator[bytes]:
    try:
        # A database without a name is a temporary file that not even a killed process leaves.
        with closing(apsw.Connection("")) as database:
            database.execute("PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF")
            database.execute("CREATE TABLE rows (rank INTEGER, data BLOB)")
            database.execute("BEGIN")  # and never committed, since nothing is to last
            database.executemany("INSERT INTO rows VALUES (?, ?)", rows)
            for (data,) in database.execute("SELECT data FROM rows ORDER BY rank, rowid"):
                yield data
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
        raise CommandError(
            f"Cannot reorder the rows in a temporary file: {error}. "
            "Set TMPDIR to a folder with more room."
        ) from None
