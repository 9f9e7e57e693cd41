"""The poster's claim: on a sparse problem, BOA+ and SABOA converge faster than 1/√n."""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit

from benchmarks.reproduce.lab import Lab, Plan, section, table
from benchmarks.reproduce.plots import add_legend, grid_of, style_of
from learners import BOA, SABOA, BOAPlus, Learner, Squint
from learners.boa.geometry import projected
from learners.kernels.arrays import Floats

DIMENSION = 200
TRUTH = np.array([1, -0.8, 0.6, -0.4, 0.2])  # the other weights are 0
RADII = (3, 6)  # the optimum is on the border, and inside
_FITTED_EPOCHS = 5

Method = Callable[[float, Floats, Floats], Floats]  # from a radius, rows and labels to scores


def _hosted(kind: Callable[..., Learner], radius: float, xs: Floats, ys: Floats) -> Floats:
    return kind(radius=radius, dimension=DIMENSION).learn_many(sparse.csr_array(xs), ys)


def _projected_gradient(step: float, radius: float, xs: Floats, ys: Floats) -> Floats:
    theta, scores = np.zeros(DIMENSION), np.empty(len(ys))
    for t, (x, y) in enumerate(zip(xs, ys, strict=True)):
        scores[t] = theta @ x
        theta = projected(theta + step / math.sqrt(t + 1) * y * expit(-y * scores[t]) * x, radius)
    return scores


METHODS: dict[str, Method] = {
    "BOA": partial(_hosted, BOA),
    "Squint": partial(_hosted, Squint),
    "SABOA": partial(_hosted, SABOA),
    "BOA+": partial(_hosted, BOAPlus),
    "BOA+, exact leader and grid": partial(
        _hosted, partial(BOAPlus, leader="exact", rates="grid", max_history=10_000_000)
    ),
    "Projected gradient, 0.05/√t": partial(_projected_gradient, 0.05),
    "Projected gradient, 0.2/√t": partial(_projected_gradient, 0.2),
}


def excess_risks(plan: Plan, method: str, radius: float, seed: int) -> Floats:
    """The mean over each epoch, the rounds from 2ⁱ up to 2ⁱ⁺¹."""
    chance = np.random.default_rng(seed)
    xs = chance.choice([-1.0, 1.0], (2**plan.epochs - 1, DIMENSION))
    best_scores = xs[:, : len(TRUTH)] @ TRUTH
    p = expit(best_scores)
    scores = METHODS[method](radius, xs, np.where(chance.random(len(p)) < p, 1.0, -1.0))

    # A round's weights have not seen its row, so the expected loss on that row is a fair sample.
    def risk(z: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, z) - p * z)

    epochs = np.split(risk(scores) - risk(best_scores), 2 ** np.arange(1, plan.epochs) - 1)
    return np.array([epoch.mean() for epoch in epochs])


def slope(risks: Floats) -> float:
    return float(np.polyfit(range(_FITTED_EPOCHS), np.log2(risks[-_FITTED_EPOCHS:]), 1)[0])


def report(lab: Lab) -> str:
    seeds, epochs = range(lab.plan.minor_seeds), lab.plan.epochs
    runs = lab.run("Excess risk", excess_risks, itertools.product(METHODS, RADII, seeds))
    figure, panels = grid_of([f"U = {radius}" for radius in RADII], "rounds", "excess risk")
    figure.set_size_inches(11, 5)
    rows = []
    for axes, radius in zip(panels, RADII, strict=True):
        risks = {m: np.mean([runs[m, radius, seed] for seed in seeds], axis=0) for m in METHODS}
        for method, own in risks.items():
            style = style_of(method) | ({"linestyle": ":"} if "0.2" in method else {})
            axes.loglog(1.5 * 2 ** np.arange(epochs)[5:], own[5:], markersize=4, **style)
            overall = np.average(own, weights=2 ** np.arange(epochs))
            figures = (f"{1000 * risk:.2f}" for risk in (own[9], own[-1], overall))
            relative = f"{own[-1] / risks['BOA'][-1]:.2f}"
            rows.append([radius, method, *figures, f"{slope(own):.2f}", relative])
    add_legend(figure)
    return section(
        "Excess risk",
        f"Excess logistic risk × 1000, as the mean of {len(seeds)} runs. Early is rounds 512 to "
        f"1,023, and late is {2 ** (epochs - 1):,} to {2**epochs - 1:,}. The slope is fitted to "
        f"the last {_FITTED_EPOCHS} epochs: −0.5 is the slow rate, and −1 the fast one.",
        table(["U", "Method", "Early", "Late", "All", "Slope", "Late ÷ BOA's"], rows, labels=2),
        lab.plot("excess-risk", "Excess risk against rounds", figure),
    )
