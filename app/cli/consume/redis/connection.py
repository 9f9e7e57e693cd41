"""Connecting to the queue's Redis, and what its failures mean."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from app.cli.consume.queue import QueueLost
from app.cli.output import CommandError

_TIMEOUT_SECONDS = 20
_PASSING = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
    exceptions.MasterDownError,
)
_PASSING_REPLIES = re.compile(r"BUSY |MISCONF|NOREPLICAS|OOM ")
_GROUP_IS_GONE = re.compile(r"NOGROUP|UNBLOCKED|no such key")


def connect(url: str) -> Redis:
    try:
        parts = urlsplit(url)
        # A stray character can end a password early, and its start would be shown as the port.
        if "@" in parts.query + parts.fragment or not re.fullmatch(r"/?\d*", parts.path):
            raise ValueError
        client = Redis.from_url(
            url,
            protocol=2,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),  # a read that is sent again would skip messages
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # tries the options, and does not connect
    except (ValueError, TypeError, exceptions.RedisError):
        raise CommandError(  # the library's own messages can quote a password
            "The queue's URL must be redis://host:port/N, with rediss for TLS, known options "
            "only, and any special characters of a password percent-encoded."
        ) from None
    return client


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.AuthenticationError:
        raise CommandError("Redis refused the user or the password in the queue's URL.") from None
    except exceptions.RedisError as error:
        if _GROUP_IS_GONE.search(str(error)):
            raise QueueLost("The stream or its group was deleted.") from None
        if isinstance(error, _PASSING) or _PASSING_REPLIES.search(str(error)):
            raise QueueLost(f"The queue's Redis failed: {error}") from None
        raise CommandError(f"The queue's Redis refused a command: {error}") from None
