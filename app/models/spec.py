"""A model's spec. The schema of each learner and detector follows from its parameters."""

import dataclasses
import functools
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, create_model, model_validator

from app.errors import InvalidInput
from app.models.classes import Class, Classes, as_key
from app.models.limits import MIB
from app.models.schema import Integer, Schema, whole_as_int
from app.store.protocol import Limits
from learners import Learner, Retraining
from learners.base import DEFAULT_MAX_WEIGHTS
from learners.parameters import LARGEST_COUNT
from learners.registry import DETECTORS, LEARNERS

_DAY = 86_400
_LONGEST_CLASS = 256


class Component(Schema):
    """A learner or a detector, with its parameters."""

    implementation: ClassVar[type[Any]]
    kind: str

    def build(self, **more: Any) -> Any:
        parameters = {name: value for name, value in self if name != "kind"}
        return self.implementation(**parameters, **more)

    @model_validator(mode="after")
    def _check_and_complete(self) -> Self:
        built = self.build()
        for name in type(self).model_fields.keys() - {"kind"}:
            setattr(self, name, getattr(built, name))
        return self


def _schema_of(kind: str, implementation: type[Any]) -> type[Component]:
    fields: dict[str, Any] = {"kind": Literal[kind]}
    for declared in dataclasses.fields(implementation):
        if doc := declared.metadata.get("doc"):
            # The implementation checks the range, so that the library says the same.
            bounds = {key: value for key, value in declared.metadata.items() if key != "doc"}
            alias = declared.name.rstrip("_")
            fields[declared.name] = (
                Integer if declared.type is int else declared.type,
                Field(declared.default, alias=alias, description=doc, json_schema_extra=bounds),
            )
    summary = (implementation.__doc__ or "").partition("\n")[0]
    schema = create_model(implementation.__name__, __base__=Component, __doc__=summary, **fields)
    schema.implementation = implementation
    return schema


def _one_of(registry: Mapping[str, type[Any]]) -> Any:
    schemas = [_schema_of(kind, implementation) for kind, implementation in registry.items()]
    return Annotated[functools.reduce(operator.or_, schemas), Field(discriminator="kind")]


if TYPE_CHECKING:
    LearnerSpec = Component
    DetectorSpec = Component
else:
    LearnerSpec, DetectorSpec = _one_of(LEARNERS), _one_of(DETECTORS)


def _as_class(value: Any) -> Class:
    whole = whole_as_int(value)
    if not isinstance(whole, Class) or not 0 < len(as_key(whole)) <= _LONGEST_CLASS:
        raise ValueError(
            f"a class is an integer, a boolean or a string of 1 to {_LONGEST_CLASS} characters"
        )
    return whole


ClassValue = Annotated[Class, PlainValidator(_as_class, json_schema_input_type=Class)]


def _count(default: int, most: int, description: str) -> Any:
    return Field(default, ge=1, le=most, description=description)


class LiveSettings(Schema):
    """What can change on a live model."""

    max_weights: Integer = _count(
        DEFAULT_MAX_WEIGHTS, LARGEST_COUNT, "The most features stored; past it the smallest go."
    )
    label_ttl_seconds: float = Field(
        30 * _DAY,
        ge=0.001,
        le=3650 * _DAY,
        description="How long a prediction waits for its label.",
    )
    max_pending: Integer = _count(
        100_000, LARGEST_COUNT, "The most predictions waiting; the oldest go first."
    )
    max_pending_bytes: Integer = _count(
        256 * MIB, 2**40, "The most bytes of predictions waiting; the oldest go first."
    )
    max_labelled_ids: Integer = _count(
        200_000, LARGEST_COUNT, "How many used ids are remembered, to recognise a resend."
    )
    window: Integer = _count(1000, 1_000_000, "Labels in the rolling metrics.")


class Spec(LiveSettings):
    """A model. Without a `learner` it is SALC with DDM."""

    learner: LearnerSpec = Field({"kind": "salc"}, validate_default=True)
    drift: DetectorSpec | None = Field(None, description="Learn anew when this detector fires.")
    classes: list[ClassValue] = Field([-1, 1], description="Two strings, integers or booleans.")
    positive_class: ClassValue | None = Field(
        None, description="The class of a score above 0. By default the second."
    )
    preprocess: Literal["none"] = Field(
        "none", description="Numbers as sent, text as word counts, and no intercept."
    )

    @model_validator(mode="before")
    @classmethod
    def _watch_the_default_learner(cls, body: Any) -> Any:
        if isinstance(body, dict) and "learner" not in body:
            return {"drift": {"kind": "ddm"}} | body
        return body

    @model_validator(mode="after")
    def _resolve_classes(self) -> Self:
        # Different as keys of `probabilities`, and to Python clients, for whom true is 1.
        if not len(self.classes) == len({*self.classes}) == len({*map(as_key, self.classes)}) == 2:
            raise ValueError("'classes' must list exactly two different classes")
        positive = self.classes[1] if self.positive_class is None else self.positive_class
        try:
            self.positive_class = self.classes[Classes(self.classes).index(positive)]
        except InvalidInput as error:
            raise ValueError(f"'positive_class': {error}") from None
        return self

    def new_learner(self) -> Learner:
        learner: Learner = self.learner.build(max_weights=self.max_weights)
        return Retraining(learner, self.drift.build()) if self.drift else learner

    def store_limits(self) -> Limits:
        ttl = round(self.label_ttl_seconds * 1e6)
        return Limits(ttl, self.max_pending, self.max_pending_bytes, self.max_labelled_ids)

    def as_dict(self) -> dict[str, Any]:
        what_it_is = ("learner", "drift", "classes", "positive_class", "preprocess")
        return dict.fromkeys(what_it_is) | self.model_dump(include=set(Spec.model_fields))
