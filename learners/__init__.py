"""Sparse online linear classifiers. The names exported here are public; the modules are not."""

from learners.aggregation.aggregators import BOAAggregator, SquintAggregator
from learners.auto.learner import Auto
from learners.ball.boa import BOA
from learners.ball.boa_grid import BOAGrid
from learners.ball.boa_plus import BOAPlus
from learners.ball.saboa import SABOA
from learners.ball.squint import Squint
from learners.base import Learner
from learners.drift.adwin import ADWIN
from learners.drift.base import DriftState
from learners.drift.ddm import DDM
from learners.drift.retraining import Retraining
from learners.fobos import FOBOS
from learners.ftrl import FTRL
from learners.gd_lc import GDLC
from learners.ofs import OFS
from learners.proj_l1 import ProjL1
from learners.salc import SALC
from learners.scaling.scaled import Scaled
from learners.spa import SPA
from learners.trungrad import TrunGrad

__all__ = [
    "ADWIN",
    "BOA",
    "DDM",
    "FOBOS",
    "FTRL",
    "GDLC",
    "OFS",
    "SABOA",
    "SALC",
    "SPA",
    "Auto",
    "BOAAggregator",
    "BOAGrid",
    "BOAPlus",
    "DriftState",
    "Learner",
    "ProjL1",
    "Retraining",
    "Scaled",
    "Squint",
    "SquintAggregator",
    "TrunGrad",
]
