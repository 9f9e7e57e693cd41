"""Reading and writing JSON bodies."""

import codecs
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
import pydantic_core
from fastapi import Request, Response
from fastapi.routing import APIRoute

from app.errors import InvalidInput, NotJson, TooLarge
from app.models import limits


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


class JsonRequest(Request):
    """A request whose body has been read within the limit, and parsed."""

    async def load(self) -> None:
        self._body = body = await read_body(self, limits.BODY_BYTES)
        self._json = parse(body, self.headers.get("content-type", ""))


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
    declared, unit = request.headers.get("content-length", ""), "bytes in a request's body"
    limits.check(int(declared) if declared.isdecimal() else 0, limit, unit)
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        limits.check(size := size + len(chunk), limit, unit)
    return b"".join(chunks)


def parse(body: bytes, content_type: str) -> Any:
    if not body:
        return {}
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type != "application/json":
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
