"""The store's URL: one Redis, a Cluster, or a primary that Sentinels name."""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from redis.asyncio.connection import Connection, SSLConnection, parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from app.errors import InvalidInput

TIMEOUT_SECONDS = 3
_SENTINEL_TIMEOUT_SECONDS = 1
_TIMEOUTS = ("socket_timeout", "socket_connect_timeout")

_URL = re.compile(
    r"(?P<scheme>rediss?)(?:\+(?P<kind>cluster|sentinel))?://(?P<user>[^/?#]*@)?"
    r"(?P<nodes>[^/?#]*)(?P<path>[^?#]*)(?P<query>\?[^#]*)?"
)
_PATHS = {
    "single": r"(?P<service>)(?P<db>/?[0-9]*)",
    "cluster": r"(?P<service>)(?P<db>/?0?)",
    "sentinel": r"/(?P<service>[^/]+)(?P<db>/[0-9]*|)",
}


class Address(NamedTuple):
    kind: str  # single, cluster or sentinel
    nodes: list[tuple[str, int]]
    service: str  # the name under which the Sentinels know the primary
    options: dict[str, Any]  # of each connection, as the library takes them
    sentinel_options: dict[str, Any]


def malformed() -> InvalidInput:
    """The library's own messages can quote a password."""
    return InvalidInput(
        "The store's URL must be redis://host:port/N, redis+cluster://host:port,host:port or "
        "redis+sentinel://host:port,host:port/service/N, with rediss for TLS, a number for the "
        "database, known options only, and any special characters of a password percent-encoded."
    )


def parse(url: str) -> Address:
    if not (parts := _URL.fullmatch(url)):
        raise malformed()
    kind, uses_tls = parts["kind"] or "single", parts["scheme"] == "rediss"
    if not (path := re.fullmatch(_PATHS[kind], parts["path"])):
        raise malformed()
    connection_class = SSLConnection if uses_tls else Connection
    options: dict[str, Any] = dict.fromkeys(_TIMEOUTS, TIMEOUT_SECONDS)
    options["retry"] = Retry(NoBackoff(), 0)  # only we know what is safe to send twice
    try:
        nodes = [_node(node, kind) for node in parts["nodes"].split(",")]
        options |= parse_url(f"redis://{parts['user'] or ''}{path['db']}{parts['query'] or ''}")
        credentials = {
            name: options.pop(f"sentinel_{name}")
            for name in ("username", "password")
            if kind == "sentinel" and f"sentinel_{name}" in options
        }
        for ours_to_set in ("timeout", "max_connections", "host", "port"):
            options.pop(ours_to_set, None)
        connection_class(**options)  # tries them, and does not connect
    except Exception:
        raise malformed() from None
    if kind == "single" and len(nodes) > 1:
        raise malformed()
    options["connection_class"] = connection_class
    of_sentinels = {
        name: value
        for name, value in options.items()
        if name.startswith("ssl_") or name in ("connection_class", "retry")
    }
    of_sentinels |= credentials | dict.fromkeys(_TIMEOUTS, _SENTINEL_TIMEOUT_SECONDS)
    return Address(kind, nodes, unquote(path["service"]), options, of_sentinels)


def _node(text: str, kind: str) -> tuple[str, int]:
    parts = urlsplit(f"//{text}")
    usual_port = 26379 if kind == "sentinel" else 6379
    return unquote(parts.hostname or "localhost"), parts.port or usual_port
