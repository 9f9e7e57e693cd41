"""The schema of each learner and detector, which follows from its parameters."""

import dataclasses
import functools
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, create_model, model_validator

from app.schemas.base import Integer, Schema
from learners.registry import DETECTORS, LEARNERS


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
