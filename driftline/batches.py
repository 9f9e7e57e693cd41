"""The items of a batch, from dicts, a matrix or a data frame."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from driftline.errors import invalid
from driftline.frames import (
    Frame,
    Roles,
    collected,
    find,
    listed,
    plain_column,
    require,
    series_name,
    text_columns,
)
from driftline.instances import Item, as_id, prepared
from driftline.values import as_name, is_a, is_frame, sparse_rows, whole

# Unlike "label", these are also common names of features.
_LIKELY_LABELS = ("class", "target")

# A column is the labels if it equals them, and so many rows differ from the commonest label.
_BEYOND_CHANCE = 10


def as_items(items: Any, *, labels: Any = None, ids: Any = None, text: Any = None) -> list[Item]:
    """Of dicts, or of a matrix, each row of which becomes one item's features."""
    if text is not None or _is_name(labels) or _is_name(ids):
        raise invalid("Only a data frame has columns to name with labels=, ids= or text=.")
    if hasattr(items, "tocsr") and items.ndim == 2:
        items = [{"features": row} for row in sparse_rows(items)]
    elif hasattr(items, "tolist") and getattr(items, "ndim", None) == 2:
        items = [{"features": row} for row in items.tolist()]
    items = list(map(_checked, items))
    for field, given in (("label", labels), ("id", ids)):
        if given is not None:
            values = _one_for_each(items, field, given)
            items = [{**item, field: value} for item, value in zip(items, values, strict=True)]
    return list(map(prepared, items))


def frame_to_learn(table: Any, labels: Any, ids: Any, text: Any) -> tuple[list[Item], Roles]:
    """The item of a row without a label has no "label"."""
    frame = Frame.of(table := collected(table))
    label_name, label_values = _column(table, frame, "label", labels)
    if label_values is None:
        if len(likely := _likely_labels(frame)) != 1:
            raise invalid(
                f"Which column is the label? Give labels= one of {listed(frame.columns)}."
            )
        label_name, label_values = likely[0], frame.columns[likely[0]]
    elif label_name is None:
        _refuse_likely_labels(frame, "Put the labels in a column, and give its name as labels=.")
    id_name, id_values = _column(table, frame, "id", ids)
    roles = Roles(label_name, id_name, text_columns(frame.columns, text))
    return _items(frame, roles, label_values, id_values), roles


def frame_to_predict(
    table: Any, labels: Any, ids: Any, text: Any, taught: Roles | None
) -> list[Item]:
    """`taught` is from the last frame that the model learned, and fills in what is not given."""
    frame = Frame.of(table := collected(table))
    label_name = _label_to_leave_out(frame, labels, taught)
    id_name, id_values = _column(table, frame, "id", ids)
    if taught and taught.id and taught.id != id_name:
        frame = frame.without(taught.id)
        if ids is None:  # a column called "id" was a feature then
            id_name = id_values = None
    if taught and text is None and frame.columns.keys() & taught.texts:
        text = taught.texts
    roles = Roles(label_name, id_name, text_columns(frame.columns, text))
    return _items(frame, roles, None, id_values)


def _label_to_leave_out(frame: Frame, given: Any, taught: Roles | None) -> str | None:
    if given is not None and not _is_name(given):
        raise invalid("To predict, labels= is only the name of a column to leave out.")
    known = [] if given is None else [as_name(given)]
    if taught:
        known.append(taught.label or "label")
    for wanted in known or ["label"]:
        if (name := find(frame.columns, wanted)) is not None:
            return name
    if not known:
        _refuse_likely_labels(frame, "Give the label's name as labels=, even if it is not here.")
    return None


def _items(
    frame: Frame, roles: Roles, labels: list[Any] | None, ids: list[Any] | None
) -> list[Item]:
    named = [name for name in (roles.label, roles.id, *roles.texts) if name is not None]
    if twice := [name for name, count in Counter(named).items() if count > 1]:
        raise invalid(f"The column {twice[0]!r} can be only one of the label, the id and a text.")
    frame.refuse_sentences(roles)
    items = list(frame.instances(roles))
    for field, values, convert in (("label", labels, whole), ("id", ids, as_id)):
        for item, value in zip(items, values or (), strict=False):
            if value is not None and value != "":
                item[field] = convert(value)
    return list(items)


def _column(
    table: Any, frame: Frame, field: str, given: Any
) -> tuple[str | None, list[Any] | None]:
    """Return the name and the values of the labels or the ids, as far as they are known."""
    name: str | None
    if _is_name(given):
        name = require(frame.columns, f"{field}s", given)
        return name, frame.columns[name]
    if given is None:
        name = find(frame.columns, field)
        return name, None if name is None else frame.columns[name]
    given = _as_series(given, field)
    _refuse_another_order(table, field, given)
    values = plain_column(f"{field}s", _one_for_each(table, field, given))
    if (name := series_name(given)) and name in frame.columns:
        frame.refuse_unlike(name, values)
    elif (name := find(frame.columns, field) or name) not in frame.columns:
        _refuse_a_copy(frame, field, values)
    return name, values


def _likely_labels(frame: Frame) -> list[str]:
    return [name for name in frame.columns if name.lower() in _LIKELY_LABELS]


def _refuse_likely_labels(frame: Frame, advice: str) -> None:
    if likely := _likely_labels(frame):
        raise invalid(f"The column {likely[0]!r} may be the label or a feature. {advice}")


def _refuse_a_copy(frame: Frame, field: str, values: list[Any]) -> None:
    copies = [name for name, column in frame.columns.items() if column == values]
    counts = Counter(str(value) for value in values if value is not None) if copies else Counter()
    if counts.total() - max(counts.values(), default=0) >= _BEYOND_CHANCE:
        raise invalid(
            f"The column {copies[0]!r} holds the {field}s, and would be learned as a feature. "
            f"Give {field}s={copies[0]!r}."
        )


def _refuse_another_order(table: Any, field: str, series: Any) -> None:
    """pandas would match the two by index, and a list by position. Either may be what is meant."""
    if not (is_a(table, "pandas", "DataFrame") and is_a(series, "pandas", "Series")):
        return
    rows, own = table.index.to_list(), series.index.to_list()
    if rows != own and Counter(rows) == Counter(own):
        raise invalid(
            f"The {field}s have the frame's index in another order. To match them by index, give "
            f"{field}s.loc[frame.index], and by position {field}s.set_axis(frame.index)."
        )


def _is_name(given: Any) -> bool:
    return isinstance(given, str) or not isinstance(given, Iterable | None)


def _as_series(given: Any, field: str) -> Any:
    if not is_frame(given):
        return given
    if len(names := (given := collected(given)).columns) != 1:
        raise invalid(f"The {field}s are one column, and this frame has {len(names):,}.")
    return given[names[0]]


def _one_for_each(rows: Sized, field: str, given: Any) -> list[Any]:
    if len(values := list(_as_series(given, field))) != len(rows):
        raise invalid(f"There are {len(rows):,} rows, and {len(values):,} {field}s.")
    return values


def _checked(item: Any) -> Item:
    if not isinstance(item, Mapping):
        raise invalid(
            f"An item is a dict such as {{'features': …}}, not a {type(item).__name__}. "
            "A batch may also be a pandas or Polars frame, or a NumPy or SciPy matrix."
        )
    return item
