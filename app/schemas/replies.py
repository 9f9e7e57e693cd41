"""What the service answers. These are the wire's shapes: a field may be added, never removed."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias, get_args

import msgspec
from msgspec import UnsetType
from pydantic import InstanceOf
from pydantic.json_schema import SkipJsonSchema

from app.schemas.classes import Class

Id: TypeAlias = str | int
FeedbackStatus: TypeAlias = Literal["learned", "held", "not_learned", "duplicate"]
EventKind = Literal[
    "drift", "rollback", "promotion", "import", "copy", "eviction", "shift", "rename", "rebuild"
]
RebuildReason: TypeAlias = Literal[
    "relabel", "erasure", "merge", "new_class", "sorted_labels", "challenger", "request"
]
RebuildMethod: TypeAlias = Literal["from_start", "from_checkpoint", "in_place", "challenger"]
ExampleStatus: TypeAlias = Literal["learned", "assumed", "held", "not_learned", "rolled_back"]
DriftName: TypeAlias = Literal["stable", "warning", "drift"]
DRIFT_NAMES: tuple[DriftName, ...] = get_args(DriftName)
ShiftKind: TypeAlias = Literal[
    "missing", "new", "scale", "presence", "unknown", "classes", "scores"
]
ProblemCode: TypeAlias = Literal[
    "one_class",
    "sorted_labels",
    "only_mistakes",
    "only_unsure",
    "only_one_answer",
    "only_reviewed",
    "late_labels",
    "earlier_labels_unfair",
    "no_better_than_baseline",
    "no_recall",
    "evicting",
]

Absent: TypeAlias = SkipJsonSchema[InstanceOf[UnsetType]]  # left out of the JSON


def _unset() -> UnsetType:
    """As a plain default, it would have to be in the OpenAPI schema."""
    return msgspec.UNSET


@dataclass(slots=True)
class Contribution:
    feature: str
    contribution: float


@dataclass(slots=True)
class Explanation:
    """The largest terms of the score. With the remainder they sum to it."""

    features: list[Contribution]
    remainder: float


@dataclass(slots=True)
class RankedClass:
    label: Class
    probability: float


@dataclass(slots=True)
class Prediction:
    """The fields after `revision` are there only if a setting or the request calls for them.

    `review` is whether a person should look: it is flagged, unsure, or in the random sample.
    """

    model: str
    id: Id | None
    prediction: Class
    score: float
    probabilities: dict[str, float]
    revision: int
    top: list[RankedClass] | Absent = field(default_factory=_unset)
    flagged: bool | Absent = field(default_factory=_unset)
    unsure: bool | Absent = field(default_factory=_unset)
    review: bool | Absent = field(default_factory=_unset)
    explanation: Explanation | Absent = field(default_factory=_unset)


@dataclass(slots=True)
class Feedback:
    model: str
    id: Id | None
    status: FeedbackStatus
    was_correct: bool | None
    revision: int
    nonzero_weights: int
    drift_state: DriftName | None


@dataclass(slots=True)
class Amendment(Feedback):
    """`rebuild` is how the earlier label will be unlearned, or null if it stays learned."""

    rebuild: RebuildMethod | None


@dataclass(slots=True)
class FailedItem:
    """An item of a batch that was not carried out."""

    model: str
    id: Id | None
    status: str
    detail: str


@dataclass(slots=True)
class Problem:
    """The code is stable. The message says what to do, and may be reworded."""

    code: ProblemCode
    message: str


@dataclass(slots=True)
class Shift:
    """A way in which recent predictions differ from earlier ones. The message may be reworded."""

    kind: ShiftKind
    field: str | None
    message: str
    since: datetime


@dataclass(slots=True)
class ClassStats:
    labels: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(slots=True)
class Baselines:
    """The accuracy of always the commonest class and of the previous label."""

    majority: float | None
    last_label: float | None


@dataclass(slots=True)
class WindowStats:
    """Over the latest labels. `confusion` counts by label, then by answer.

    With more than 20 classes, `confusion` leaves out the counts that are 0.

    With more than two classes, precision, recall and F1 are means over the classes, and AUC and
    average precision are null. `coverage` is the share that the window has of the predictions from
    its first to its last.
    """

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


@dataclass(slots=True)
class DriftStats:
    detector: str | None
    state: DriftName | None
    count: int
    last_revision: int | None


@dataclass(slots=True, kw_only=True)
class DecisionStats:
    """The shares are of recent predictions, and the precision and accuracy of recent labels.

    `sure_share` is also called coverage, and `sure_accuracy` the accuracy at that coverage.
    """

    review_budget: float | None
    probability_threshold: float | None = None
    flagged_share: float | None = None
    flagged_precision: float | None = None
    target_precision: float | None
    confidence_threshold: float | None = None
    sure_share: float | None = None
    sure_accuracy: float | None = None


@dataclass(slots=True)
class MemberStats:
    """One of the models that `auto` blends. Its score is multiplied by `weight`.

    `rows` and `bytes` are what it holds. They are null for the sparse weights.
    """

    kind: str
    weight: float
    rows: int | None
    bytes: int | None


@dataclass(slots=True)
class ContenderStats:
    """Of its answers just before each label was learned."""

    learner: str
    accuracy: float | None
    alone_right: int  # labels that the other got wrong
    nonzero_weights: int
    window: WindowStats


@dataclass(slots=True)
class ContestStats:
    """The model's learner and its challenger, on the same labels."""

    labels: int
    champion: ContenderStats
    challenger: ContenderStats
    problems: list[Problem]  # with these labels, which say why a figure is null


@dataclass(slots=True, kw_only=True)
class Stats:
    """A figure is true, or it is null. Where the labels would mislead, `problems` says why."""

    model: str
    incarnation: str = ""  # another one if the model is deleted and created again
    revision: int
    predictions: int = 0
    labels: int
    unlearned_labels: int
    amended_labels: int
    assumed_labels: int
    reported_mistakes: int
    reported_mistakes_per_prediction: float | None = None
    scored_predictions: int | None
    coverage: float | None = None
    accuracy: float | None
    nonzero_weights: int
    stored_features: int
    capped_weights: int
    members: list[MemberStats]
    positive_class: Class | None
    pending: int = 0
    expired: int = 0
    evicted: int = 0
    held: int = 0
    examples: int = 0
    last_eviction: datetime | None
    skipped_events: int
    window: WindowStats
    baselines: Baselines
    drift: DriftStats
    decisions: DecisionStats | None
    contest: ContestStats | None
    problems: list[Problem]
    shifts: list[Shift] = field(default_factory=list)  # the likeliest cause first


@dataclass(slots=True)
class Weight:
    feature: str
    weight: float


@dataclass(slots=True)
class Weights:
    model: str
    revision: int
    weights: list[Weight]


@dataclass(slots=True)
class KeptCheckpoint:
    name: str
    revision: int
    time: datetime
    bytes: int


@dataclass(slots=True)
class Checkpoints:
    """The oldest first."""

    model: str
    checkpoints: list[KeptCheckpoint]


@dataclass(slots=True)
class Revised:
    """The revision from which a change holds."""

    model: str
    revision: int


@dataclass(slots=True)
class Rebuild:
    """The rebuild that is due or under way, or else the latest.

    `progress` runs from 0 to 1. `revision` is the one from which it holds, once it is done.
    """

    model: str
    state: Literal["none", "waiting", "running", "done"]
    reasons: list[RebuildReason]
    method: RebuildMethod | None
    detail: str
    progress: float | None
    revision: int | None

    @property
    def is_unfinished(self) -> bool:
        return self.state in ("waiting", "running")


class ExampleLine(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A kept example, in the form that /feedback takes, and with three more fields."""

    id: str | None = None
    label: Class
    text: Any = None
    features: msgspec.Raw | None = None
    weight: float
    time: datetime
    revision: int
    status: ExampleStatus


@dataclass(slots=True)
class Erasure:
    model: str
    erased: int
    detail: str
    rebuild: Rebuild


@dataclass(slots=True)
class HistoryPoint:
    """Accuracy and baselines are over the window. The drift state is the gravest since the last."""

    revision: int
    time: datetime
    labels: int
    accuracy: float | None
    baselines: Baselines
    nonzero_weights: int
    drift_state: DriftName | None


@dataclass(slots=True)
class HistoryPage:
    """`cursor` is the `after` of the next call."""

    model: str
    points: list[HistoryPoint]
    cursor: int


@dataclass(slots=True)
class Event:
    """`detail` depends on the kind: it is the detector, checkpoint, new name and so on."""

    revision: int
    time: datetime
    kind: EventKind
    detail: str


@dataclass(slots=True)
class EventPage:
    """`cursor` is the `after` of the next call."""

    model: str
    events: list[Event]
    cursor: int


def moment(microseconds: int) -> datetime:
    return datetime.fromtimestamp(microseconds // 10**6, UTC)
