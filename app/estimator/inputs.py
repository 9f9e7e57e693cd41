"""Turning each kind of X into the instances that the client would send for it."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from driftline.frames import Frame, Roles, collected, find, plain_column, series_name, text_columns
from driftline.values import is_frame, plain, sparse_rows

_OF_AN_INSTANCE = {"features", "text", "id", "label"}


class Kind(StrEnum):
    FRAME = "a data frame"
    DENSE = "an array"
    SPARSE = "a sparse matrix"
    TEXTS = "a list of texts"
    DICTS = "a list of dicts"


class Reader:
    """Reads each X as it read the first, since the model knows its features only by their names."""

    _kind: Kind | None = None
    _roles = Roles()

    def __init__(self, text: Any) -> None:
        self._text = text

    def instances(self, estimator: Any, x: Any, y: Any) -> Iterable[Mapping[str, Any]]:
        """The first call sets the estimator's `n_features_in_`, if X has columns."""
        kind, is_first = _kind_of(x := collected(x)), self._kind is None
        if self._kind in (Kind.DENSE, Kind.SPARSE) and kind not in (Kind.TEXTS, Kind.DICTS):
            kind = self._kind
        if self._kind not in (None, kind):
            raise ValueError(f"The model was fitted on {self._kind}, and X is {kind}.")
        self._kind = kind
        if self._text is not None and kind in (Kind.SPARSE, Kind.TEXTS):
            raise ValueError(f"text= names columns of X, and X is {kind}.")

        match kind:
            case Kind.TEXTS:
                return ({"text": text or ""} for text in plain_column("X", x))
            case Kind.DICTS:
                return self._of_dicts(plain_column("X", x), y, is_first)
            case Kind.SPARSE:
                matrix = sparse.csr_array(_validated(estimator, x, is_first, "numeric"))
                return ({"features": plain(row)} for row in sparse_rows(matrix))
            case Kind.DENSE:
                frame = _frame_of(_validated(estimator, x, is_first, None))
            case Kind.FRAME:
                frame = Frame.of(x)
                validate_data(estimator, x, reset=is_first, skip_check_array=True)
        if is_first:
            self._assign_roles(frame, y)
        return frame.instances(self._roles)

    def _of_dicts(self, dicts: list[Any], y: Any, is_first: bool) -> Iterable[Mapping[str, Any]]:
        """Each is a table's row, or else an instance as the client takes it."""
        names = dict.fromkeys(name for row in dicts for name in row)
        if "features" in names and names.keys() <= _OF_AN_INSTANCE:
            if is_first:  # in a later X, every instance may lack "features"
                self._roles = Roles("label", "id", ("text",))
            return dicts
        if is_first:
            columns: dict[str, list[Any]] = {name: [] for name in names}
            for row in dicts:
                for name, value in row.items():
                    columns[name].append(value)
            self._assign_roles(Frame(columns, len(dicts)), y)
        return ({"features": {}} | self._roles.instance(row) for row in dicts)

    def _assign_roles(self, frame: Frame, y: Any) -> None:
        names = frame.columns
        if (label := series_name(y)) and label in names:
            frame.refuse_unlike(label, plain_column("y", y))
        else:
            label = find(names, "label")
        self._roles = Roles(label, find(names, "id"), text_columns(names, self._text))
        frame.refuse_sentences(self._roles)


def _kind_of(x: Any) -> Kind:
    if is_frame(x):
        return Kind.FRAME
    if sparse.issparse(x):
        return Kind.SPARSE
    if isinstance(x, str | Mapping):
        raise ValueError(f"X is one {type(x).__name__}. Put it in a list.")
    if isinstance(x, list | tuple) or len(getattr(x, "shape", ())) == 1:
        if not len(x):
            raise ValueError("X has no rows.")
        if all(isinstance(row, Mapping) for row in x):
            return Kind.DICTS
        if all(isinstance(row, str) or plain(row) is None for row in x):
            return Kind.TEXTS
    return Kind.DENSE


def _validated(estimator: Any, x: Any, is_first: bool, dtype: str | None) -> Any:
    if isinstance(x, list | tuple):
        x = np.array(x, object)  # or one string would make strings of all the numbers
    elif np.ma.isMaskedArray(x):
        x = np.array(x.tolist(), object)  # or the mask would be dropped
    return validate_data(
        estimator, x, reset=is_first, accept_sparse="csr", dtype=dtype, ensure_all_finite=False
    )


def _frame_of(matrix: Any) -> Frame:
    dense = matrix.toarray() if sparse.issparse(matrix) else matrix
    return Frame({str(n): plain(column) for n, column in enumerate(dense.T)}, len(dense))
