"""Compiling or loading kernels ahead of the requests that need them."""

import asyncio
import multiprocessing
import os
import signal

import numpy as np

from app.features import json_rows
from app.model import chances
from app.model.assembly import new_learner
from app.model.watching import fields
from app.schemas import json_limits
from app.schemas.spec import Spec
from learners.auto.many.learner import ManyAuto
from learners.calibration.binary import LogOddsCalibrator
from learners.calibration.softmax import Softmax
from learners.kernels.jit import can_keep_kernels
from learners.registry import DETECTORS, LEARNERS
from learners.row_weights import effective_weights, new_moments
from learners.scaling.one_sided import OneSided
from learners.scaling.scaler import Scaler
from learners.sparse.rows import PackedRow, Rows
from learners.trees.learner import Trees

_MANY = "auto with many classes"

_compiled_kinds: set[str] = set()


def precompile(*, everything: bool = False) -> None:
    """The default model's kernels. The others would double the time to start, so they can wait."""
    for kind in [*LEARNERS, *DETECTORS, _MANY] if everything else _kinds_in(Spec()):
        _exercise(kind)
    _exercise_surroundings()
    _exercise_members()


def compile_on_two_cores() -> None:
    """As `precompile`, for the first time. A process compiles one function at a time."""
    if can_keep_kernels() and (os.cpu_count() or 1) > 1:
        helper = multiprocessing.get_context("spawn").Process(target=_help_compile, daemon=True)
        helper.start()
        for kind in _kinds_in(Spec()):
            _exercise(kind)
        _exercise_surroundings()
        helper.join()
    precompile()


async def precompile_for(spec: Spec) -> None:
    """In a thread, so that other models are served meanwhile."""
    for kind in _kinds_in(spec):
        if kind not in _compiled_kinds:
            await asyncio.to_thread(_exercise, kind)


def _help_compile() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its parent ends it
    _exercise_members()


def _exercise_surroundings() -> None:
    """All that the default model needs beside its learner."""
    json_rows.precompile()
    json_limits.measure(b"{}")
    one = np.ones(1)
    effective_weights(new_moments(), one)
    LogOddsCalibrator().learn(one, one)
    LogOddsCalibrator().probabilities(one)
    Softmax([False] * 3, of_log_odds=True).choose(np.ones((1, 3)))
    chances.precompile()
    fields.precompile()
    scaler, rows = Scaler(1), Rows.from_dicts([{"a": 1}])
    scaler.scale_and_learn(rows, OneSided().observe(rows, one))
    scaler.scale(rows)


def _exercise_members() -> None:
    """The trees come first: by then the other process has saved the kernels of the weights."""
    Trees.compile()
    row = PackedRow.from_dict({"a=b": 1, "word:abc": 1})._replace(meaning=bytes(5))
    rows, learner = Rows.from_packed([row] * 8), new_learner(Spec())
    learner.learn_rows(rows, np.array([1.0, -1.0] * 4))
    learner.score_rows(rows)
    learner.terms(rows.between(0, 1), 1)


def _kinds_in(spec: Spec) -> list[str]:
    contenders = (spec, spec.challenger) if spec.challenger else (spec,)
    kinds = [part.kind for own in contenders for part in (own.learner, own.drift) if part]
    return [*kinds, _MANY] if "auto" in kinds and len(spec.classes) > 2 else kinds


def _exercise(kind: str) -> None:
    if kind in DETECTORS:
        DETECTORS[kind]().update(False)
    elif kind == _MANY:
        ManyAuto.compile()
    else:
        LEARNERS[kind].compile()
    _compiled_kinds.add(kind)
