"""The learners and detectors that a model's spec can name."""

from learners.drift.base import Detector
from learners.drift.ddm import DDM
from learners.gd_lc import GDLC
from learners.linear import SparseLearner
from learners.salc import SALC

LEARNERS: dict[str, type[SparseLearner]] = {
    "salc": SALC,
    "gd_lc": GDLC,
}

DETECTORS: dict[str, type[Detector]] = {
    "ddm": DDM,
}
