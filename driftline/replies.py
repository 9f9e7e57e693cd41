"""The shapes of the server's replies. A later server may add fields."""

from typing import Any, Generic, NotRequired, TypeAlias, TypedDict, TypeVar

Class: TypeAlias = str | int | bool
Id: TypeAlias = str | int

Result = TypeVar("Result")


class Contribution(TypedDict):
    feature: str
    contribution: float


class Explanation(TypedDict):
    features: list[Contribution]
    remainder: float


class RankedClass(TypedDict):
    label: Class
    probability: float


class Prediction(TypedDict):
    model: str
    id: Id | None
    prediction: Class
    score: float
    probabilities: dict[str, float]
    revision: int
    top: NotRequired[list[RankedClass]]
    flagged: NotRequired[bool]
    unsure: NotRequired[bool]
    review: NotRequired[bool]
    explanation: NotRequired[Explanation]


class Feedback(TypedDict):
    model: str
    id: Id | None
    status: str
    was_correct: bool | None
    revision: int
    nonzero_weights: int
    drift_state: str | None
    rebuild: NotRequired[str | None]  # of an amendment


class FailedItem(TypedDict):
    model: str
    id: Id | None
    status: str
    detail: str


class Batch(TypedDict, Generic[Result]):
    results: list[Result | FailedItem]
    failed: int


class Problem(TypedDict):
    code: str
    message: str


class ClassStats(TypedDict):
    labels: int
    precision: float | None
    recall: float | None
    f1: float | None


class Baselines(TypedDict):
    majority: float | None
    last_label: float | None


class WindowStats(TypedDict):
    size: int
    coverage: float | None
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    log_loss: float | None
    auc: float | None
    average_precision: float | None
    baselines: Baselines
    classes: dict[str, ClassStats]
    confusion: dict[str, dict[str, int]]


class DriftStats(TypedDict):
    detector: str | None
    state: str | None
    count: int
    last_revision: int | None


class MemberStats(TypedDict):
    kind: str
    weight: float
    rows: int | None
    bytes: int | None


class ContenderStats(TypedDict):
    learner: str
    accuracy: float | None
    alone_right: int
    nonzero_weights: int
    window: WindowStats


class ContestStats(TypedDict):
    labels: int
    champion: ContenderStats
    challenger: ContenderStats
    problems: list[Problem]


class Checkpoint(TypedDict):
    name: str
    revision: int
    time: str
    bytes: int


class Example(TypedDict):
    id: NotRequired[str]
    label: Class
    text: NotRequired[str | dict[str, str | None]]
    features: NotRequired[Any]
    weight: float
    time: str
    revision: int
    status: str


class Rebuild(TypedDict):
    model: str
    state: str
    reasons: list[str]
    method: str | None
    detail: str
    progress: float | None
    revision: int | None


class Erasure(TypedDict):
    model: str
    erased: int
    detail: str
    rebuild: Rebuild


class DecisionStats(TypedDict):
    review_budget: float | None
    probability_threshold: float | None
    flagged_share: float | None
    flagged_precision: float | None
    target_precision: float | None
    confidence_threshold: float | None
    sure_share: float | None
    sure_accuracy: float | None


class ReviewItem(TypedDict):
    id: str
    time: str
    reasons: list[str]
    text: str | dict[str, str | None] | None
    features: Any
    flattened: dict[str, float] | None
    prediction: Class
    best_classes: list[RankedClass]
    explanation: Explanation


class ReviewItems(TypedDict):
    model: str
    incarnation: str
    waiting: int
    items: list[ReviewItem]
    next: int | None


class TakenBack(TypedDict):
    model: str
    id: str
    is_waiting: bool
    method: str | None
    rebuild: Rebuild


class Disagreement(TypedDict):
    id: str | None
    revision: int
    time: str
    status: str
    text: str | dict[str, str | None] | None
    features: Any
    label: Class
    weight: float
    label_probability: float
    prediction: Class
    best_classes: list[RankedClass]
    explanation: Explanation


class Disagreements(TypedDict):
    model: str
    incarnation: str
    examined: int
    found: int
    items: list[Disagreement]
    next: int | None


class Shift(TypedDict):
    kind: str
    field: str | None
    message: str
    since: str


class Stats(TypedDict):
    model: str
    incarnation: str
    revision: int
    predictions: int
    labels: int
    unlearned_labels: int
    amended_labels: int
    assumed_labels: int
    reported_mistakes: int
    reported_mistakes_per_prediction: float | None
    scored_predictions: int | None
    coverage: float | None
    accuracy: float | None
    nonzero_weights: int
    stored_features: int
    capped_weights: int
    members: list[MemberStats]
    positive_class: Class | None
    pending: int
    expired: int
    evicted: int
    held: int
    examples: int
    last_eviction: str | None
    skipped_events: int
    window: WindowStats
    baselines: Baselines
    drift: DriftStats
    decisions: DecisionStats | None
    contest: ContestStats | None
    problems: list[Problem]
    shifts: list[Shift]


class HistoryPoint(TypedDict):
    revision: int
    time: str
    labels: int
    accuracy: float | None
    baselines: Baselines
    nonzero_weights: int
    drift_state: str | None


class HistoryPage(TypedDict):
    model: str
    points: list[HistoryPoint]
    cursor: int


class Event(TypedDict):
    revision: int
    time: str
    kind: str
    detail: str


class EventPage(TypedDict):
    model: str
    events: list[Event]
    cursor: int
