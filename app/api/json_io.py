"""Reading and writing JSON bodies."""

import codecs
import io
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
import pydantic_core
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from app import limits
from app.errors import InvalidInput, NotJson, TooLarge


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


class JsonRequest(Request):
    """A request whose body has been read within the limit, and parsed."""

    async def load(self) -> None:
        self._body = body = await read_body(self.scope, self.receive, limits.SETTINGS_BYTES)
        self._json = parse(body, header(self.scope, b"content-type"))


class JsonRoute(APIRoute):
    """Refuses a body that is too large or not JSON in our own words, before FastAPI reads it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def load_and_handle(request: Request) -> Response:
            request = JsonRequest(request.scope, request.receive)
            await request.load()
            return await handle(request)

        return load_and_handle if self.body_field else handle


def header(scope: Scope, name: bytes) -> str:
    """The first of that name, or an empty string."""
    for own, value in scope["headers"]:
        if own == name:
            return str(value, "latin-1")
    return ""


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    declared, unit = header(scope, b"content-length"), "bytes in a request's body"
    limits.check(int(declared) if declared.isdecimal() else 0, limit, unit)
    body = io.BytesIO()  # which gives up its bytes without a copy
    while (message := await receive())["type"] == "http.request":
        body.write(message.get("body", b""))
        limits.check(body.tell(), limit, unit)
        if not message.get("more_body"):
            return body.getvalue()
    raise ClientDisconnect


def is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() == "application/json"


def parse(body: bytes, content_type: str) -> Any:
    if not body:
        return {}
    if not is_json(content_type):
        raise NotJson(
            "The body must be JSON, sent with the header 'Content-Type: application/json'."
        )
    try:
        # NaN and infinity are let through here, to be refused under the name of their field.
        return pydantic_core.from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=True)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise TooLarge(f"The limit is {limits.NESTING} levels of nesting.") from None
        hint = ""
        if "hex escape" in str(error):
            hint = " A string may hold half of a surrogate pair, as when an emoji is cut in two."
        elif body.startswith(b"\x1f\x8b"):
            hint = " Send it without compression."
        raise InvalidInput(f"The body is not valid JSON in UTF-8: {error}.{hint}") from None
