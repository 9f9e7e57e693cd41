"""/models: creating, listing, changing and deleting models, and reading their weights."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from app.api import examples
from app.api.context import After, Contains, Name, PageLimit, worker_of
from app.api.csv_output import as_csv
from app.api.errors import documented
from app.api.json_io import JsonResponse, JsonRoute
from app.schemas.finding import Fields
from app.schemas.replies import Weights
from app.schemas.requests import ModelChanges, ModelPage, ModelSpec, NewModel, PatchedSpec
from app.schemas.spec import Spec
from app.service import configuring, fields, learning, models, monitoring
from app.service.copying import create_or_copy
from app.worker.threads import offload

router = APIRouter(
    prefix="/models", tags=["models"], route_class=JsonRoute, responses=documented(413, 422, 503)
)


@router.put(
    "/{name}",
    status_code=201,
    response_model=ModelSpec,
    responses={200: {"model": ModelSpec}, **documented(404, 409, 415)},
)
async def create_model(
    request: Request, name: Name, spec: Annotated[NewModel | None, examples.SPEC] = None
) -> Response:
    """201 for a new model, 200 if this same body created it, and 409 if another did."""
    spec = spec or NewModel.model_validate({})
    spec.check_name(name)
    current, created = await create_or_copy(
        worker_of(request), name, spec, await request.json() or {}
    )
    return JsonResponse(_named(name, current), 201 if created else 200)


@router.get("", response_model=ModelPage)
async def list_models(
    request: Request, after: After = "", limit: PageLimit = 100, contains: Contains = ""
) -> Response:
    worker = worker_of(request)

    async def describe(name: str) -> dict[str, Any]:
        return _named(name, await models.spec_of(worker, name))

    found, following = await models.page(worker, describe, after, limit, contains)
    return JsonResponse({"models": found, "next": following})


@router.get("/{name}", response_model=ModelSpec, responses=documented(404))
async def get_model(request: Request, name: Name) -> Response:
    """The spec, with every default filled in."""
    return JsonResponse(_named(name, await models.spec_of(worker_of(request), name)))


@router.patch("/{name}", response_model=PatchedSpec, responses=documented(404, 415))
async def update_model(
    request: Request, name: Name, changes: Annotated[ModelChanges, examples.CHANGES]
) -> Response:
    """Change the settings that are sent, and keep what the model has learned."""
    spec, rebuild = await configuring.configure(worker_of(request), name, changes)
    return JsonResponse(_named(name, spec) | ({"rebuild": rebuild} if rebuild else {}))


@router.get(
    "/{name}/weights",
    response_model=Weights,
    responses={200: {"content": {"text/csv": {}}}, **documented(404)},
)
async def get_weights(
    request: Request,
    name: Name,
    limit: Annotated[int, Query(ge=0)] = 100,
    class_key: Annotated[
        str | None, Query(alias="class", description="Of two classes, by default the positive one.")
    ] = None,
    format: Literal["json", "csv"] = "json",
) -> Response:
    """The largest weights by magnitude. A positive one speaks for the class."""
    found = await monitoring.weights(worker_of(request), name, limit, class_key)
    if format == "json":
        return JsonResponse(found)
    rows = ((item.feature, item.weight) for item in found.weights)
    content = await offload(30 * len(found.weights), as_csv, ("feature", "weight"), rows)
    return Response(content, media_type="text/csv")


@router.get("/{name}/fields", response_model=Fields, responses=documented(404))
async def get_fields(request: Request, name: Name) -> Response:
    """The names of the text fields and features that the model has lately been taught with."""
    return JsonResponse(await fields.fields(worker_of(request), name))


@router.delete("/{name}/pending", status_code=204, responses=documented(404))
async def erase_prediction(request: Request, name: Name, id: Annotated[str, examples.ID]) -> None:
    """Remove a prediction that waits for its label, with its instance."""
    await learning.erase(worker_of(request), name, id)


@router.delete("/{name}", status_code=204, responses=documented(404))
async def delete_model(request: Request, name: Name) -> None:
    """Remove the model, with its weights and ids."""
    await models.delete(worker_of(request), name)


def _named(name: str, spec: Spec) -> dict[str, Any]:
    return {"name": name, **spec.shown()}
