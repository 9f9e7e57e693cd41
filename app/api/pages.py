"""The dashboard, the API documentation page, and their static files."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parents[1] / "dashboard"

# Should users' text ever be taken for markup, it could still run nothing and send nothing.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


class _Revalidated(StaticFiles):
    """Makes browsers revalidate each file, so that they never mix scripts of two releases."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def install(app: FastAPI) -> None:
    """Add the pages. They use relative addresses, so they work under a proxy's prefix."""
    app.mount("/static", _Revalidated(directory=_FOLDER))

    @app.get("/", include_in_schema=False)
    async def dashboard() -> Response:
        return FileResponse(_FOLDER / "index.html", headers=_HEADERS)

    @app.get("/review.html", include_in_schema=False)
    async def review_page() -> Response:
        return FileResponse(_FOLDER / "review.html", headers=_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def api_page() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Driftline API",
            swagger_js_url="static/vendor/swagger-ui/swagger-ui-bundle.js",
            swagger_css_url="static/vendor/swagger-ui/swagger-ui.css",
            swagger_favicon_url="static/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )
