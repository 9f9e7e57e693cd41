"""A model's classes, and the ways in which a label may spell them."""

from collections.abc import Mapping
from json import JSONEncoder
from typing import TypeAlias

from app.errors import InvalidInput, quoted

Class: TypeAlias = bool | int | str
Spelling: TypeAlias = Class | float

_BINARY_PAIRS = ({"-1", "1"}, {"0", "1"}, {"false", "true"})
_TRUE = ("1", "+1", "1.0", "+1.0", "true")
_FALSE = ("0", "0.0", "-1", "-1.0", "false")
_MOST_IN_A_MESSAGE = 20
_ENCODER = JSONEncoder(ensure_ascii=False)


def as_key(value: Spelling) -> str:
    """A class as the key of a JSON object."""
    return value if isinstance(value, str) else as_json(value)


def as_json(value: Spelling) -> str:
    # Compared as JSON, since to Python True is 1.
    if type(value) is int:  # the encoder takes ten times as long
        return str(value)
    whole = isinstance(value, float) and value.is_integer()
    return _ENCODER.encode(int(value) if whole else value)


def abridged(values: list[Class]) -> str:
    """The first few, for people to read."""
    first, more = ", ".join(map(as_json, values[:_MOST_IN_A_MESSAGE])), values[_MOST_IN_A_MESSAGE:]
    return f"{first} and {len(more):,} more" if more else first


class Classes:
    def __init__(self, values: list[Class], former: Mapping[str, Class] | None = None) -> None:
        """A label may also have a `former` name."""
        self.values = values
        self._former = former or {}
        self.keys = [as_key(value) for value in values]
        self._by_key = {key: index for index, key in enumerate(self.keys)}
        self._indices = {as_json(value): index for index, value in enumerate(values)}
        self._as_listed: dict[object, int] = {(type(v), v): index for index, v in enumerate(values)}
        self._is_binary = set(self._indices) in _BINARY_PAIRS
        if self._is_binary:
            true = 0 if self.keys[0] in _TRUE else 1
            self._indices = dict.fromkeys(_TRUE, true) | dict.fromkeys(_FALSE, 1 - true)

    def index(self, label: Spelling) -> int:
        """
        >>> [Classes([-1, 1]).index(label) for label in (0, False, "0", -1, 1.0, "True")]
        [0, 0, 0, 0, 1, 1]
        """
        if (index := self._as_listed.get((type(label), label))) is not None:
            return index
        if (index := self._find(label)) is None and as_key(label) in self._former:
            index = self._find(self._former[as_key(label)])
        if index is None:
            raise InvalidInput(f"The label {quoted(label)} is not one of the classes {self}.")
        return index

    def index_of_key(self, key: str) -> int:
        """Of a class that can only be written as a string, as in a URL."""
        return self._by_key[key] if key in self._by_key else self.index(key)

    def __contains__(self, label: Spelling) -> bool:
        return self._find(label) is not None

    def _find(self, label: Spelling) -> int | None:
        return self._indices.get(as_key(label).lower() if self._is_binary else as_json(label))

    def __str__(self) -> str:
        return f"[{abridged([own for own in self.values if as_key(own) not in self._former])}]"
