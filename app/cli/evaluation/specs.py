"""The specs to compare, from `--spec` and `--grid`."""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from app.cli.output import CommandError
from app.cli.spec_flag import is_inline, read_spec
from app.errors import ServiceError, quoted
from app.schemas.base import validate
from app.schemas.spec import Spec
from learners.registry import LEARNERS

OF_THE_CLASSES = ("classes", "positive_class", "former_classes")


class Candidate(NamedTuple):
    name: str
    body: dict[str, Any]  # as PUT /models takes it

    def resolve(self, classes: dict[str, Any]) -> Spec:
        """Validate the spec, giving it the source's fields on classes unless it names its own."""
        try:
            return validate(Spec, self.body if "classes" in self.body else classes | self.body)
        except ServiceError as error:
            raise CommandError(f"The spec {quoted(self.name)}: {error}") from None


def is_default(spec: Spec) -> bool:
    """Whether it is what a spec with nothing but its classes gives."""
    body = spec.as_dict()
    return body == validate(Spec, {field: body[field] for field in OF_THE_CLASSES}).as_dict()


def candidates(specs: Sequence[str], grid: Sequence[str]) -> list[Candidate]:
    """
    >>> [c.name for c in candidates(["salc"], ["eta=0.1,1", "drift.kind=ddm"])]
    ['salc eta=0.1 drift.kind=ddm', 'salc eta=1 drift.kind=ddm']
    """
    axes = [_axis(text) for text in grid]
    return [_varied(base, point) for base in map(_base, specs) for point in product(*axes)]


def _base(text: str) -> Candidate:
    body = read_spec(text)
    if text in LEARNERS:
        return Candidate(text, body)
    name = body.pop("name", None) or (
        " ".join(_words(body)) if is_inline(text) else Path(text).stem
    )
    return Candidate(str(name) or "auto", body)


def _words(body: dict[str, Any]) -> Iterator[str]:
    for field, value in body.items():
        if isinstance(value, dict):
            yield from _words(value)
        elif field != "classes":
            yield str(value) if field == "kind" else f"{field}={value}"


def _axis(text: str) -> list[tuple[str, str]]:
    name, _, values = text.partition("=")
    if not (name and values):
        raise CommandError(f"--grid {quoted(text)} must read like eta=0.01,0.1,1.")
    return [(name.strip(), value.strip()) for value in values.split(",")]


def _varied(base: Candidate, point: Sequence[tuple[str, str]]) -> Candidate:
    body = deepcopy(base.body)
    for name, value in point:
        path = name.split(".")
        *parents, field = path if path[0] in Spec.model_fields else ["learner", *path]
        place = body
        for parent in parents:
            if not isinstance(place.get(parent), dict):
                place[parent] = {"kind": "auto"} if parent == "learner" else {}
            place = place[parent]
        place[field] = _value(value)
    return Candidate(" ".join([base.name, *map("=".join, point)]), body)


def _value(text: str) -> Any:
    for read in (json.loads, float):  # JSON has no .5
        try:
            return read(text)
        except ValueError:
            continue
    return text
