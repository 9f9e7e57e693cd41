"""The learners and detectors that a model's spec can name."""

from learners.auto.learner import Auto
from learners.base import Algorithm
from learners.boa.boa import BOA
from learners.boa.boa_grid import BOAGrid
from learners.boa.boa_plus import BOAPlus
from learners.boa.saboa import SABOA
from learners.boa.squint import Squint
from learners.drift.adwin import ADWIN
from learners.drift.base import Detector
from learners.drift.ddm import DDM
from learners.linear.fobos import FOBOS
from learners.linear.ftrl import FTRL
from learners.linear.gd_lc import GDLC
from learners.linear.ofs import OFS
from learners.linear.proj_l1 import ProjL1
from learners.linear.salc import SALC
from learners.linear.spa import SPA
from learners.linear.trungrad import TrunGrad

LEARNERS: dict[str, type[Algorithm]] = {
    "auto": Auto,
    "salc": SALC,
    "gd_lc": GDLC,
    "spa": SPA,
    "trungrad": TrunGrad,
    "fobos": FOBOS,
    "proj_l1": ProjL1,
    "ofs": OFS,
    "ftrl": FTRL,
    "boa": BOA,
    "squint": Squint,
    "boa_grid": BOAGrid,
    "boa_plus": BOAPlus,
    "saboa": SABOA,
}

DETECTORS: dict[str, type[Detector]] = {
    "ddm": DDM,
    "adwin": ADWIN,
}
