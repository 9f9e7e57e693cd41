"""Instances in the form that kernels read: a CSR matrix whose columns have names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from learners.kernels.arrays import Bytes, Codes, Floats, Indices, Integers
from learners.kernels.jit import kernel

# With values and parameters within this bound, no weight, score or square can overflow.
MAX_MAGNITUDE = 1e30

# UTF-8 never uses this byte, so it can end any name.
END_OF_NAME = 0xFF
_TERMINATOR = bytes([END_OF_NAME])
_NUL_TO_TERMINATOR = bytes.maketrans(b"\0", _TERMINATOR)


class Names(NamedTuple):
    """Strings in flat arrays: name `i` is `text[starts[i] : starts[i + 1] - 1]`."""

    text: Bytes
    starts: Integers

    @classmethod
    def from_text(cls, text: Bytes) -> Self:
        ends = (text == END_OF_NAME).nonzero()[0]
        starts = np.zeros(len(ends) + 1, np.int64)
        np.add(ends, 1, out=starts[1:])
        return cls(text, starts)

    @classmethod
    def from_encoded(cls, names: Iterable[bytes]) -> Self:
        return cls.from_text(np.frombuffer(bytearray(_TERMINATOR.join([*names, b""])), np.uint8))

    @classmethod
    def from_numbers(cls, numbers: Integers) -> Self:
        text = np.empty(len(numbers) * (len(str(numbers.max(initial=0))) + 1), np.uint8)
        return cls.from_text(text[: _write_decimals(numbers, text)])

    def followed_by(self, more: "Names") -> Self:
        starts = np.concatenate([self.starts, self.starts[-1] + more.starts[1:]])
        return type(self)(np.concatenate([self.text, more.text]), starts)

    def after(self, first: "Names") -> list[bytes]:
        """Those that follow the `first` ones."""
        return self.encoded(np.arange(len(first.starts), len(self.starts)) - 1)

    def encoded(self, indices: Integers) -> list[bytes]:
        text = self.text.tobytes()
        starts, ends = self.starts[indices].tolist(), (self.starts[indices + 1] - 1).tolist()
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]


class PackedRow(NamedTuple):
    """One instance as bytes, fit for storing: terminated names, and little-endian doubles."""

    names: bytes
    values: bytes
    meaning: bytes = b""  # of its text, if an encoder has read that: see `ensemble.meaning`

    @classmethod
    def from_dict(cls, features: Mapping[str, float]) -> Self:
        if not features:
            return cls(b"", b"")
        try:
            joined = "\0".join(features) + "\0"
        except TypeError:
            raise TypeError("feature names must be strings") from None
        if joined.count("\0") == len(features):  # so no name holds one, and one pass will do
            names = joined.encode().translate(_NUL_TO_TERMINATOR)
        else:
            names = b"".join(name.encode() + _TERMINATOR for name in features)
        return cls(names, np.fromiter(features.values(), "<f8", len(features)).tobytes())

    def to_dict(self) -> dict[str, float]:
        names = map(bytes.decode, self.names.split(_TERMINATOR)[:-1])
        return dict(zip(names, np.frombuffer(self.values, "<f8").tolist(), strict=True))

    @property
    def nbytes(self) -> int:
        return len(self.names) + len(self.values) + len(self.meaning)


class Delivery(IntEnum):
    """How a row's label came, as far as the service knows."""

    PROMPT = 0
    LATE = 1  # long after its prediction, so its place in the order says nothing
    COMPLAINT = 2  # the answer was wrong, and right answers are going without a label
    SORTED = 3  # among several classes that have been coming in long runs
    EARLY = 4  # ahead of its turn, and it will come again


@dataclass(frozen=True, slots=True)
class Rows:
    """Row `i` has `values[k]` in column `columns[k]`, for `indptr[i] <= k < indptr[i + 1]`.

    Several columns may share a name. Kernels check no bounds, so the constructors do.
    """

    indptr: Integers
    columns: Indices
    values: Floats
    names: Names
    deliveries: Codes | None = None  # by row; without them, all are prompt
    has_intercept: bool = False  # as each row's last entry
    has_numbers: NDArray[np.bool_] | None = None  # by row: beside words, categories and flags
    unscaled: Floats | None = None  # by entry: the values as the scaler read them
    before_scaling: "Rows | None" = None
    meanings: Sequence[bytes] = ()  # by row, if any has one

    @classmethod
    def from_packed(cls, rows: Sequence[PackedRow]) -> Self:
        values = np.frombuffer(bytearray().join([row.values for row in rows]), "<f8")
        names = Names.from_text(np.frombuffer(bytearray().join([r.names for r in rows]), np.uint8))
        if len(names.starts) != len(values) + 1:
            raise ValueError("every value must have one name")
        indptr = np.array([0, *accumulate([len(row.values) // 8 for row in rows])], np.int64)
        columns, meanings = np.arange(len(values), dtype=np.uint32), [row.meaning for row in rows]
        meanings = meanings if any(meanings) else []
        return cls(indptr, columns, values, names, meanings=meanings)._checked()

    @classmethod
    def from_dicts(cls, rows: Iterable[Mapping[str, float]]) -> Self:
        return cls.from_packed([PackedRow.from_dict(row) for row in rows])

    @classmethod
    def from_sparse(cls, matrix: Any) -> Self:
        """The rows of a SciPy sparse matrix. Column 7 is the feature named "7"."""
        matrix = matrix.tocsr()
        if matrix.ndim != 2:
            raise ValueError("a sparse matrix must have two dimensions")
        if not _is_sound(matrix):
            raise ValueError("the sparse matrix has indices outside its shape")
        if not matrix.has_canonical_format:  # a row may repeat a column
            matrix = matrix.astype(np.float64, copy=True)
            matrix.sum_duplicates()
        if matrix.shape[1] <= matrix.nnz:
            numbers, columns = np.arange(matrix.shape[1]), matrix.indices
        else:
            numbers, columns = np.unique(matrix.indices, return_inverse=True)
        return cls(
            matrix.indptr.astype(np.int64),
            np.require(columns, np.int32, ["C", "W"]).view(np.uint32),
            np.require(matrix.data, np.float64, ["C", "W"]),
            Names.from_numbers(numbers.astype(np.int64)),
        )._checked()

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def between(self, start: int, stop: int) -> "Rows":
        if start == 0 and stop >= len(self):
            return self
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        return replace(
            self,
            indptr=indptr - indptr[0],
            columns=self.columns[entries],
            values=self.values[entries],
            deliveries=None if self.deliveries is None else self.deliveries[start:stop],
            has_numbers=None if self.has_numbers is None else self.has_numbers[start:stop],
            unscaled=None if self.unscaled is None else self.unscaled[entries],
            before_scaling=self.before_scaling and self.before_scaling.between(start, stop),
            meanings=self.meanings[start:stop],
        )

    def all_deliveries(self) -> Codes:
        return np.zeros(len(self), np.int8) if self.deliveries is None else self.deliveries

    def entry_by_entry(self) -> "Rows":
        """Each entry as a row of its own."""
        return Rows(np.arange(len(self.values) + 1), self.columns, self.values, self.names)

    def columns_in_use(self) -> Indices:
        """At least the columns that occur: the entries' own, or all if those are fewer."""
        count = len(self.names.starts) - 1
        return self.columns if len(self.columns) <= count else np.arange(count, dtype=np.uint32)

    def _checked(self) -> Self:
        if not _within_bounds(self.values):
            entry = np.argmin(np.abs(self.values) <= MAX_MAGNITUDE)
            name = self.names.encoded(self.columns[[entry]].astype(np.int64))[0].decode()
            raise ValueError(
                f"feature {name!r} is {self.values[entry]}; "
                f"values must be finite and at most {MAX_MAGNITUDE:g} in magnitude"
            )
        return self


def _is_sound(csr: Any) -> bool:
    # Seen as unsigned, a negative index is too large as well.
    unsigned = csr.indices.view(f"u{csr.indices.itemsize}")
    return bool(
        csr.indptr[0] == 0
        and (np.diff(csr.indptr) >= 0).all()
        and csr.nnz <= len(csr.indices) == len(csr.data)
        and (len(unsigned) == 0 or unsigned.max() < csr.shape[1])
    )


@kernel
def _within_bounds(values: Floats) -> bool:
    within = True
    for k in range(len(values)):
        within &= abs(values[k]) <= MAX_MAGNITUDE
    return within


@kernel
def _write_decimals(numbers: Integers, text: Bytes) -> int:
    end = 0
    for number in numbers:
        power = 1
        while number // power >= 10:
            power *= 10
        while power > 0:
            text[end] = ord("0") + number // power % 10
            power //= 10
            end += 1
        text[end] = END_OF_NAME
        end += 1
    return end
