"""The array types that kernels take."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.uint32]
Codes: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]
Singles: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]

# A struct that Python and kernels share by reference, and an array of such structs.
Record: TypeAlias = Any
Records: TypeAlias = NDArray[Any]

# What an object has learned, as numbers, strings, flat arrays and further such dicts.
State: TypeAlias = dict[str, Any]


def struct(**fields: type) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


def new_record(dtype: np.dtype[Any], **values: float) -> Record:
    record = np.zeros(1, dtype)[0]
    for name, value in values.items():
        record[name] = value
    return record


def record_state(record: Record) -> State:
    return dict(zip(record.dtype.names, record.item(), strict=True))


def columns_state(records: Records) -> State:
    """An array of structs as a flat array for each field."""
    return {name: records[name].flatten() for name in records.dtype.names or ()}


def restored_records(dtype: np.dtype[Any], state: State) -> Records:
    """The inverse of `columns_state`. The struct's first field must be a single number."""
    names = dtype.names or ()
    records = np.zeros(len(state[names[0]]), dtype)
    for name in names:
        records[name] = state[name].reshape(records[name].shape)
    return records


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """A copy of `array`, padded with zeros."""
    larger = np.zeros(length, array.dtype)
    # As bytes, because NumPy copies structs field by field.
    larger.view(np.uint8)[: array.nbytes] = array.view(np.uint8)
    return larger
