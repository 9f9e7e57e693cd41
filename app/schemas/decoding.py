"""Decoding the bodies that `instances` declares, and wording msgspec's errors as sentences."""

import functools
import json
import re
from typing import Any, TypeVar

import msgspec

from app import limits
from app.errors import InvalidInput, ServiceError, TooLarge, quoted
from app.json_parsing import parse_json, without_half_characters
from app.schemas import json_limits
from app.schemas.instances import Body

Decoded = TypeVar("Decoded", bound=Body)

_MESSAGE = re.compile(r"(.*?)(?: - at `\$([\w.\[\]]*)`)?", re.DOTALL)
_FIELD = re.compile(r"Object (contains unknown|missing required) field `(.*)`", re.DOTALL)
_TYPE_NAMES = {
    "array": "an array",
    "bool": "a boolean",
    "float": "a number",
    "int": "an integer",
    "object": "an object",
    "str": "a string",
}


def decode(schema: type[Decoded], data: bytes) -> Decoded:
    """Decode a request's body, or raise an error that names the field and the cause."""
    json_limits.check(data)
    try:
        body: Decoded = _decoder(schema).decode(data)
    except (ValueError, RecursionError):
        # The second parser explains bad syntax better, and reads NaN, so its field can be named.
        return convert(schema, parse_json(without_half_characters(data)))
    return body


def convert(schema: type[Decoded], value: Any) -> Decoded:
    """Validate a body that is already parsed into Python values."""
    value = _with_raw_features(value)
    if isinstance(value, dict) and isinstance(items := value.get("items"), list):
        # One item past the limit is enough to have the batch refused.
        value = value | {"items": list(map(_with_raw_features, items[: limits.BATCH_ITEMS + 1]))}
    try:
        return msgspec.convert(value, schema)
    except msgspec.ValidationError as error:
        raise _refusal(str(error)) from None


@functools.cache
def _decoder(schema: type[Body]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(schema)


def _with_raw_features(instance: Any) -> Any:
    if isinstance(instance, dict) and "features" in instance:
        return instance | {"features": msgspec.Raw(json.dumps(instance["features"]).encode())}
    return instance


def _refusal(message: str) -> ServiceError:
    """msgspec gives the cause and the path only as text: "Expected `str` … - at `$.id`"."""
    parts = _MESSAGE.fullmatch(message)
    assert parts  # the pattern matches any text
    cause, path = parts[1], parts[2] or ""
    if field := _FIELD.fullmatch(cause):
        place = quoted(f"{path}.{field[2]}".removeprefix("."))
        is_missing = field[1] == "missing required"
        return InvalidInput(f"{place} is {'required' if is_missing else 'not a known field'}.")
    place = quoted(path.removeprefix(".")) if path else "The body"
    if cause.startswith("Expected `array` of length"):
        return TooLarge(f"'items' is past the limit of {limits.BATCH_ITEMS:,} items.")
    if cause.startswith("Expected `object`"):
        return InvalidInput(f"{place} must be a JSON object.")
    if cause.startswith("Expected "):
        cause = re.sub(r"`(.*?)`", _in_words, cause.removeprefix("Expected "))
        return InvalidInput(f"{place} must be {cause.replace(', got ', ', but is ')}.")
    return InvalidInput(f"{place}: {cause}.")


def _in_words(union: re.Match[str]) -> str:
    return " or ".join(_TYPE_NAMES.get(name, name) for name in union[1].split(" | "))
