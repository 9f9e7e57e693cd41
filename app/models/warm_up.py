"""Compiling or loading every kernel before the first request needs it."""

import numpy as np

from learners.calibration import Calibrator
from learners.registry import DETECTORS, LEARNERS


def warm_up() -> None:
    for kind in LEARNERS.values():
        learner = kind()
        scores = learner.learn_many([{"a": 1}], [1])
        learner.score_one({"a": 1})
        learner.restore(learner.state())
    for detector in DETECTORS.values():
        detector().update(False)
    calibrator = Calibrator()
    calibrator.learn(scores, np.ones(1, np.int8))
    calibrator.probabilities(scores)
