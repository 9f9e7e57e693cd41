"""Reading a pandas or Polars frame into the instances that `driftline replay` makes of a table."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from driftline.errors import invalid
from driftline.values import as_name, is_a, plain, whole

_SENTENCE_WORDS = 4
_MOST_NAMED = 8
# What pandas and Polars call the row numbers that pandas wrote to a file. `replay` skips them too.
_SAVED_INDEX = ("Unnamed: 0", "")


class Roles(NamedTuple):
    """The names of the columns that are not features. A frame need not have the label or the id."""

    label: str | None = None
    id: str | None = None
    texts: tuple[str, ...] = ()

    def instance(self, row: Mapping[str, Any]) -> dict[str, Any]:
        others = (self.label, self.id, *self.texts, *_SAVED_INDEX)
        features = {name: value for name, value in row.items() if name not in others}
        # With empty features, a label for an unknown id would be learned and not refused.
        instance: dict[str, Any] = {"features": features} if features else {}
        texts = {name: _as_string(row.get(name)) for name in self.texts}
        if len(texts) == 1:  # without its name, it gives the same words as a request's plain text
            instance["text"] = texts[self.texts[0]] or ""
        elif texts:
            instance["text"] = texts
        return instance


@dataclass(frozen=True)
class Frame:
    """A table whose names are strings, and whose values are JSON's."""

    columns: dict[str, list[Any]]
    length: int
    categoricals: Collection[str] = ()

    @classmethod
    def of(cls, frame: Any) -> Self:
        frame = collected(frame)
        if is_a(frame, "pandas", "DataFrame"):
            series = list(frame.items())
        else:
            series = [(column.name, column) for column in frame.get_columns()]
        columns: dict[str, list[Any]] = {}
        for key, column in series:
            if (name := as_name(key)) in columns:
                raise invalid(f"The frame has two columns named {name!r}. Rename or drop one.")
            columns[name] = plain_column(name, column.to_list())
        categoricals = {as_name(key) for key, column in series if _is_categorical(column.dtype)}
        return cls(columns, len(frame), categoricals)

    def instances(self, roles: Roles) -> Iterator[dict[str, Any]]:
        columns = self.columns | {
            name: list(map(_as_string, self.columns[name])) for name in self.categoricals
        }
        for row in range(self.length):
            yield roles.instance({name: values[row] for name, values in columns.items()})

    def without(self, name: str) -> Self:
        columns = {own: values for own, values in self.columns.items() if own != name}
        return type(self)(columns, self.length, columns.keys() & self.categoricals)

    def refuse_unlike(self, name: str, values: list[Any]) -> None:
        """Refuse a Series that has a column's name, unless it is that column, recoded or not.

        `frame["stars"] > 3` has such a name, and only the caller knows if "stars" is a feature.
        """
        pairs = set(zip(map(repr, self.columns[name]), map(repr, values), strict=False))
        if len(pairs) > len({value for _, value in pairs}):
            raise invalid(
                f"The Series {name!r} differs from the column of that name. Drop the column, or, "
                "if it is a feature, rename the Series."
            )

    def refuse_sentences(self, roles: Roles) -> None:
        """As categories they would never recur, and the model would learn nothing from them."""
        others = {roles.label, roles.id, *roles.texts, *self.categoricals}
        for name, values in self.columns.items():
            strings = [] if name in others else [v for v in values if isinstance(v, str) and v]
            spaces = sum(string.count(" ") for string in strings)
            if strings and spaces >= (_SENTENCE_WORDS - 1) * len(strings):
                raise invalid(
                    f"The column {name!r} holds sentences, such as {strings[0][:40]!r}. For their "
                    f"words give text={[*roles.texts, name]!r}, and for whole values make the "
                    "column categorical."
                )


def collected(frame: Any) -> Any:
    return frame.collect() if is_a(frame, "polars", "LazyFrame") else frame


def plain_column(name: str, values: Iterable[Any]) -> list[Any]:
    try:
        return list(map(plain, values))
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"The column {name!r} cannot be used: {error}.") from None


def find(names: Collection[str], wanted: str) -> str | None:
    """Find a column by its name, or else by its name in another letter case."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else None


def require(names: Collection[str], keyword: str, wanted: Any) -> str:
    if (name := find(names, as_name(wanted))) is None:
        raise invalid(f"{keyword}=: there is no column {wanted!r}. There are {listed(names)}.")
    return name


def text_columns(names: Collection[str], text: Any) -> tuple[str, ...]:
    """Return, in the table's order, the columns that `text` names and the one called "text"."""
    if not isinstance(text, str | int | list | tuple | None):
        raise invalid(f"text= is a column's name or a list of names, not a {type(text).__name__}.")
    wanted = [] if text is None else [text] if isinstance(text, str | int) else text
    found = {find(names, "text"), *(require(names, "text", name) for name in wanted)}
    return tuple(name for name in names if name in found)


def series_name(values: Any) -> str | None:
    """A number is only a position in the frame that the Series came from, so it does not count."""
    name = getattr(values, "name", None)
    return as_name(name) if name and isinstance(name, str | tuple) else None


def listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, list(names)[:_MOST_NAMED])) + more


def _is_categorical(dtype: Any) -> bool:
    if is_a(dtype, "pandas", "ArrowDtype"):
        return is_a(dtype.pyarrow_dtype, "pyarrow", "DictionaryType")
    return is_a(dtype, "pandas", "CategoricalDtype") or is_a(dtype, "polars", "Categorical", "Enum")


def _as_string(value: Any) -> Any:
    return as_name(whole(value)) if isinstance(value, int | float) else value
