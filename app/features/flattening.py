"""Flattening an instance into named numbers. It has no state, so predicting changes nothing."""

import math
from typing import Any, NamedTuple

from app import limits
from app.errors import InvalidInput, TooLarge, quoted
from app.features import ascii_tokenizer
from app.features.meaning import with_meaning
from app.features.spelling import fold_category
from app.features.unicode_tokenizer import FREE_LONG_FORMS, count_words
from learners.scaling.scaler import WORD_PREFIX
from learners.sparse.rows import MAX_MAGNITUDE, PackedRow

NO_INSTANCE = "An instance needs 'features', 'text' or 'mail'."

_ESCAPE = "\\"

_WORTH_A_KERNEL = 100  # characters; Python splits a shorter text before a kernel has started


class Style(NamedTuple):
    """The settings of a model's spec that change how its instances are flattened."""

    keeps_blanks: bool = False  # a 0 is an entry, and a null is the category `name=null`
    word_pairs: bool = False
    encoder: str | None = None  # the name of the one that gives a text its `meaning`
    folds_categories: bool = True

    @property
    def without_encoder(self) -> "Style":
        return self._replace(encoder=None) if self.encoder else self


PLAIN = Style()


def featurize(features: Any, text: Any, style: Style = PLAIN) -> PackedRow:
    """Flatten the JSON values of `features` and `text`.

    >>> featurize({"to": {"zip": "1012", "new": True}, "tags": ["a"]}, "Hi hi").to_dict()
    {'to.zip=1012': 1.0, 'to.new': 1.0, 'tags=a': 1.0, 'word:hi': 2.0}
    """
    if features is None and text is None:
        raise InvalidInput(NO_INSTANCE)
    row = RowBuilder(style)
    if features is not None:
        row.add_features(features)
    if text is not None:
        row.add_text(text)
    return with_meaning(row.build(), text, style.encoder)


class RowBuilder:
    """Joins a row from packed parts: the features first, and then the words of each text field.

    No two parts can share a name. A feature that starts like a word's name is escaped, and each
    text field has its own prefix, which ends at the name's last colon.
    """

    def __init__(self, style: Style) -> None:
        self._style = style
        self._parts: list[PackedRow] = []
        self._features = self._path_characters = 0

    def add_features(self, features: Any) -> None:
        flat = _Flattener(self._style)
        if isinstance(features, dict):
            flat.add_object("", features, depth=1)
        elif isinstance(features, list):
            flat.add_vector("", features)
        else:
            raise InvalidInput("'features' must be an object, or an array of numbers.")
        self._path_characters += flat.path_characters
        self.add_packed(PackedRow.from_dict(flat.values))

    def add_text(self, text: Any) -> None:
        fields, pairs = _text_by_prefix(text), self._style.word_pairs
        length = sum(map(len, fields.values()))
        limits.check(length, limits.TEXT_CHARACTERS, "characters of text in an instance")
        for prefix, content in fields.items():
            if not content:
                continue
            is_long = len(content) >= _WORTH_A_KERNEL
            if is_long and (words := ascii_tokenizer.pack_words([content], prefix, pairs)[0]):
                self.add_packed(words, prefix)
            else:
                share = math.ceil(FREE_LONG_FORMS / len(fields))
                counts = count_words(content, pairs=pairs, free_long_forms=share)
                self._reserve(len(counts), prefix)  # before the prefix is copied into each name
                self._parts.append(PackedRow.from_dict({prefix + w: n for w, n in counts.items()}))

    def add_packed(self, part: PackedRow, prefix: str = "") -> None:
        """Add a part whose names already start with `prefix`, which counts towards a limit."""
        self._reserve(len(part.values) // 8, prefix)
        self._parts.append(part)

    def build(self) -> PackedRow:
        names, values = [p.names for p in self._parts], [p.values for p in self._parts]
        return PackedRow(b"".join(names), b"".join(values))

    def _reserve(self, features: int, prefix: str) -> None:
        self._features += features
        self._path_characters += features * len(prefix)
        _check_limits(self._features, self._path_characters)


class _Flattener:
    """Walks the JSON value of `features`, and names each number by its path."""

    def __init__(self, style: Style) -> None:
        self._style = style
        self.values: dict[str, float] = {}
        self.path_characters = 0

    def add_object(self, path: str, members: dict[str, Any], depth: int) -> None:
        limits.check(depth, limits.NESTING, "levels of nesting in 'features'")
        self._check_size(len(members), len(members) * len(path))
        for key, value in members.items():
            name = path + key
            if isinstance(value, int | float):
                self._add(name, value)
            elif isinstance(value, str):
                self._add(f"{name}={self._category(value)}", 1)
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

    def _add_list(self, name: str, values: list[Any], depth: int) -> None:
        if all(isinstance(value, str | None) for value in values):
            self._check_size(len(values), len(values) * len(name))
            for category in dict.fromkeys(self._category(v) for v in values if v is not None):
                self._add(f"{name}={category}", 1)
        elif all(isinstance(value, dict) for value in values):
            self._check_size(len(values), len(values) * len(name))
            for members in values:
                self.add_object(f"{name}.", members, depth + 1)
        else:
            self.add_vector(f"{name}.", values)

    def _category(self, value: str) -> str:
        return fold_category(value) if self._style.folds_categories else value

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
        """Check the limits for features that are about to be added, before the work is done."""
        self.path_characters += path_characters
        _check_limits(len(self.values) + features, self.path_characters)


def _text_by_prefix(text: Any) -> dict[str, str]:
    if isinstance(text, str):
        return {WORD_PREFIX: text}
    if not isinstance(text, dict):
        raise InvalidInput("'text' must be a string, or an object of named strings.")
    limits.check(len(text), limits.FEATURES, "fields in 'text'")
    fields = {}
    for key, value in text.items():
        if not isinstance(value, str | None):
            raise InvalidInput(f"The field {quoted(key)} of 'text' must be a string.")
        fields[f"{WORD_PREFIX}{_checked_name(key)}:"] = value or ""
    return fields


def _check_limits(features: int, path_characters: int) -> None:
    limits.check(features, limits.FEATURES, "features in an instance")
    limits.check(
        path_characters,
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
