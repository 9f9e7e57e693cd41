"""What the service answers to those who look for a model, or for the fields that it reads."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

SortKey: TypeAlias = Literal["name", "labels", "accuracy", "pending", "problems"]
FeatureKind: TypeAlias = Literal["number", "boolean", "category", "categories"]


@dataclass(slots=True)
class NamePage:
    """`total` counts all the names that match, on this page or not."""

    names: list[str]
    total: int


@dataclass(slots=True)
class FeatureField:
    """`name` is a path with dots, which may be sent as one key. `categories` are a list."""

    name: str
    kind: FeatureKind


@dataclass(slots=True)
class Fields:
    """The commonest first. `text` is a string if `has_plain_text`, and else has `text_fields`."""

    model: str
    has_plain_text: bool
    text_fields: list[str]
    features: list[FeatureField]
