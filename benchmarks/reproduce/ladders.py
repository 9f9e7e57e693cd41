"""Each sparse learner from dense to nearly empty. The rungs follow from the training rows alone."""

import numpy as np

from benchmarks.data import Examples
from learners import FOBOS, SALC, Learner, ProjL1, TrunGrad

RIVALS = ("SALC", "TrunGrad", "FOBOS", "Proj_L1")

# ρη, as a share of the median length of a row.
_TOLERANCES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7, 0.9])
# g or γ, as a share of the largest mean magnitude of a feature.
_GRAVITIES = 10 ** np.array([-5, -4.2, -3.5, -3, -2.6, -2.3, -2, -1.6, -1.2, -0.6])
# r, as a share of the ‖w‖₁ that is reached without a ball.
_RADII = 10 ** np.array([0, -0.15, -0.3, -0.5, -0.7, -0.9, -1.2, -1.5, -1.9, -2.4])


def ladder(rival: str, eta: float, rows: Examples, passes: int = 1) -> list[Learner]:
    if rival == "SALC":
        length = np.median(np.sqrt(np.asarray(rows.xs.power(2).sum(axis=1))))
        return [SALC(eta=eta, rho=c / eta) for c in length * _TOLERANCES]
    if rival == "Proj_L1":
        free, chance = FOBOS(eta=eta, gamma=0), np.random.default_rng(0)
        for _ in range(passes):
            free.learn_many(*(rows.shuffled(chance) if passes > 1 else rows))
        norm = sum(map(abs, free.weights().values()))
        return [ProjL1(eta=eta, r=r) for r in norm * _RADII]
    gravities = abs(rows.xs).mean(axis=0).max() * _GRAVITIES
    return [
        TrunGrad(eta=eta, g=g) if rival == "TrunGrad" else FOBOS(eta=eta, gamma=g)
        for g in gravities
    ]
