"""The busiest routes, without the framework's routing and injection, which cost more than they do.

The routes stay declared to FastAPI, which documents them and refuses their other methods.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, get_type_hints

import msgspec
from fastapi import Request, Response
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.errors import response_to
from app.api.json_io import parse, read_body
from app.errors import ServiceError
from app.models import limits
from app.models.offload import offload
from app.models.scanning import of_json_numbers
from app.models.schema import Schema, validate


class _Sent(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Any of these routes' bodies, or an item of one. Only its schema checks it."""

    features: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    items: "list[_Sent] | UnsetType" = UNSET
    model: Any = UNSET
    text: Any = UNSET
    id: Any = UNSET
    label: Any = UNSET
    weight: Any = UNSET
    amend: Any = UNSET
    remember: Any = UNSET
    explain: Any = UNSET


_DECODER = msgspec.json.Decoder(_Sent)


class Shortcut:
    def __init__(self, app: ASGIApp, routes: Iterable[Any]) -> None:
        """Each route is a POST whose endpoint takes the request and a `body`."""
        self._app = app
        self._routes = {r.path: (r, get_type_hints(r.endpoint)["body"]) for r in routes}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in self._routes:
            return await self._app(scope, receive, send)
        scope["route"], schema = self._routes[scope["path"]]
        request = Request(scope, receive)
        try:
            data = await read_body(request, limits.BODY_BYTES)
            request.state.body_bytes = len(data)
            content_type = request.headers.get("content-type", "")
            body = await offload(len(data), _read, schema, data, content_type)
            response: Response = await scope["route"].endpoint(request, body)
        except ServiceError as error:
            response = response_to(error)
        except ClientDisconnect:
            return None
        return await response(scope, receive, send)


def _read(schema: type[Schema], data: bytes, content_type: str) -> Schema:
    if content_type == "application/json":
        with suppress(ValueError, RecursionError):  # the general parser words any refusal
            return validate(schema, _as_dict(_DECODER.decode(data)))
    return validate(schema, parse(data, content_type))


def _as_dict(sent: _Sent) -> dict[str, Any]:
    """Item by item, so that other requests get their turns during a large batch."""
    fields = {name: value for name, value in asdict(sent).items() if value is not UNSET}
    if raw := fields.pop("features"):
        fields["features"] = of_json_numbers(memoryview(raw)) or msgspec.json.decode(raw)
    if sent.items is not UNSET:
        fields["items"] = list(map(_as_dict, sent.items))
    return fields
