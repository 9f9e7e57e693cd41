"""Compiling or loading kernels ahead of the requests that need them."""

import asyncio

import numpy as np

from app.models.spec import Spec
from learners import Auto, Scaled
from learners.calibration import LogOddsCalibrator
from learners.registry import DETECTORS, LEARNERS
from learners.softmax import Softmax

_warm_kinds: set[str] = set()


def warm_up(*, everything: bool = False) -> None:
    """The default model's kernels. The others would double the time to start, so they can wait."""
    for kind in (LEARNERS | DETECTORS) if everything else _kinds_in(Spec()):
        _exercise(kind)
    Scaled(Auto()).learn_one({"a": 1}, 1)
    Scaled(Auto()).score_one({"a": 1})
    LogOddsCalibrator().learn(np.zeros(1), np.ones(1))
    LogOddsCalibrator().probabilities(np.zeros(1))
    Softmax([False] * 3, of_log_odds=True).choose(np.zeros((2, 3)))


async def warm_up_for(spec: Spec) -> None:
    """In a thread, so that other models are served meanwhile."""
    for kind in _kinds_in(spec):
        if kind not in _warm_kinds:
            await asyncio.to_thread(_exercise, kind)


def _kinds_in(spec: Spec) -> list[str]:
    return [component.kind for component in (spec.learner, spec.drift) if component]


def _exercise(kind: str) -> None:
    if kind in DETECTORS:
        DETECTORS[kind]().update(False)
    else:
        LEARNERS[kind].compile()
    _warm_kinds.add(kind)
