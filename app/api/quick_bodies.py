"""Parsing a sound body for /predict or /feedback, several times as fast as its schema does.

Each schema gets a twin, with its fields and methods, that accepts nothing which the schema would
refuse. Whatever the twin declines is left to the schema, which words the refusal.
"""

import functools
from collections.abc import Sequence
from types import GenericAlias
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta
from pydantic.fields import FieldInfo

from app import limits
from app.features.scanning import of_json_numbers
from app.schemas.base import Body, Schema
from app.schemas.classes import Spelling
from app.schemas.requests import Instance
from learners.base import HEAVIEST_ROW, LIGHTEST_ROW

_TYPES: dict[str, Any] = {
    "model": str,
    "features": msgspec.Raw,
    "text": Any,
    "id": Annotated[str, Meta(min_length=1)] | int | None,
    "label": Spelling,
    "weight": Annotated[float, Meta(ge=LIGHTEST_ROW, le=HEAVIEST_ROW)] | None,
    "amend": bool,
    "remember": bool,
    "explain": bool,
}
_METHODS = ("as_item", "checked_id")

_SCANNED_AT_ONCE = 100  # then other requests get a turn


def parse_quickly(schema: type[Body], data: bytes) -> Body | None:
    try:
        body = _decoder(schema).decode(data)
        instances = getattr(body, "items", (body,))
        for start in range(0, len(instances), _SCANNED_AT_ONCE):
            _read_features(instances[start : start + _SCANNED_AT_ONCE])
    except (ValueError, RecursionError):
        return None
    return body  # type: ignore[no-any-return]


def _read_features(instances: Sequence[Any]) -> None:
    if sent := [instance for instance in instances if instance.features is not None]:
        rows = of_json_numbers([instance.features for instance in sent])
        for instance, row in zip(sent, rows, strict=True):
            instance.features = row or msgspec.json.decode(instance.features)


@functools.cache
def _decoder(schema: type[Schema]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(_twin(schema))


def _twin(schema: type[Schema]) -> Any:
    fields = [
        (name, _type_of(name, field), msgspec.NODEFAULT if field.is_required() else field.default)
        for name, field in schema.model_fields.items()
    ]
    methods = {name: getattr(schema, name) for name in _METHODS if issubclass(schema, Instance)}
    return msgspec.defstruct(
        schema.__name__,
        fields,
        namespace=methods,
        kw_only=True,
        forbid_unknown_fields=True,
        gc=False,
    )


def _type_of(name: str, field: FieldInfo) -> Any:
    if name != "items":
        return _TYPES[name]
    items = GenericAlias(list, _twin(*get_args(field.annotation)))
    return Annotated[items, Meta(max_length=limits.BATCH_ITEMS)]
