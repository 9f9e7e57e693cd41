"""Sparse online linear classifiers. The names exported here are public; the modules are not."""

from learners.aggregation.aggregators import BOAAggregator, SquintAggregator
from learners.auto.learner import Auto
from learners.base import Learner
from learners.boa.boa import BOA
from learners.boa.boa_grid import BOAGrid
from learners.boa.boa_plus import BOAPlus
from learners.boa.saboa import SABOA
from learners.boa.squint import Squint
from learners.drift.adwin import ADWIN
from learners.drift.base import DriftState
from learners.drift.ddm import DDM
from learners.drift.retraining import Retraining
from learners.linear.fobos import FOBOS
from learners.linear.ftrl import FTRL
from learners.linear.gd_lc import GDLC
from learners.linear.ofs import OFS
from learners.linear.proj_l1 import ProjL1
from learners.linear.salc import SALC
from learners.linear.spa import SPA
from learners.linear.trungrad import TrunGrad
from learners.scaling.scaled import Scaled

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
