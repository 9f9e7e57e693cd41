"""Exception handlers that answer every failure as `{"code": …, "detail": …}`."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.api.json_io import JsonResponse
from app.errors import InternalError, InvalidInput, ServiceError, Unauthorized, Unavailable, quoted
from app.schemas.base import refusal
from app.schemas.spec import FIXED_AT_CREATION, LiveSettings


@dataclass
class Error:
    code: str
    detail: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error} for status in statuses}


def response_to(error: ServiceError) -> Response:
    headers = {}
    if isinstance(error, Unavailable):
        headers["Retry-After"] = "1"
    elif isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    return JsonResponse(Error(error.code, str(error)), error.status, headers)


def response_to_fault() -> Response:
    return response_to(
        InternalError("This is a fault in Driftline. The server's log has its place.")
    )


def install(app: FastAPI) -> None:
    @app.exception_handler(ServiceError)
    async def refused(request: Request, error: ServiceError) -> Response:
        return response_to(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        if request.method == "PATCH" and isinstance(error.body, dict):
            for field in FIXED_AT_CREATION & error.body.keys():
                changeable = ", ".join(LiveSettings.model_fields)
                message = f"'{field}' cannot change on a live model. These can: {changeable}."
                message += " POST /models/NAME/rebuild changes any field."
                return await refused(request, InvalidInput(message))
        return await refused(request, refusal(error.errors(), skip=1))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        status = HTTPStatus(error.status_code)
        detail = f"{status.phrase}: {request.method} {quoted(request.scope['path'])}. See /docs."
        headers = dict(error.headers or {})
        # The router names the methods of only the first route with this path.
        path = getattr(request.scope.get("route"), "path", None)
        if "Allow" in headers and (methods := app.openapi()["paths"].get(path)):
            headers["Allow"] = ", ".join(methods).upper()
        return JsonResponse(Error(status.name.lower(), detail), status, headers)

    @app.exception_handler(Exception)
    async def faulted(request: Request, error: Exception) -> Response:
        return response_to_fault()  # Starlette then raises the error again, for `RequestLog`
