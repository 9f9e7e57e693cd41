"""Deleting a model: at once by taking its name away, and then in steps that hold nobody up."""

import apsw

from app.store.sqlite.row import Row

# A deleted model is named by a space and its key, which sorts before every real name.
LAST_NAME = "!"

_DELETED = f"SELECT key FROM models WHERE name < '{LAST_NAME}' LIMIT 1"

# By table: what tells a model's rows apart, and how many of them go in a step.
_STEPS = {
    "pending": ("id", 2000),
    "review": ("since, id", 2000),
    "held": ("digest", 2000),
    "log": ("position", 2000),
    "examples": ("position", 2000),
    "withdrawn": ("position", 2000),
    "chunks": ("snapshot, part", 20),
    "used": ("digest, serial", 20_000),
}


def begin(db: apsw.Connection, name: str, incarnation: str, if_blank: bool) -> None:
    row = Row(db, name)
    if not (if_blank and (row.chain or row.lease_end > row.now)):
        row.sql(
            "UPDATE models SET name = ' ' || key WHERE key = ? AND incarnation = ?", incarnation
        )


def is_unfinished(db: apsw.Connection) -> bool:
    return db.execute(_DELETED).get is not None


def go_on(db: apsw.Connection) -> bool:
    """Returns whether there may be more to do."""
    if (key := db.execute(_DELETED).get) is None:
        return False
    for table, (columns, most) in _STEPS.items():
        some = f"SELECT {columns} FROM {table} WHERE model = ?1 LIMIT {most}"
        db.execute(f"DELETE FROM {table} WHERE model = ?1 AND ({columns}) IN ({some})", (key,))
        if db.changes() == most:
            return True
    db.execute("DELETE FROM models WHERE key = ?", (key,))
    return is_unfinished(db)
