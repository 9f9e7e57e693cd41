"""The learners and detectors that a model's spec can name."""

from learners.auto.learner import Auto
from learners.ball.boa import BOA
from learners.ball.boa_grid import BOAGrid
from learners.ball.boa_plus import BOAPlus
from learners.ball.saboa import SABOA
from learners.ball.squint import Squint
from learners.base import Algorithm
from learners.drift.adwin import ADWIN
from learners.drift.base import Detector
from learners.drift.ddm import DDM
from learners.fobos import FOBOS
from learners.ftrl import FTRL
from learners.gd_lc import GDLC
from learners.ofs import OFS
from learners.proj_l1 import ProjL1
from learners.salc import SALC
from learners.spa import SPA
from learners.trungrad import TrunGrad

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
