"""Compiling or loading kernels ahead of the requests that need them."""

import asyncio

import numpy as np

from app.models import scanning
from app.models.classifier import Classifier, Labels
from app.models.spec import Spec
from learners.registry import DETECTORS, LEARNERS
from learners.rows import Rows

_warm_kinds: set[str] = set()


def warm_up(*, everything: bool = False) -> None:
    """The default model's kernels. The others would double the time to start, so they can wait."""
    for kind in (LEARNERS | DETECTORS) if everything else _kinds_in(Spec()):
        _exercise(kind)
    scanning.warm_up()
    rows, labels = Rows.from_dicts([{"a": 1}]), Labels(np.array([0]), np.ones(1), np.array([False]))
    for classes in ([0, 1], [0, 1, 2]):
        classifier = Classifier.of(Spec.model_validate({"classes": classes}))
        classifier.learn(rows, labels)
        classifier.decide(rows)


async def warm_up_for(spec: Spec) -> None:
    """In a thread, so that other models are served meanwhile."""
    for kind in _kinds_in(spec):
        if kind not in _warm_kinds:
            await asyncio.to_thread(_exercise, kind)


def _kinds_in(spec: Spec) -> list[str]:
    contenders = (spec, spec.challenger) if spec.challenger else (spec,)
    return [part.kind for own in contenders for part in (own.learner, own.drift) if part]


def _exercise(kind: str) -> None:
    if kind in DETECTORS:
        DETECTORS[kind]().update(False)
    else:
        LEARNERS[kind].compile()
    _warm_kinds.add(kind)
