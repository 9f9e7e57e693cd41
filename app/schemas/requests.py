"""The bodies of requests about models, and the replies that wrap several answers."""

from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, Field

from app.errors import InvalidInput, quoted
from app.schemas.base import Schema
from app.schemas.replies import ExplainedPrediction, FailedItem, Feedback, Prediction, Stats
from app.schemas.spec import LiveSettings, Spec


class ModelSpec(Spec):
    """A model. Without a `learner` it is `auto`, which needs no tuning."""

    name: str | None = Field(None, description="If sent, the name in the path.")


class NewModel(ModelSpec):
    """A model. Without a `learner` it is `auto`, which needs no tuning."""

    copy_from: str | None = Field(
        None, description="A model whose settings and weights this one starts with."
    )

    def complete(self) -> None:
        if self.copy_from is None:  # a copy takes its defaults from its source
            super().complete()

    def check_name(self, name: str) -> None:
        if self.name not in (None, name):
            raise InvalidInput(f"'name' in the spec must be {quoted(name)}, or be left out.")


def _without_defaults(schema: dict[str, Any]) -> None:
    # A generated client would send the defaults, and so reset settings that it meant to keep.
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
