"""Refusing query parameters and bodies that a route would otherwise ignore.

For example, `DELETE /models/m?id=k` must not delete the whole model.
"""

from collections import Counter
from urllib.parse import parse_qsl

from fastapi import Request
from fastapi.routing import APIRoute

from app import limits
from app.api.json_io import as_json, read_body
from app.errors import InvalidInput, quoted
from app.json_parsing import parse_json

_MOST_NAMED = 10


async def refuse_extras(request: Request) -> None:
    """A dependency of the routes. Pages are exempt, since links often carry tracking parameters."""
    route: APIRoute = request.scope["route"]
    if route.include_in_schema:
        check_query(route, request.scope["query_string"])
        if not (route.body_field or "requestBody" in (route.openapi_extra or ())):
            await _check_no_body(request)


def check_query(route: APIRoute, query: bytes) -> None:
    sent = Counter(name for name, _ in parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    known = [parameter.alias for parameter in route.dependant.query_params]
    if unknown := [name for name in sent if name not in known]:
        raise InvalidInput(
            f"Unknown in the query: {_listed(unknown)}. "
            f"This route takes {_listed(known) or 'no query parameters'}."
        )
    if repeated := [name for name, count in sent.items() if count > 1]:
        raise InvalidInput(f"Repeated in the query: {_listed(repeated)}. Send each parameter once.")


async def _check_no_body(request: Request) -> None:
    """Some clients always send a body, so `{}` and `null` count as none."""
    body = await read_body(request, limits.SETTINGS_BYTES)
    if parse_json(as_json(request, body)) not in ({}, None):
        raise InvalidInput("This route takes no body.")


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(map(quoted, names[:_MOST_NAMED])) + (f" and {more:,} more" if more > 0 else "")
