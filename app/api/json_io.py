"""Reading and writing JSON bodies."""

import codecs
import io
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from app import limits
from app.errors import InvalidInput, NotJson
from app.json_parsing import parse_json


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


class JsonRequest(Request):
    """A request whose body has been read within the limit, and parsed."""

    async def load(self) -> None:
        self._body = await read_body(self, limits.SETTINGS_BYTES)
        self._json = parse_json(as_json(self, self._body))


class JsonRoute(APIRoute):
    """Refuses a body that is too large or not JSON in our own words, before FastAPI reads it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def load_and_handle(request: Request) -> Response:
            request = JsonRequest(request.scope, request.receive)
            await request.load()
            return await handle(request)

        return load_and_handle if self.body_field else handle


async def read_body(request: Request, limit: int) -> bytes:
    """Read the body, and refuse it as soon as its declared or received size passes the limit."""
    declared, unit = request.headers.get("content-length", ""), "bytes in a request's body"
    limits.check(int(declared) if declared.isdecimal() else 0, limit, unit)
    body = io.BytesIO()  # `getvalue` does not copy, as joining the chunks would
    try:
        async for chunk in request.stream():
            body.write(chunk)
            limits.check(body.tell(), limit, unit)
    except ClientDisconnect:
        raise InvalidInput("The connection closed before the body ended.") from None
    return body.getvalue()


def as_json(request: Request, body: bytes) -> bytes:
    """Check that a body is declared as JSON, and drop its byte-order mark. No body means `{}`."""
    if not body:
        return b"{}"
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise NotJson(
            "The body must be JSON, sent with the header 'Content-Type: application/json'."
        )
    return body.removeprefix(codecs.BOM_UTF8)
