"""Parameters of learners and detectors, declared once for the library and the wire."""

from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args, get_origin

from learners.sparse.rows import MAX_MAGNITUDE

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
    """Validate the parameters, and convert NumPy numbers, which could overflow, to Python's."""
    for declared in fields(instance):
        name, value = declared.name.rstrip("_"), getattr(instance, declared.name)
        if get_origin(declared.type) is Literal and value not in get_args(declared.type):
            raise ValueError(f"{name} must be one of {get_args(declared.type)}, not {value!r}")
        if "minimum" in declared.metadata and not (value is None and declared.default is None):
            minimum, maximum = declared.metadata["minimum"], declared.metadata["maximum"]
            check_range(name, value, minimum, maximum, whole=declared.type is int)
            setattr(instance, declared.name, int(value) if declared.type is int else float(value))


def check_range(
    name: str, value: Any, minimum: float, maximum: float, *, whole: bool = False
) -> None:
    is_number = isinstance(value, Integral if whole else Real)
    if not (is_number and minimum <= value <= maximum):
        span = f"an integer from {minimum:,} to {maximum:,}"
        if not whole:
            span = f"a number from {minimum:g} to {maximum:g}"
        raise ValueError(f"{name} must be {span}, not {value!r}")
