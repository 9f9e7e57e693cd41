"""The base of the pydantic bodies: strict types, no unknown fields, and errors as sentences."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from app import limits
from app.errors import InvalidInput, ServiceError, TooLarge, quoted
from learners.registry import DETECTORS, LEARNERS

_KINDS = {"learner": LEARNERS.keys(), "drift": DETECTORS.keys()}
_MOST_FIELDS = 100  # more than any schema has


def first_keys(value: Any, *, most: int = limits.CLASSES + 1) -> Any:
    """Truncate an object that is too large to be valid, as pydantic builds an error per bad key."""
    if isinstance(value, dict) and len(value) > most:
        return dict(islice(value.items(), most))
    return value


class Schema(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_surplus_keys(cls, value: Any) -> Any:
        return first_keys(value, most=_MOST_FIELDS)


Body = TypeVar("Body", bound=Schema)


def whole_as_int(value: Any) -> Any:
    """JSON has one kind of number: 1e6 is as good an integer as 1000000."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Integer = Annotated[int, BeforeValidator(whole_as_int)]


def validate(schema: type[Body], body: Any) -> Body:
    try:
        return schema.model_validate(body)
    except ValidationError as error:
        raise refusal(error.errors()) from None


def refusal(errors: Sequence[Mapping[str, Any]], *, skip: int = 0) -> ServiceError:
    """Turn pydantic's errors into one of ours, without the first `skip` parts of its location.

    The input is left out too, since it may not be printable.
    """
    # A misspelt field is also a missing one, and the misspelling is the cause.
    error = min(errors, key=lambda found: found["type"] != "extra_forbidden")
    location = list(error["loc"][skip:])
    depth = int(location[:1] == ["challenger"])
    kinds = _KINDS.get(location[depth], ()) if len(location) > depth else ()
    if kinds:
        del location[depth + 1 : depth + 2]  # the kind, which is no part of the path
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    place = quoted(place.removeprefix(".")) if place else "The body"
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            return InvalidInput(f"{place} is not a known field.")
        case "missing":
            return InvalidInput(f"{place} is required.")
        case "too_long":
            return TooLarge(f"{place} is past the limit of {context['max_length']:,} items.")
        case "union_tag_invalid" | "union_tag_not_found":
            return InvalidInput(f"{place} needs a 'kind', one of {list(kinds)}.")
        case "model_type" | "model_attributes_type":
            return InvalidInput(f"{place} must be a JSON object.")
        case "value_error":
            message = str(context["error"]).rstrip(".")
            return InvalidInput(f"{place}: {message}." if location else f"{message}.")
        case _:
            return InvalidInput(f"{place}: {error['msg']}.")
