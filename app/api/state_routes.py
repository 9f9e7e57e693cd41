"""A model's state as a whole: checkpoints, rollback, promotion, export and import."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app import limits
from app.api import examples
from app.api.context import Name, worker_of
from app.api.errors import documented
from app.api.json_io import JsonResponse, JsonRoute, read_body
from app.schemas.replies import Checkpoints, KeptCheckpoint, Revised
from app.schemas.requests import RollbackRequest
from app.service import checkpoints, exports, replacing

Title = Annotated[str, examples.CHECKPOINT]

_FILE = "application/octet-stream"
_FILE_CONTENT = {"content": {_FILE: {"schema": {"type": "string", "format": "binary"}}}}

router = APIRouter(
    prefix="/models/{name}",
    tags=["state"],
    route_class=JsonRoute,
    responses=documented(404, 413, 422, 503),
)


@router.put(
    "/checkpoints/{checkpoint}",
    status_code=201,
    response_model=KeptCheckpoint,
    responses={200: {"model": KeptCheckpoint}, **documented(409)},
)
async def create_checkpoint(request: Request, name: Name, checkpoint: Title) -> Response:
    """Keep the model as it is. 409 if the name holds an earlier revision."""
    kept, is_new = await checkpoints.keep(worker_of(request), name, checkpoint)
    return JsonResponse(kept, 201 if is_new else 200)


@router.delete("/checkpoints/{checkpoint}", status_code=204)
async def delete_checkpoint(request: Request, name: Name, checkpoint: Title) -> None:
    await checkpoints.drop(worker_of(request), name, checkpoint)


@router.get("/checkpoints", response_model=Checkpoints)
async def list_checkpoints(request: Request, name: Name) -> Response:
    """The named ones, the automatic ones, and `undo`."""
    return JsonResponse(await checkpoints.listed(worker_of(request), name))


@router.post("/rollback", response_model=Revised, responses=documented(415))
async def roll_back(
    request: Request, name: Name, body: Annotated[RollbackRequest, examples.ROLLBACK]
) -> Response:
    """Forget what was learned since a checkpoint. Ids and live settings stay."""
    return JsonResponse(await replacing.roll_back(worker_of(request), name, body.checkpoint))


@router.post("/promote", response_model=Revised, responses=documented(409))
async def promote(request: Request, name: Name) -> Response:
    """Let the challenger take over. Ids stay."""
    return JsonResponse(await replacing.promote(worker_of(request), name))


@router.get("/export", response_class=Response, responses={200: _FILE_CONTENT})
async def export_model(
    request: Request,
    name: Name,
    ids: Annotated[bool, Query(description="With used ids and waiting predictions.")] = True,
    checkpoint: Annotated[str | None, Query(description="That state, without ids.")] = None,
) -> Response:
    """The model as one file, which holds no code."""
    content = await exports.write(worker_of(request), name, checkpoint, ids)
    headers = {"Content-Disposition": f'attachment; filename="{name}.driftline"'}
    return Response(content, headers=headers, media_type=_FILE)


@router.post(
    "/import",
    response_model=Revised,
    responses={201: {"model": Revised}, **documented(409)},
    openapi_extra={"requestBody": {"required": True, **_FILE_CONTENT}},
)
async def import_model(request: Request, name: Name) -> Response:
    """Create the model from an export (201), or give it the export's state and spec (200)."""
    data = await read_body(request, limits.EXPORT_BYTES)
    revised, is_new = await exports.read(worker_of(request), name, data)
    return JsonResponse(revised, 201 if is_new else 200)
