"""Authentication and authorization, as middleware that runs before the body is read."""

import functools
import ipaddress
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Send
from starlette.types import Scope as Connection

from app.api.errors import response_to
from app.errors import Forbidden, ServiceError, Unauthorized, quoted
from app.keys import Keys, Scope

_HEALTH = ("/health/live", "/health/ready")
_PUBLIC = (*_HEALTH, "/", "/docs", "/openapi.json", "/review.html")
_WITH_INSTANCES = (["export"], ["examples"], ["review"], ["disagreements"])


@functools.lru_cache(64)
def scope_needed(method: str, path: str) -> Scope | None:
    """The scope that a request needs, or None if it is public. The default is `admin`."""
    shows_instances = path.rstrip("/").split("/")[3:] in _WITH_INSTANCES
    if method in ("GET", "HEAD") and not shows_instances:
        return None if path in _PUBLIC or path.startswith("/static/") else Scope.READ
    if method == "POST" and path.removesuffix("/batch") in ("/predict", "/feedback"):
        return Scope(path.split("/")[1])
    return Scope.ADMIN


class Access:
    def __init__(self, app: ASGIApp, keys: Keys, allowed_hosts: Collection[str]) -> None:
        self._app = app
        self._keys = keys
        self._allowed_hosts = allowed_hosts

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        app = self._app
        if connection["type"] == "http" and connection["path"] not in _HEALTH:
            try:
                if self._keys:
                    self._check_key(connection)
                else:
                    self._check_not_from_another_site(connection)
            except ServiceError as refusal:
                app = response_to(refusal)
        await app(connection, receive, send)

    def _check_key(self, connection: Connection) -> None:
        if (needed := scope_needed(connection["method"], connection["path"])) is None:
            return
        scheme, _, key = Headers(scope=connection).get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized("Send an API key, as the header 'Authorization: Bearer KEY'.")
        if not (scopes := self._keys.scopes_of(key.strip().encode("latin-1"))):
            raise Unauthorized("This API key is not one of the server's DRIFTLINE_API_KEYS.")
        if needed not in scopes:
            raise Forbidden(f"This API key lacks the scope '{needed}'.")

    def _check_not_from_another_site(self, connection: Connection) -> None:
        """Guard a server without keys against cross-site requests and DNS rebinding."""
        headers = Headers(scope=connection)
        host, origin = headers.get("host", ""), headers.get("origin")
        name = _name_in(host)
        if _may_be_rebound(name) and name not in self._allowed_hosts:
            raise Forbidden(
                f"A server without API keys does not answer to the name {quoted(name)}. "
                "Set DRIFTLINE_API_KEYS, or list the name in DRIFTLINE_ALLOWED_HOSTS."
            )
        if origin and origin.partition("://")[2].lower() != host.lower():
            raise Forbidden("A server without API keys takes no request from another site's page.")


def declare_keys(document: dict[str, Any]) -> None:
    """Say in the OpenAPI document which scope each operation needs."""
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if needed := scope_needed(method.upper(), path):
                operation["security"] = [{"key": [needed.value]}]


@functools.lru_cache(64)
def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return host


@functools.lru_cache(64)
def _may_be_rebound(name: str) -> bool:
    """Whether a stranger could register the name and point it here. A dotless name is local."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return "." in name and not name.endswith(".localhost")
    return False
