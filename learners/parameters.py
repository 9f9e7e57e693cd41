"""Parameters of learners and detectors, declared once for the library and the wire."""

from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from learners.rows import MAX_MAGNITUDE

Value = TypeVar("Value")

SMALLEST_STEP = 1e-30
LARGEST_COUNT = 10**9


def parameter(
    default: Value, doc: str, *, minimum: float | None = None, maximum: float = MAX_MAGNITUDE
) -> Value:
    """A dataclass field that a model's spec can set. Numbers state their range."""
    bounds = {} if minimum is None else {"minimum": minimum, "maximum": maximum}
    return field(default=default, metadata={"doc": doc, **bounds})


def check_ranges(instance: Any) -> None:
    for declared in fields(instance):
        value = getattr(instance, declared.name)
        if "minimum" not in declared.metadata or (value is None and declared.default is None):
            continue
        kind, noun = (Integral, "an integer") if declared.type is int else (Real, "a number")
        minimum, maximum = declared.metadata["minimum"], declared.metadata["maximum"]
        if not (isinstance(value, kind) and minimum <= value <= maximum):
            name = declared.name.rstrip("_")
            raise ValueError(
                f"{name} must be {noun} from {minimum:g} to {maximum:g}, not {value!r}"
            )
