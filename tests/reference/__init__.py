"""The slow, literal twin of each algorithm: dicts, and a pass over the model on every round."""

from tests.reference.ddm import DDM
from tests.reference.gd_lc import GDLC
from tests.reference.retraining import Retraining
from tests.reference.salc import SALC

TWINS = {"salc": SALC, "gd_lc": GDLC, "ddm": DDM}

__all__ = ["DDM", "GDLC", "SALC", "TWINS", "Retraining"]
