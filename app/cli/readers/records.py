"""What every reader yields."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias


class Record(NamedTuple):
    line: int
    item: dict[str, Any]  # as /feedback takes it, but an unlabelled row has no "label"
    unused: Sequence[str] = ()  # the row's other fields
    quoted_numbers: Sequence[str] = ()  # features that look numeric, but are categories
    status: str | None = None  # if the row is one of a model's examples
    is_passed_over: bool = False  # in learning, though it has a label


# Goes through the file from its start, each time that it is called.
Reader: TypeAlias = Callable[[], Iterator[Record]]


def as_text(fields: dict[str, Any]) -> Any:
    """Return a row's `text`.

    A single column is sent without its name, so that it gives the same features as the plain `text`
    of an application's requests.
    """
    return (next(iter(fields.values())) or "") if len(fields) == 1 else fields
