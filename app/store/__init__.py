"""Where models are kept: Redis for production, SQLite for a single machine."""

from pathlib import Path

from app.errors import InvalidInput
from app.store.protocol import Store

_SQLITE = "sqlite:///"


def open_store(url: str) -> Store:
    """The store at a URL. Nothing is connected until it is used."""
    if url.startswith(("redis://", "rediss://")):
        from app.store.redis.store import RedisStore

        return RedisStore(url)
    if url.startswith(_SQLITE) and url.removeprefix(_SQLITE) not in ("", ":memory:"):
        from app.store.sqlite.store import SqliteStore

        return SqliteStore(Path(url.removeprefix(_SQLITE)))
    # The URL may hold a password, so it is not repeated.
    raise InvalidInput(
        "The store must be sqlite:///relative/file.db, sqlite:////absolute/file.db "
        "or redis://host:port/db."
    )
