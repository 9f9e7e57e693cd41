"""What the routes for review answer. As in `replies.py`, a field may be added, never removed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

from app.schemas.classes import Class
from app.schemas.replies import ExampleStatus, Explanation, RankedClass, Rebuild, RebuildMethod

Reason: TypeAlias = Literal["flagged", "unsure", "sample"]
Order: TypeAlias = Literal["oldest", "newest"]


@dataclass(slots=True)
class ReviewItem:
    """A waiting prediction. Where its instance is not kept as it was sent, it has `flattened`."""

    id: str
    time: datetime
    reasons: list[Reason]
    text: Any
    features: Any
    flattened: dict[str, float] | None
    prediction: Class
    best_classes: list[RankedClass]
    explanation: Explanation


@dataclass(slots=True)
class ReviewItems:
    """`waiting` counts all pages. `next` is the `after` of the next, and null on the last."""

    model: str
    incarnation: str
    waiting: int
    items: list[ReviewItem]
    next: int | None


@dataclass(slots=True)
class TakenBack:
    """`method` is how the label will be unlearned, or null if only its own words can be."""

    model: str
    id: str
    is_waiting: bool
    method: RebuildMethod | None
    rebuild: Rebuild


@dataclass(slots=True)
class Disagreement:
    """A kept example, and what the model makes of it now."""

    id: str | None
    revision: int
    time: datetime
    status: ExampleStatus
    text: Any
    features: Any
    label: Class
    weight: float
    label_probability: float
    prediction: Class
    best_classes: list[RankedClass]
    explanation: Explanation


@dataclass(slots=True)
class Disagreements:
    """`found` among the `examined`. `next` is the `before` for older examples, if there are any."""

    model: str
    incarnation: str
    examined: int
    found: int
    items: list[Disagreement]
    next: int | None
