"""The bodies of requests about models, and the replies that wrap several answers."""

from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, Field

from app.errors import InvalidInput, quoted
from app.schemas.base import Schema
from app.schemas.replies import (
    Amendment,
    FailedItem,
    Feedback,
    Prediction,
    Rebuild,
    Stats,
)
from app.schemas.spec import ClassNames, LiveSettings, Spec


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

    rename_classes: ClassNames = Field(
        {}, description="New names by the old. A name that exists merges the two classes."
    )


class PatchedSpec(ModelSpec):
    """The spec. A change that calls for a rebuild also has that."""

    rebuild: Rebuild | None = None


class RebuildRequest(Spec):
    """The fields of the spec to change. The others stay as they are."""

    model_config = ConfigDict(json_schema_extra=_without_defaults)

    forget_unkept: bool = Field(
        False, description="Start blank even if some of what the model has learned is not kept."
    )

    def complete(self) -> None:
        """It takes its defaults from the model."""

    def changes(self) -> dict[str, Any]:
        changes = self.model_dump(include=self.model_fields_set - {"forget_unkept"})
        if self.challenger and "encoder" not in self.challenger.model_fields_set:
            del changes["challenger"]["encoder"]  # null would mean none, and not the model's
        return changes


class RollbackRequest(Schema):
    checkpoint: str


@dataclass
class PredictionBatch:
    results: list[Prediction | FailedItem]
    failed: int


@dataclass
class FeedbackBatch:
    results: list[Amendment | Feedback | FailedItem]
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
