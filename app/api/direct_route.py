"""A route that skips FastAPI's dependency injection, which costs more than a prediction does."""

from typing import Any

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from app.api.strictness import check_query


class DirectRoute(APIRoute):
    """Its endpoint must take only the request, and return a response."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.app = self._call_endpoint

    async def _call_endpoint(self, scope: Scope, receive: Receive, send: Send) -> None:
        if query := scope["query_string"]:  # other routes have this check as a dependency
            check_query(self, query)
        response = await self.endpoint(Request(scope, receive))
        await response(scope, receive, send)
