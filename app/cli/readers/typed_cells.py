"""The cells of a workbook or a Parquet file, as the text that a CSV file would have."""

import math
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import msgspec

_AS_JSON = msgspec.json.Encoder(decimal_format="number", enc_hook=str)
_LARGEST_EXACT = 2**53


class Number(str):
    """It is known to be one, so it has no doubtful decimal mark."""


class Nested(str):
    """A list or an object, as JSON."""


def as_cell(value: Any) -> str:
    """
    >>> [as_cell(value) for value in (2.0, math.nan, True, date(2026, 3, 1), " a ", ["b"])]
    ['2', '', 'true', '2026-03-01', 'a', '["b"]']
    """
    match value:
        case None:
            return ""
        case str():
            return value.strip()
        case bool():
            return str(value).lower()
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer() and abs(value) < _LARGEST_EXACT:
            return Number(int(value))
        case int() | float() | Decimal():
            return Number(value)
        case timedelta():
            return as_cell(value.total_seconds())
        case date() | time():
            return value.isoformat()
        case list() | dict():
            return Nested(_AS_JSON.encode(value).decode())
        case bytes():
            return value.decode(errors="replace").strip()
        case _:
            return str(value)
