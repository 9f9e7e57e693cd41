"""A model's spec."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from app import limits
from app.encoders import ENCODER_NAME
from app.errors import InvalidInput
from app.features.flattening import Style
from app.schemas.algorithms import DetectorSpec, LearnerSpec
from app.schemas.base import Integer, Schema, first_keys, validate, whole_as_int
from app.schemas.classes import Class, Classes, as_key
from learners.base import HEAVIEST_ROW, LIGHTEST_ROW, Algorithm
from learners.parameters import LARGEST_COUNT

_DAY = 86_400
_LONGEST_CLASS = 256
_WEIGHTS_A_CLASS, _MOST_WEIGHTS_UNASKED = 5000, 1_000_000
_INHERITED = {"word_pairs", "fold_categories"}  # by a challenger that leaves them out


def _as_class(value: Any) -> Class:
    whole = whole_as_int(value)
    if not isinstance(whole, Class) or not 0 < len(as_key(whole)) <= _LONGEST_CLASS:
        raise ValueError(
            f"a class is an integer, a boolean or a string of 1 to {_LONGEST_CLASS} characters"
        )
    return whole


ClassValue = Annotated[Class, PlainValidator(_as_class, json_schema_input_type=Class)]
RowWeight = Annotated[float, Field(ge=LIGHTEST_ROW, le=HEAVIEST_ROW)]
ClassWeights = Annotated[
    dict[str, RowWeight], Field(max_length=limits.CLASSES), BeforeValidator(first_keys)
]
ClassNames = Annotated[
    dict[str, ClassValue], Field(max_length=limits.CLASSES), BeforeValidator(first_keys)
]
# Only its shape is checked here, since a stored spec must parse on a worker that lacks the encoder.
EncoderName = Annotated[str, Field(pattern=f"^{ENCODER_NAME}$")]


def _one_of(classes: Classes, field: str, spelling: Class) -> Class:
    try:
        return classes.values[classes.index(spelling)]
    except InvalidInput as error:
        raise ValueError(f"'{field}': {error}") from None


def _count(default: int, most: int, description: str) -> Any:
    return Field(default, ge=1, le=most, description=description)


class OnExpiry(Schema):
    """What a prediction that expires unlabelled is learned as: a `label`, or `as_served`."""

    label: ClassValue | None = None
    as_served: bool = False
    weight: RowWeight = Field(1.0, description="How much it counts beside a label that was sent.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.as_served == (self.label is not None):
            raise ValueError('send either {"label": …} or {"as_served": true}')
        return self


class Challenger(Schema):
    """A second learner on the same labels. Its defaults are those of a new model."""

    learner: LearnerSpec = Field({"kind": "auto"}, validate_default=True)
    drift: DetectorSpec | None = None
    preprocess: Literal["none", "auto"] | None = None
    max_weights: Integer | None = Field(None, ge=1, le=LARGEST_COUNT)
    word_pairs: bool | None = Field(None, description="By default, as the model has it.")
    fold_categories: bool | None = Field(None, description="By default, as the model has it.")
    encoder: EncoderName | None = Field(
        None, description="Null for none. If left out, the model's, where this learner can use it."
    )


class LiveSettings(Schema):
    """What can change on a live model."""

    classes: list[ClassValue] = Field(
        [-1, 1],
        max_length=limits.CLASSES,
        description="Two or more strings, integers or booleans. A change can only add to them.",
    )
    retired_classes: list[ClassValue] = Field(
        [],
        max_length=limits.CLASSES,
        description="Classes that are never predicted. Their labels are still learned.",
    )
    class_weights: ClassWeights = Field(
        {}, description="By class: multiplies the weight of its labels."
    )
    probability_threshold: float | None = Field(
        None, ge=0, le=1, description="Of two classes: predict the positive one from this up."
    )
    review_budget: float | None = Field(
        None, ge=0.001, le=0.5, description="Of two classes: flag this top share of recent traffic."
    )
    target_precision: float | None = Field(
        None,
        ge=0.5,
        le=0.999,
        description="Mark answers as unsure, so that this share of the others is right.",
    )
    review_sample: float = Field(
        0.05,
        ge=0.001,
        le=1,
        description="With `target_precision`: the random share that is marked for review too.",
    )
    frozen: bool = Field(False, description="Whether labels are only scored, and not learned.")
    max_weights: Integer = _count(
        100_000,
        LARGEST_COUNT,
        "The most weights stored; past it the smallest go. By default 5,000 a class, from 100,000 "
        "to 1,000,000, and 2,000,000 for learners but `auto`.",
    )
    label_ttl_seconds: float = Field(
        30 * _DAY,
        ge=0.001,
        le=3650 * _DAY,
        description="How long a prediction waits for its label.",
    )
    max_pending: Integer | None = Field(
        None,
        ge=1,
        le=LARGEST_COUNT,
        description="The most predictions waiting. By default, as many as the store has room for.",
    )
    max_pending_bytes: Integer | None = Field(
        None, ge=1, le=2**40, description="The same in bytes. Past either, the oldest go first."
    )
    max_labelled_ids: Integer = _count(
        5_000_000, LARGEST_COUNT, "How many used ids are remembered, to recognise a resend."
    )
    max_examples: Integer = Field(
        100_000, ge=0, le=LARGEST_COUNT, description="How many labelled examples are kept, as sent."
    )
    max_example_bytes: Integer = _count(512 * limits.MIB, 2**40, "The same in bytes.")
    example_ttl_seconds: float = Field(
        400 * _DAY, ge=0.001, le=3650 * _DAY, description="How long an example is kept."
    )
    window: Integer = _count(1000, 1_000_000, "Labels in the rolling metrics.")
    on_expiry: OnExpiry | None = Field(None, description="Learn predictions that get no label.")
    challenger: Challenger | None = Field(None, description="A second learner, to compare.")
    automatic_checkpoints: Integer = Field(3, ge=0, le=100, description="How many are kept.")
    checkpoint_every_seconds: float = Field(
        _DAY, ge=1, le=3650 * _DAY, description="The least time between automatic checkpoints."
    )


class Spec(LiveSettings):
    """A model. Without a `learner` it is `auto`, which needs no tuning."""

    learner: LearnerSpec = Field({"kind": "auto"}, validate_default=True)
    drift: DetectorSpec | None = Field(None, description="Learn anew when this detector fires.")
    positive_class: ClassValue | None = Field(
        None, description="Of two classes, that of a score above 0. By default the second."
    )
    preprocess: Literal["none", "auto"] = Field(
        "auto",
        description="`auto` scales numbers and counts, and adds an intercept. `none`, the default "
        "for learners but `auto`, takes numbers as sent and text as word counts.",
    )
    word_pairs: bool = Field(False, description="Whether neighbouring words are features too.")
    fold_categories: bool = Field(True, description="Whether Paris and PARIS are one category.")
    encoder: EncoderName | None = Field(
        None, description="A pretrained sentence encoder that reads the text too, such as `minilm`."
    )
    former_classes: ClassNames = Field(
        {}, description="Names that `rename_classes` has replaced. A label may still have one."
    )

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        self.complete()
        return self

    def complete(self) -> None:
        """Fill in the defaults that depend on other fields, and check the fields together."""
        if "max_weights" not in self.model_fields_set:
            self.max_weights = self.algorithm.max_weights
            if self.learner.kind == "auto":
                wanted = min(_WEIGHTS_A_CLASS * len(self.classes), _MOST_WEIGHTS_UNASKED)
                self.max_weights = max(self.max_weights, wanted)
        if "preprocess" not in self.model_fields_set and self.learner.kind != "auto":
            self.preprocess = "none"
        if self.encoder and not _can_use_encoder(self):
            raise ValueError("'encoder' needs the learner 'auto', with 'preprocess' as 'auto'")
        self._check_classes()
        classes = Classes(self.classes)
        self._resolve_former_classes(classes)
        self._resolve_positive_class(classes)
        self._resolve_retired_classes(classes)
        self._resolve_class_weights(classes)
        self._resolve_on_expiry(classes)
        self._resolve_challenger()

    def _check_classes(self) -> None:
        # Different as keys of `probabilities`, and to Python clients, for whom true is 1.
        count = len(self.classes)
        if not count == len({*self.classes}) == len({*map(as_key, self.classes)}) >= 2:
            raise ValueError("'classes' must list two or more different classes")
        if self.learner.kind != "auto" and count > limits.CLASSES_OF_A_NAMED_LEARNER:
            raise ValueError(
                f"the learner '{self.learner.kind}' takes at most "
                f"{limits.CLASSES_OF_A_NAMED_LEARNER} classes, and 'auto' {limits.CLASSES:,}"
            )
        if count > max(self.max_weights, 2):
            raise ValueError(f"'max_weights' must be at least {count}, since the classes share it")

    def _resolve_positive_class(self, classes: Classes) -> None:
        if len(self.classes) == 2:
            positive = self.classes[1] if self.positive_class is None else self.positive_class
            self.positive_class = _one_of(classes, "positive_class", positive)
            return
        for field in ("positive_class", "probability_threshold", "review_budget"):
            if getattr(self, field) is not None:
                more = "more, merged ones included" if self.merges() else "more"
                raise ValueError(f"'{field}' is for two classes, and must be null with {more}")

    def _resolve_former_classes(self, classes: Classes) -> None:
        former = self.former_classes.items()
        self.former_classes = {old: _one_of(classes, "former_classes", new) for old, new in former}
        if (merges := self.merges()).keys() & merges.values():
            raise ValueError("'former_classes' must merge a class into one that remains")

    def _resolve_retired_classes(self, classes: Classes) -> None:
        retired = {_one_of(classes, "retired_classes", value) for value in self.retired_classes}
        self.retired_classes = [value for value in self.classes if value in retired]
        if self.retirements().count(False) < 2:
            raise ValueError("'retired_classes' must leave two classes or more")

    def _resolve_class_weights(self, classes: Classes) -> None:
        try:
            weights = {classes.index_of_key(key): w for key, w in self.class_weights.items()}
            for weight in weights.values():
                self.check_row_weight(weight)
        except InvalidInput as error:
            raise ValueError(f"'class_weights': {error}") from None
        self.class_weights = {classes.keys[index]: weights[index] for index in sorted(weights)}

    def _resolve_on_expiry(self, classes: Classes) -> None:
        if self.on_expiry and self.on_expiry.label is not None:
            self.on_expiry.label = _one_of(classes, "on_expiry", self.on_expiry.label)
        try:
            self.check_row_weight(self.on_expiry.weight if self.on_expiry else 1)
        except InvalidInput as error:
            raise ValueError(f"'on_expiry': {error}") from None

    def _resolve_challenger(self) -> None:
        if self.challenger:
            if "encoder" not in self.challenger.model_fields_set:
                self.challenger.encoder = (
                    self.encoder if _can_use_encoder(self.challenger) else None
                )
            try:
                own = self.promoted()
            except InvalidInput as error:
                raise ValueError(f"'challenger': {error}") from None
            for field in ("preprocess", "max_weights", *_INHERITED):
                setattr(self.challenger, field, getattr(own, field))

    def promoted(self) -> "Spec":
        """With the challenger's learner in place of its own."""
        body = self.as_dict()
        challenger = body.pop("challenger")
        own = challenger.keys() - _INHERITED
        shared = {field: value for field, value in body.items() if field not in own}
        return validate(Spec, shared | {f: v for f, v in challenger.items() if v is not None})

    def check_row_weight(self, weight: float) -> None:
        if weight != 1 and not self.algorithm.takes_row_weights:
            raise InvalidInput(f"The learner '{self.learner.kind}' takes no weight other than 1.")

    @property
    def algorithm(self) -> type[Algorithm]:
        return self.learner.implementation

    @property
    def style(self) -> Style:
        return _style_of(self)

    @property
    def challenger_style(self) -> Style | None:
        """None unless there is a challenger that flattens otherwise."""
        style = _style_of(self.challenger or self)
        return None if style == self.style else style

    @property
    def encoders(self) -> set[str]:
        """Its own and its challenger's."""
        return {own.encoder for own in (self, self.challenger) if own and own.encoder}

    @property
    def detector(self) -> str | None:
        """What reports drift."""
        if self.drift:
            return self.drift.kind
        return self.learner.kind if self.algorithm.reports_drift else None

    @property
    def marks_for_review(self) -> bool:
        return self.review_budget is not None or self.target_precision is not None

    @property
    def holds_labels(self) -> bool:
        """A fixed label comes only at expiry, so the reported ones must not run ahead of it."""
        return self.on_expiry is not None and self.on_expiry.label is not None

    def positive_index(self) -> int | None:
        return None if self.positive_class is None else self.classes.index(self.positive_class)

    def retirements(self) -> list[bool]:
        """By class, whether it is never predicted."""
        gone = {*map(as_key, self.retired_classes), *self.former_classes}
        return [as_key(value) in gone for value in self.classes]

    def merges(self) -> dict[int, int]:
        """The number of each merged class, and that of the class that it was merged into."""
        if not self.former_classes:
            return {}
        numbers = {as_key(value): number for number, value in enumerate(self.classes)}
        former = self.former_classes.items()
        return {numbers[old]: numbers[as_key(new)] for old, new in former if old in numbers}

    def shown(self) -> dict[str, Any]:
        """As the API gives it, where a merged class is only among the former ones."""
        body, former = self.as_dict(), self.former_classes
        for field in ("classes", "retired_classes"):
            body[field] = [value for value in body[field] if as_key(value) not in former]
        body["class_weights"] = {k: w for k, w in self.class_weights.items() if k not in former}
        if self.on_expiry and (label := self.on_expiry.label) is not None:
            body["on_expiry"]["label"] = former.get(as_key(label), label)
        return body

    def as_dict(self) -> dict[str, Any]:
        what_it_is = ("learner", "drift", "classes", "positive_class", "preprocess", "word_pairs")
        return dict.fromkeys(what_it_is) | self.model_dump(include=set(Spec.model_fields))


def _style_of(own: Spec | Challenger) -> Style:
    keeps_blanks = own.preprocess == "auto"
    return Style(keeps_blanks, bool(own.word_pairs), own.encoder, bool(own.fold_categories))


def _can_use_encoder(own: Spec | Challenger) -> bool:
    return own.learner.kind == "auto" and own.preprocess != "none"


FIXED_AT_CREATION = frozenset(Spec.model_fields.keys() - LiveSettings.model_fields.keys())
ARCHIVE_SETTINGS = frozenset({"max_examples", "max_example_bytes", "example_ttl_seconds"})
