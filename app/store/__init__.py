"""Where models are kept: Redis for production, SQLite for a single machine."""

from pathlib import Path

from app.errors import InvalidInput
from app.store.protocol import Store

_SQLITE = "sqlite:///"


def open_store(url: str, *, wait_replicas: int = 0) -> Store:
    """The store at a URL. Nothing is connected until it is used."""
    if url.startswith(("redis://", "rediss://", "redis+", "rediss+")):
        from app.store.redis.store import RedisStore

        return RedisStore(url, wait_replicas)
    if wait_replicas:
        raise InvalidInput("Only Redis has replicas to wait for. Leave out --wait-replicas.")
    if url.startswith(_SQLITE) and url.removeprefix(_SQLITE) not in ("", ":memory:"):
        from app.store.sqlite.store import SqliteStore

        return SqliteStore(Path(url.removeprefix(_SQLITE)))
    # The URL may hold a password, so it is not repeated.
    raise InvalidInput(
        "The store must be sqlite:///relative/file.db, sqlite:////absolute/file.db, "
        "redis://host:port/db, redis+cluster://… or redis+sentinel://…."
    )
