"""Converting callers' values, such as NumPy and SciPy matrices, to the API's JSON."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias
from urllib.parse import quote
from uuid import UUID

from driftline.errors import DriftlineError

Item: TypeAlias = Mapping[str, Any]

# These keep a part within the server's limits, and leave room for the fields around the items.
_MOST_ITEMS, _MOST_BYTES = 10_000, 31 << 20


def new_id() -> str:
    return secrets.token_hex(16)


def as_items(items: Iterable[Item] | Any, **columns: Iterable[Any] | None) -> Iterable[Item]:
    """Return a batch's items as dicts. Each row of a matrix becomes one item's features.

    Each keyword in `columns` adds a field of that name, with one value for each item.
    """
    if getattr(items, "ndim", None) == 2:
        if hasattr(items, "tocsr"):
            items = [{"features": row} for row in _sparse_rows(items)]
        elif hasattr(items, "tolist"):
            items = [{"features": row} for row in items.tolist()]
        else:
            raise DriftlineError(
                "invalid_input", "Send a table as a list of dicts, or as an array."
            )
    for field, column in columns.items():
        if column is not None:
            items, values = list(items), list(column)
            if len(items) != len(values):
                detail = f"There are {len(items):,} rows, and {len(values):,} {field}s."
                raise DriftlineError("invalid_input", detail)
            items = [
                {**_checked(item), field: value} for item, value in zip(items, values, strict=True)
            ]
    return map(_checked, items)


def one_row(features: Any) -> Any:
    """Unwrap a NumPy matrix that has one row, so that it is treated like a SciPy row."""
    is_matrix = getattr(features, "ndim", None) == 2 and hasattr(features, "tolist")
    return features.tolist()[0] if is_matrix and len(features) == 1 else features


def in_parts(items: Iterable[Item]) -> list[list[str]]:
    """Encode the items as JSON, and split them into parts within the server's limits.

    All are encoded before any is sent, so that an item which cannot be encoded stops the whole
    batch.
    """
    parts: list[list[str]] = [[]]
    size = 0
    for item in map(as_json, items):
        size += len(item) + 1
        if parts[-1] and (len(parts[-1]) == _MOST_ITEMS or size > _MOST_BYTES):
            parts.append([])
            size = len(item) + 1
        parts[-1].append(item)
    return parts


def as_json(body: Any) -> str:
    """Encode a body. NaN is let through, so that the server's error can name its field."""
    try:
        with suppress(TypeError):  # the encoder offers no hook for keys
            return _ENCODER.encode(body)
        return _ENCODER.encode(_with_plain_keys(body))
    except (TypeError, ValueError, RecursionError) as error:
        raise DriftlineError("invalid_input", f"This cannot be sent as JSON: {error}.") from None


def path(collection: str, name: str, *more: str) -> str:
    if not name or "/" in name:  # the server would read it as another route, escaped or not
        raise DriftlineError("invalid_input", f"{name!r} is not a name.")
    # Escape dots too, or the name ".." would mean the parent path.
    return "/".join(["", collection, quote(name, safe="").replace(".", "%2E"), *more])


def _checked(item: Any) -> Item:
    if not isinstance(item, Mapping):
        detail = f"An item is a dict such as {{'features': …}}, not a {type(item).__name__}."
        raise DriftlineError("invalid_input", detail)
    return item


def _sparse_rows(matrix: Any) -> Iterator[dict[str, float]]:
    """Yield each row as a dict, in which column 7 is the feature "7"."""
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    for start, stop in zip(rows.indptr, rows.indptr[1:], strict=False):
        names = map(str, rows.indices[start:stop].tolist())
        yield dict(zip(names, rows.data[start:stop].tolist(), strict=True))


def _with_plain_keys(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            key.item() if hasattr(key, "item") else key: _with_plain_keys(member)
            for key, member in value.items()
        }
    return list(map(_with_plain_keys, value)) if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    if isinstance(value, UUID):
        return str(value)
    if hasattr(value, "tocsr"):
        if value.ndim == 2 and value.shape[0] != 1:
            raise TypeError(f"a sparse matrix of {value.shape[0]} rows is a batch")
        return next(_sparse_rows(value.reshape(1, -1)))
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"a {type(value).__name__} is not a string, a number or a list of them")


_ENCODER = json.JSONEncoder(default=_plain, separators=(",", ":"))
