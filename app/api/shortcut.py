"""The busiest routes, without the framework's routing and injection, which cost more than they do.

The routes stay declared to FastAPI, which documents them and refuses their other methods.
"""

from collections.abc import Iterable
from typing import Any, get_type_hints

import msgspec
from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app import limits
from app.api.admission import Admission
from app.api.errors import response_to
from app.api.json_io import header, is_json, parse, read_body
from app.api.quick_bodies import parse_quickly
from app.api.strictness import check_query
from app.errors import ServiceError
from app.schemas import json_limits
from app.schemas.base import Schema, validate
from app.worker.threads import is_long, offload

_JSON = b"content-type", b"application/json"


class Shortcut:
    def __init__(self, app: ASGIApp, routes: Iterable[Any]) -> None:
        """Each route is a POST whose endpoint takes the request and a `body`."""
        self._app = app
        self._routes = {r.path: (r, get_type_hints(r.endpoint)["body"]) for r in routes}
        self._admission = Admission()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in self._routes:
            return await self._app(scope, receive, send)
        scope["route"], schema = self._routes[scope["path"]]
        try:
            if query := scope["query_string"]:
                check_query(scope["route"], query)
            data = await read_body(scope, receive, limits.BODY_BYTES)
            if is_long(len(data)):
                async with self._admission.turn(len(data)):
                    reply = await _answer(scope, schema, data)
            else:
                reply = await _answer(scope, schema, data)
        except ServiceError as error:
            return await response_to(error)(scope, receive, send)
        except ClientDisconnect:
            return None
        headers = [(b"content-length", b"%d" % len(reply)), _JSON]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": reply})


async def _answer(scope: Scope, schema: type[Schema], data: bytes) -> bytes:
    scope["state"]["body_bytes"] = len(data)
    body = await offload(len(data), _read, schema, data, header(scope, b"content-type"))
    return msgspec.json.encode(await scope["route"].endpoint(Request(scope), body))


def _read(schema: type[Schema], data: bytes, content_type: str) -> Schema:
    json_limits.check(data)
    body = parse_quickly(schema, data) if is_json(content_type) else None
    return body or validate(schema, parse(data, content_type))
