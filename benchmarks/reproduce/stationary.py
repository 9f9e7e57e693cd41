"""Figure 3: test accuracy against ‖w‖₀, for SALC and the ℓ1 learners."""

import itertools
import statistics

import numpy as np

from benchmarks.data import stationary_set
from benchmarks.published import STATIONARY
from benchmarks.reproduce.lab import Lab, Plan, section, table
from benchmarks.reproduce.ladders import RIVALS, ladder
from benchmarks.reproduce.plots import Curve, curves_figure, curves_table
from benchmarks.reproduce.sparsity import LAMBDA, train
from learners import GDLC, TrunGrad
from learners.sparse.rows import Rows

_EXPONENTS = np.arange(-9, -0.9, 0.5)
_GRAVITY = 0.001


def passes_over(plan: Plan, name: str) -> int:
    return min(STATIONARY[name].passes, plan.figure_3_passes)


def training_loss(plan: Plan, name: str, norm: str, exponent: float) -> float:
    """The mean online loss with the step 10^exponent, regularised by the ℓ1 or the ℓ2 norm."""
    rows, _ = stationary_set(name, STATIONARY[name].test_share, 0, plan.folder)
    eta, passes = 10**exponent, passes_over(plan, name)
    if norm == "ℓ2":
        done = train(GDLC(eta=eta, lambda_=LAMBDA), rows, passes, seed=0)
        return statistics.fmean(each.regularised_loss for each in done)
    done = train(TrunGrad(eta=eta, g=_GRAVITY), rows, passes, seed=0)
    return statistics.fmean(each.hinge + _GRAVITY * np.abs(each.weights).sum() for each in done)


def curve(plan: Plan, name: str, rival: str, exponent: float, seed: int) -> Curve:
    rows, test = stationary_set(name, STATIONARY[name].test_share, seed, plan.folder)
    passes, chance = passes_over(plan, name), np.random.default_rng(seed)
    learners = ladder(rival, 10**exponent, rows, passes)
    for _ in range(passes):
        xs, ys = rows.shuffled(chance)
        shuffled = Rows.from_sparse(xs)
        for learner in learners:
            learner.learn_rows(shuffled, ys)
    return np.array(
        [(w.nonzero_weights, test.percent_right(w.score_many(test.xs))) for w in learners]
    )


def report(lab: Lab) -> str:
    names, seeds = lab.plan.stationary_sets, range(lab.plan.figure_3_seeds)
    if not names:
        return ""
    searches = list(itertools.product(names, ("ℓ2", "ℓ1")))
    losses = lab.run(
        "Figure 3, step sizes", training_loss, [(*s, e) for s in searches for e in _EXPONENTS]
    )
    best = {search: min((losses[*search, e], e) for e in _EXPONENTS)[1] for search in searches}

    settings = [
        (name, rival, best[name, "ℓ2" if rival == "SALC" else "ℓ1"])
        for name, rival in itertools.product(names, RIVALS)
    ]
    curves = lab.run("Figure 3", curve, [(*s, seed) for s in settings for seed in seeds])
    panels: dict[str, dict[str, Curve]] = {name: {} for name in names}
    for name, rival, exponent in settings:
        panels[name][rival] = np.mean([curves[name, rival, exponent, s] for s in seeds], axis=0)

    steps = [
        [
            n,
            passes_over(lab.plan, n),
            f"{np.log10(STATIONARY[n].eta):g}",
            f"{best[n, 'ℓ2']:g}",
            f"{best[n, 'ℓ1']:g}",
        ]
        for n in names
    ]
    return section(
        "Figure 3",
        f"Test accuracy in percent, as the mean of {len(seeds)} runs. A dash is a size that the "
        "learner did not reach.",
        lab.plot("figure-3", "Test accuracy against size", curves_figure(panels, "test accuracy")),
        curves_table(panels, (100, 300, 1000, 3000)),
        "The steps that the search chose, as log₁₀ η:",
        table(["Data", "Passes", "Table V", "SALC", "The others"], steps),
    )
