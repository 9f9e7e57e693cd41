"""Routes that skip FastAPI's middleware, router and dependency injection, for speed."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from app.api.errors import response_to
from app.api.strictness import check_query
from app.errors import ServiceError


class DirectRoute(APIRoute):
    """A POST whose endpoint takes only the request, and returns a response."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.app = self._call_endpoint

    async def _call_endpoint(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if query := scope["query_string"]:  # other routes have this check as a dependency
                check_query(self, query)
            response = await self.endpoint(Request(scope, receive))
        except ServiceError as error:
            response = response_to(error)
        await response(scope, receive, send)


class DirectDispatch:
    """Middleware that finds an application's direct routes by their paths."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._routes = {route.path: route for route in app.routes if isinstance(route, DirectRoute)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (route := self._routes.get(scope["path"])):
            scope["route"] = route
            await route.app(scope, receive, send)
        else:
            await self._app(scope, receive, send)
