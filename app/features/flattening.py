"""From an instance as users send it to named numbers. No state, so predicting changes nothing."""

import math
from typing import Any, NamedTuple

from app import limits
from app.errors import InvalidInput, TooLarge, quoted
from app.features import scanning
from app.features.tokenizer import FREE_LONG_FORMS, count_words
from learners.scaling.scaler import WORD_PREFIX
from learners.sparse.rows import MAX_MAGNITUDE, PackedRow

_ESCAPE = "\\"


class Style(NamedTuple):
    """What a model's spec changes about flattening."""

    keeps_blanks: bool = False  # a 0 is an entry, and a null is the category `name=null`
    word_pairs: bool = False


PLAIN = Style()


def featurize(features: Any, text: Any, style: Style = PLAIN) -> PackedRow:
    """Flatten the JSON values of `features` and `text`.

    >>> featurize({"to": {"zip": "1012", "new": True}, "tags": ["a"]}, "Hi hi").to_dict()
    {'to.zip=1012': 1.0, 'to.new': 1.0, 'tags=a': 1.0, 'word:hi': 2.0}
    """
    if features is None and text is None:
        raise InvalidInput("An instance needs 'features', 'text' or both.")
    if isinstance(features, PackedRow):  # scanned as it was parsed
        if text is None:
            return features
        features = features.to_dict()
    if text is None and isinstance(features, dict) and (row := _of_numbers(features, style)):
        return row
    is_plain_text = features is None and isinstance(text, str) and not style.word_pairs
    if is_plain_text and (row := scanning.of_ascii_text(text)):
        return row
    flat = _Flattened(style)
    if isinstance(features, dict):
        flat.add_object("", features, depth=1)
    elif isinstance(features, list):
        flat.add_vector("", features)
    elif features is not None:
        raise InvalidInput("'features' must be an object, or an array of numbers.")
    if text is not None:
        flat.add_text(text)
    limits.check(len(flat.values), limits.FEATURES, "features in an instance")
    return PackedRow.from_dict(flat.values)


def _of_numbers(features: dict[str, Any], style: Style) -> PackedRow | None:
    """For numbers that scanning leaves, such as long decimals, if none needs a second look."""
    numbers = features.values()
    try:
        if not (math.hypot(*numbers) < MAX_MAGNITUDE and (style.keeps_blanks or all(numbers))):
            return None
    except (TypeError, OverflowError):
        return None
    row = PackedRow.from_dict(features)
    is_plain = _ESCAPE.encode() not in row.names and WORD_PREFIX.encode() not in row.names
    is_small = len(row.names) <= limits.FEATURE_NAME_CHARACTERS or (
        len(features) <= limits.FEATURES
        and max(map(len, features)) <= limits.FEATURE_NAME_CHARACTERS
    )
    return row if is_plain and is_small else None


class _Flattened:
    def __init__(self, style: Style) -> None:
        self._style = style
        self.values: dict[str, float] = {}
        self._name_characters = 0

    def add_object(self, path: str, members: dict[str, Any], depth: int) -> None:
        limits.check(depth, limits.NESTING, "levels of nesting in 'features'")
        self._check_size(len(members), len(members) * len(path))
        for key, value in members.items():
            name = path + key
            if isinstance(value, int | float):
                self._add(name, value)
            elif isinstance(value, str):
                self._add(f"{name}={value}", 1)
            elif isinstance(value, dict):
                self.add_object(f"{_checked_name(name)}.", value, depth + 1)
            elif isinstance(value, list):
                self._add_list(_checked_name(name), value, depth)
            else:
                self._add_null(name)

    def add_vector(self, path: str, numbers: list[Any]) -> None:
        self._check_size(len(numbers), len(numbers) * len(path))
        for index, value in enumerate(numbers):
            if isinstance(value, int | float):
                self._add(f"{path}{index}", value)
            elif value is None:
                self._add_null(f"{path}{index}")
            else:
                raise InvalidInput(
                    f"Feature {quoted(f'{path}{index}')} is not a number. An array holds only "
                    "numbers or, as the value of a named feature, only strings or only objects."
                )

    def add_text(self, text: Any) -> None:
        if isinstance(text, str):
            fields = {WORD_PREFIX: text}
        elif isinstance(text, dict):
            limits.check(len(text), limits.FEATURES, "fields in 'text'")
            fields = {}
            for key, value in text.items():
                if not isinstance(value, str | None):
                    raise InvalidInput(f"The field {quoted(key)} of 'text' must be a string.")
                fields[f"{WORD_PREFIX}{_checked_name(key)}:"] = value or ""
        else:
            raise InvalidInput("'text' must be a string, or an object of named strings.")

        length = sum(map(len, fields.values()))
        limits.check(length, limits.TEXT_CHARACTERS, "characters of text in an instance")
        for prefix, content in fields.items():
            share = math.ceil(FREE_LONG_FORMS / len(fields))
            counts = count_words(content, pairs=self._style.word_pairs, free_long_forms=share)
            self._check_size(len(counts), len(counts) * len(prefix))
            self.values.update({prefix + word: count for word, count in counts.items()})

    def _add_list(self, name: str, values: list[Any], depth: int) -> None:
        if all(isinstance(value, str | None) for value in values):
            self._check_size(len(values), len(values) * len(name))
            for category in dict.fromkeys(values):
                if category is not None:
                    self._add(f"{name}={category}", 1)
        elif all(isinstance(value, dict) for value in values):
            self._check_size(len(values), len(values) * len(name))
            for members in values:
                self.add_object(f"{name}.", members, depth + 1)
        else:
            self.add_vector(f"{name}.", values)

    def _add_null(self, name: str) -> None:
        if self._style.keeps_blanks:
            self._add(f"{name}=null", 1)

    def _add(self, name: str, value: float) -> None:
        _checked_name(name)
        key = _ESCAPE + name if name.startswith((WORD_PREFIX, _ESCAPE)) else name
        if abs(value) <= MAX_MAGNITUDE and key in self.values:
            value += self.values.pop(key)
        if not abs(value) <= MAX_MAGNITUDE:
            raise InvalidInput(
                f"Feature {quoted(name)} is {quoted(value, 24)}. A number must be finite and at "
                f"most {MAX_MAGNITUDE:g} in magnitude; send null for a missing one."
            )
        if value or self._style.keeps_blanks:
            self.values[key] = value

    def _check_size(self, features: int, path_characters: int) -> None:
        """Refuse before the work is done."""
        limits.check(len(self.values) + features, limits.FEATURES, "features in an instance")
        self._name_characters += path_characters
        limits.check(
            self._name_characters,
            limits.INSTANCE_NAME_CHARACTERS,
            "characters in all the flattened names of an instance",
        )


def _checked_name(name: str) -> str:
    if len(name) > limits.FEATURE_NAME_CHARACTERS:
        raise TooLarge(
            f"The limit is {limits.FEATURE_NAME_CHARACTERS:,} characters in a feature's name with "
            f"its category, and {quoted(name, 40)} has {len(name):,}. Send long strings as 'text'."
        )
    return name
