"""Changing what a test's own store holds, as a failing disk or a later release would."""

from contextlib import closing

import apsw
import redis

from app.store.redis.scripts import key


def _sql(url, statement, *values):
    with closing(apsw.Connection(url.removeprefix("sqlite:///"))) as db:
        db.set_busy_timeout(10_000)
        return db.execute(statement, values).fetchall()


def damage_snapshot(url, name, snapshot):
    if url.startswith("sqlite"):
        _sql(url, "UPDATE chunks SET data = ? WHERE snapshot = ?", b"damaged", snapshot.id)
    else:
        with redis.Redis.from_url(url) as client:
            client.hset(key(name, "chunks"), f"{snapshot.id}:0", b"damaged")


def set_format(url, name, version):
    if url.startswith("sqlite"):
        _sql(url, "UPDATE models SET format = ? WHERE name = ?", version, name)
    else:
        with redis.Redis.from_url(url) as client:
            client.hset(key(name, "head"), "format", version)


def leftovers(url):
    """The Redis keys, or the SQLite tables, that hold anything."""
    if url.startswith("sqlite"):
        tables = _sql(url, "SELECT name FROM sqlite_schema WHERE type = 'table'")
        return [table for (table,) in tables if _sql(url, f"SELECT 1 FROM {table}")]
    with redis.Redis.from_url(url) as client:
        return sorted(set(client.keys()) - {b"driftline:scrub"})  # which holds only times
