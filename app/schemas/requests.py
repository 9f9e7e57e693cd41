"""The bodies of requests, and the replies that wrap several answers."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PlainValidator, SkipValidation

from app import limits
from app.errors import InvalidInput, quoted
from app.features.flattening import PLAIN, Style, featurize
from app.schemas.base import Schema
from app.schemas.classes import Spelling
from app.schemas.items import FeedbackItem, PredictItem
from app.schemas.replies import ExplainedPrediction, FailedItem, Feedback, Id, Prediction, Stats
from app.schemas.spec import LiveSettings, RowWeight, Spec


def _as_id(value: Any) -> Id:
    if type(value) not in (str, int) or value == "":
        raise ValueError("an id is an integer, or a string that is not empty")
    return value  # type: ignore[no-any-return]


def _as_label(value: Any) -> Spelling:
    if not isinstance(value, Spelling):
        raise ValueError("a label is one of the model's classes: a string, a number or a boolean")
    return value


IdValue = Annotated[Id, PlainValidator(_as_id, json_schema_input_type=Id)]
LabelValue = Annotated[Spelling, PlainValidator(_as_label, json_schema_input_type=Spelling)]


class Instance(Schema):
    # The featurizer checks these as it goes, and names the feature at fault.
    features: SkipValidation[dict[str, Any] | list[float | None] | None] = Field(
        None,
        description="Numbers, booleans, categories, lists and objects; or an array of numbers.",
    )
    text: SkipValidation[str | dict[str, str | None] | None] = Field(
        None, description="A string, or an object of named strings."
    )
    id: IdValue | None = Field(None, description="Ties a label to its prediction.")

    def checked_id(self) -> Id | None:
        limits.check(len(str(self.id)), limits.ID_CHARACTERS, "characters in an id")
        return self.id


class InstanceToPredict(Instance):
    remember: bool = Field(
        True, description="Whether to keep the prediction until its label comes."
    )
    explain: bool = Field(False, description="Whether to list the largest terms of the score.")

    def as_item(self, style: Style, remember: bool = True, explain: bool = False) -> PredictItem:
        row = featurize(self.features, self.text, style)
        remember, explain = remember and self.remember, explain or self.explain
        return PredictItem(self.checked_id(), row, remember, explain)


class InstanceToLearn(Instance):
    label: LabelValue
    weight: RowWeight | None = Field(None, description="How much it counts in learning, if not 1.")
    amend: bool = Field(False, description="Learn it even if its id was given another label.")

    def as_item(self, style: Style = PLAIN) -> FeedbackItem:
        has_instance = self.features is not None or self.text is not None
        if not has_instance and self.id is None:
            raise InvalidInput("Feedback needs the 'id' of a prediction, or 'features' or 'text'.")
        row = featurize(self.features, self.text, style) if has_instance else None
        if self.amend and not (self.id is not None and row and row.values):
            raise InvalidInput("To amend a label, send its 'id', and its instance again.")
        return FeedbackItem(self.checked_id(), row, self.label, self.weight or 1.0, self.amend)


class PredictRequest(InstanceToPredict):
    model: str


class FeedbackRequest(InstanceToLearn):
    model: str


class PredictBatchRequest(Schema):
    model: str
    items: list[InstanceToPredict] = Field(max_length=limits.BATCH_ITEMS, fail_fast=True)
    remember: bool = Field(True, description="False stands for `remember: false` on every item.")
    explain: bool = Field(False, description="True stands for `explain: true` on every item.")


class FeedbackBatchRequest(Schema):
    model: str
    items: list[InstanceToLearn] = Field(max_length=limits.BATCH_ITEMS, fail_fast=True)


class ModelSpec(Spec):
    """A model. Without a `learner` it is `auto`, which needs no tuning."""

    name: str | None = Field(None, description="If sent, the name in the path.")


class NewModel(ModelSpec):
    """A model. Without a `learner` it is `auto`, which needs no tuning."""

    copy_from: str | None = Field(
        None, description="A model whose settings and weights this one starts with."
    )

    def complete(self) -> None:
        if self.copy_from is None:  # otherwise its source has the defaults
            super().complete()

    def check_name(self, name: str) -> None:
        if self.name not in (None, name):
            raise InvalidInput(f"'name' in the spec must be {quoted(name)}, or be left out.")


def _without_defaults(schema: dict[str, Any]) -> None:
    # Or a generated client would send them, and reset what it did not mean to change.
    for field in schema["properties"].values():
        del field["default"]


class ModelChanges(LiveSettings):
    """The settings to change. The others stay as they are."""

    model_config = ConfigDict(json_schema_extra=_without_defaults)


class RollbackRequest(Schema):
    checkpoint: str


@dataclass
class PredictionBatch:
    results: list[ExplainedPrediction | Prediction | FailedItem]
    failed: int


@dataclass
class FeedbackBatch:
    results: list[Feedback | FailedItem]
    failed: int


@dataclass
class ModelPage:
    """`next` is the `after` of the following page, or null on the last."""

    models: list[ModelSpec]
    next: str | None


@dataclass
class StatsPage:
    """`next` is the `after` of the following page, or null on the last."""

    models: list[Stats]
    next: str | None


@dataclass
class Health:
    status: str
