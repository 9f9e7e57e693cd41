"""Middleware that gives each request an id, times it, and logs failures and admin requests."""

import logging
import random
import re
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.access import scope_needed
from app.api.errors import response_to_fault
from app.api.timings import Timings

logger = logging.getLogger("driftline")

_ACCEPTABLE_ID = re.compile(r"[A-Za-z0-9._:=-]{1,128}")


class RequestLog:
    def __init__(self, app: ASGIApp, timings: Timings, *, log_all: bool) -> None:
        self._app = app
        self._timings = timings
        self._log_all = log_all

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        sent = Headers(scope=scope).get("x-request-id")
        id = sent if sent and _ACCEPTABLE_ID.fullmatch(sent) else random.randbytes(8).hex()
        started, status, token = time.perf_counter(), 0, logs.request_id.set(id)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            logger.exception("A request met a fault")
            if not status:
                await response_to_fault()(scope, receive, send_with_id)
        finally:
            seconds = time.perf_counter() - started
            if status and (route := getattr(scope.get("route"), "path", None)):
                method = scope["method"] if status != 405 else "other"
                self._timings.observe((method, route, str(status)), seconds)
            is_trouble = status in (401, 403) or status >= 500
            is_admin = scope_needed(scope["method"], scope["path"]) == "admin"
            if is_trouble or is_admin or self._log_all:
                level = logging.WARNING if is_trouble else logging.INFO
                details = _details(scope, status, seconds)
                logger.log(level, "Request", extra={"details": details})
            logs.request_id.reset(token)


def _details(scope: Scope, status: int, seconds: float) -> dict[str, object]:
    # Log the route's pattern, because the path is text that the sender controls.
    return {
        "method": scope["method"],
        "route": getattr(scope.get("route"), "path", None),
        "model": scope.get("path_params", {}).get("name"),
        "scope": scope_needed(scope["method"], scope["path"]),  # a refusal comes before routing
        "status": status,
        "milliseconds": round(1000 * seconds, 1),
        "client": (scope.get("client") or [None])[0],
    }
