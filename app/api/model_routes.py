"""/models: creating, listing, changing and deleting models, and reading their weights."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.api import examples
from app.api.context import After, Name, PageLimit, host_of
from app.api.errors import documented
from app.api.json_io import JsonResponse, JsonRoute
from app.api.schemas import NamedSpec, SpecPage
from app.errors import InvalidInput
from app.models.answers import Weights
from app.models.spec import LiveSettings, Spec

router = APIRouter(
    prefix="/models", tags=["models"], route_class=JsonRoute, responses=documented(413, 422, 503)
)


@router.put(
    "/{name}",
    status_code=201,
    response_model=NamedSpec,
    responses={200: {"model": NamedSpec}, **documented(409, 415)},
)
async def create_model(
    request: Request, name: Name, spec: Annotated[NamedSpec | None, examples.SPEC] = None
) -> Response:
    """201 for a new model, 200 if this same body created it, and 409 if another did."""
    spec = spec or NamedSpec.model_validate({})
    if spec.name not in (None, name):
        raise InvalidInput("'name' in the body must be the name in the path, or be left out.")
    submitted = {key: value for key, value in (await request.json() or {}).items() if key != "name"}
    current, created = await host_of(request).create(name, spec, submitted)
    return JsonResponse(_named(name, current), 201 if created else 200)


@router.get("", response_model=SpecPage)
async def list_models(request: Request, after: After = "", limit: PageLimit = 100) -> Response:
    host = host_of(request)

    async def describe(name: str) -> dict[str, Any]:
        return _named(name, await host.spec(name))

    models, following = await host.page(describe, after, limit)
    return JsonResponse({"models": models, "next": following})


@router.get("/{name}", response_model=NamedSpec, responses=documented(404))
async def get_model(request: Request, name: Name) -> Response:
    """The spec, with every default filled in."""
    return JsonResponse(_named(name, await host_of(request).spec(name)))


@router.patch("/{name}", response_model=NamedSpec, responses=documented(404, 415))
async def change_model(
    request: Request, name: Name, changes: Annotated[LiveSettings, examples.CHANGES]
) -> Response:
    """Change the settings that are sent, and keep what the model has learned."""
    return JsonResponse(_named(name, await host_of(request).configure(name, changes)))


@router.get("/{name}/weights", response_model=Weights, responses=documented(404))
async def get_weights(
    request: Request, name: Name, limit: Annotated[int, Query(ge=0)] = 100
) -> Response:
    """The largest weights by magnitude. A positive one speaks for the positive class."""
    return JsonResponse(await host_of(request).weights(name, limit))


@router.delete("/{name}", status_code=204, responses=documented(404))
async def delete_model(request: Request, name: Name) -> None:
    """Remove the model, with its weights and ids."""
    await host_of(request).delete(name)


def _named(name: str, spec: Spec) -> dict[str, Any]:
    return {"name": name, **spec.as_dict()}
