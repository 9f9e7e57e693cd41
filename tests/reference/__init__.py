"""The slow, literal twin of each algorithm: a pass over the whole model on every round."""

from tests.reference.adwin import ADWIN
from tests.reference.auto import Auto
from tests.reference.baselines import FOBOS, OFS, SPA, ProjL1, TrunGrad
from tests.reference.boa import BOA, SABOA, BOAGrid, BOAPlus, Squint
from tests.reference.ddm import DDM
from tests.reference.ftrl import FTRL
from tests.reference.gd_lc import GDLC
from tests.reference.retraining import Retraining
from tests.reference.salc import SALC

TWINS = {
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
    "ddm": DDM,
    "adwin": ADWIN,
}

__all__ = ["DDM", "GDLC", "SALC", "TWINS", "Auto", "Retraining"]
