"""Sparse online linear classifiers. The names exported here are public; the modules are not."""

from learners.base import Learner
from learners.drift.base import DriftState
from learners.drift.ddm import DDM
from learners.drift.retraining import Retraining
from learners.gd_lc import GDLC
from learners.salc import SALC

__all__ = ["DDM", "GDLC", "SALC", "DriftState", "Learner", "Retraining"]
