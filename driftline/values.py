"""Converting the values of NumPy, SciPy, pandas and Polars to JSON's, without importing them."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_FINER_THAN_PYTHON = ("[ns]", "[ps]", "[fs]", "[as]")


def is_a(value: Any, library: str, *classes: str) -> bool:
    """`isinstance` by name. A library that nobody has imported cannot have made the value."""
    module = sys.modules.get(library)
    return isinstance(value, tuple(getattr(module, name, ()) for name in classes))


def is_frame(value: Any) -> bool:
    return is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame", "LazyFrame")


def plain(value: Any) -> Any:
    """Return the value in JSON's types, with None for every kind of gap, or raise `TypeError`."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float):
        return None if value != value else float(value)
    if isinstance(value, dict | Mapping) or is_a(value, "pandas", "Series"):
        return {k if type(k) is str else as_name(k): plain(v) for k, v in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return _plain_rarity(value)


def as_name(key: Any) -> str:
    """Return a key or a category as a string. The levels of a pandas column are joined by dots."""
    if isinstance(key, tuple):
        return ".".join(filter(None, map(as_name, key)))
    key = plain(key)
    return key if isinstance(key, str) else json.dumps(key)


def whole(value: Any) -> Any:
    """Undo what pandas does to the integers of a column that has a gap."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def sparse_rows(matrix: Any) -> Iterator[dict[str, float]]:
    """Yield each row as a dict, in which column 7 is the feature "7"."""
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    for start, stop in zip(rows.indptr, rows.indptr[1:], strict=False):
        names = map(str, rows.indices[start:stop].tolist())
        yield dict(zip(names, rows.data[start:stop].tolist(), strict=True))


def _plain_rarity(value: Any) -> Any:
    if is_a(value, "numpy", "ndarray", "generic"):
        return plain(_from_numpy(value))
    if isinstance(value, str | int):  # a subclass, such as an enum
        return json.loads(json.dumps(value))
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        return int(value) if is_whole else plain(float(value))  # an id keeps all its digits
    if isinstance(value, UUID) or is_a(value, "pandas", "Period", "Interval"):
        return str(value)
    if is_frame(value):
        raise TypeError("a data frame is a batch, for predict_batch or feedback_batch")
    if hasattr(value, "tocsr"):
        if value.ndim == 2 and value.shape[0] != 1:
            raise TypeError(f"a sparse matrix of {value.shape[0]} rows is a batch")
        return plain(next(sparse_rows(value.reshape(1, -1))))
    if hasattr(value, "tolist"):  # a tensor, or an array of pandas
        return plain(value.tolist())
    is_sequence = isinstance(value, Sequence) and not isinstance(value, bytes | bytearray)
    if is_sequence or is_a(value, "polars", "Series"):
        return list(map(plain, value))
    raise TypeError(f"a {type(value).__name__} is not a string, a number or a list of them")


def _from_numpy(value: Any) -> Any:
    kind = value.dtype.kind
    if kind in "mM" and value.dtype.name.endswith(_FINER_THAN_PYTHON):
        value = value.astype(f"{kind}8[us]")  # or else it would become an integer
    elif kind == "f" and value.dtype.itemsize > 8:
        value = value.astype(float)  # a long double would stay one
    return value.tolist()
