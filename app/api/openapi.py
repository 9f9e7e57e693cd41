"""Corrections to FastAPI's OpenAPI document, for generated clients and for the page `/docs`.

A field with a default is optional in a request and always present in a reply. FastAPI describes it
once for both, and generators must guess: openapi-typescript makes it required in requests too.
"""

import copy
import json
from collections.abc import Iterator
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_NOT_IN_EVERY_REPLY = {
    ("PatchedSpec", "rebuild"),
    *(("Prediction", field) for field in ("top", "flagged", "unsure", "review", "explanation")),
}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_OF_A_MODEL = "/models/{name}"
_ERASING, _DELETING = "erasing", "deleting a model"


def corrected(document: Json) -> Json:
    document = copy.deepcopy(document)
    schemas = document["components"]["schemas"]
    _name_bounds(schemas)
    operations = [one for methods in document["paths"].values() for one in methods.values()]
    _fill_in_parameters(operations)
    _put_deletions_last(document)
    bodies = [operation.get("requestBody") for operation in operations]
    of_requests = _reachable(bodies, schemas)
    of_replies = _reachable([operation["responses"] for operation in operations], schemas)

    # What both use, such as a learner's parameters, gets a second schema for the requests.
    twins = {name: f"{name}Input" for name in sorted(of_requests & of_replies)}
    for name, twin in twins.items():
        schemas[twin] = copy.deepcopy(schemas[name]) | {"title": twin}
    inputs = [schemas[twins.get(name, name)] for name in of_requests]
    _redirect([bodies, inputs], twins)

    for schema in inputs:
        _describe_defaults(schema)
        _open_objects(schema)
    for name in of_replies:
        _require_fields(name, schemas[name])
    return document


def _fill_in_parameters(operations: list[Json]) -> None:
    """The page fills a box from the parameter's own example, and ignores those of its schema."""
    for operation in operations:
        for parameter in operation.get("parameters", []):
            if (examples := parameter["schema"].get("examples")) and "examples" not in parameter:
                parameter.setdefault("example", examples[0])


def _put_deletions_last(document: Json) -> None:
    """Give them the last sections of the page, since the other examples need what they remove.

    Within a section the page follows the order of the paths, where a model's own comes early. So
    deleting the model needs a section to itself.
    """
    tags = {tag["name"]: tag for tag in document["tags"]}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            if method == "delete":
                operation["tags"] = [_DELETING if path == _OF_A_MODEL else _ERASING]
            else:  # a section that is not listed would come after all that are
                for name in operation.setdefault("tags", ["default"]):
                    tags.setdefault(name, {"name": name})
    document["tags"] = [*tags.values(), {"name": _ERASING}, {"name": _DELETING}]


def _name_bounds(schemas: Json) -> None:
    """Pydantic leaves a bound under its own name if the number has a validator."""
    for part in _objects_in(schemas):
        for name in sorted(_BOUNDS.keys() & part.keys()):
            part[_BOUNDS[name]] = part.pop(name)


def _describe_defaults(schema: Json) -> None:
    """Move each default into its field's description, unless that already explains it."""
    for field in schema.get("properties", {}).values():
        default, description = field.pop("default", None), field.get("description", "")
        if default is not None and "default" not in description:
            field["description"] = f"{description} Default: `{json.dumps(default)}`.".lstrip()


def _open_objects(schema: Json) -> None:
    """Say that a plain object takes any keys, or generators would allow it none."""
    for part in _objects_in(schema):
        if part.get("type") == "object" and "properties" not in part:
            part.setdefault("additionalProperties", True)


def _require_fields(name: str, schema: Json) -> None:
    if fields := schema.get("properties"):
        schema["required"] = [key for key in fields if (name, key) not in _NOT_IN_EVERY_REPLY]


def _reachable(value: Any, schemas: Json) -> set[str]:
    """The names of the schemas that `value` refers to, directly or not."""
    found: set[str] = set()
    while new := {name for _, _, name in _references_in(value)} - found:
        found |= new
        value = [schemas[name] for name in new]
    return found


def _redirect(value: Any, new_names: dict[str, str]) -> None:
    for holder, key, name in _references_in(value):
        holder[key] = _SCHEMAS + new_names.get(name, name)


def _references_in(value: Any) -> Iterator[tuple[Json, str, str]]:
    """Each `$ref` and each entry of a discriminator: its object, its key, and the schema's name."""
    for holder in _objects_in(value):
        for key, target in holder.items():
            if isinstance(target, str) and target.startswith(_SCHEMAS):
                yield holder, key, target.removeprefix(_SCHEMAS)


def _objects_in(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from _objects_in(part)
