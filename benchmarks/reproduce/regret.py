"""Theorems 1 and 2: shifting regret against a known comparator sequence, beside its bounds."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from benchmarks.reproduce.lab import Lab, Plan, section, table, yes_or_no
from benchmarks.reproduce.plots import add_legend, grid_of
from learners import GDLC, SALC, Learner
from learners.kernels.arrays import Floats

LAMBDA, ETA, RHO = 0.01, 0.1, 5.0
ROUNDS, DIMENSION, COMPARATOR_NORM = 4000, 20, 5.0
CONCEPTS = (1, 4, 16)
METHODS = ("1/(λt)", "η/√t", "η", "SALC")


class Problem(NamedTuple):
    xs: Floats  # by round, as are the rest
    ys: Floats
    us: Floats

    @classmethod
    def drifting(cls, concepts: int, seed: int, rounds: int = ROUNDS) -> "Problem":
        """Rows of length 1, labelled by a comparator that jumps to a new direction at times."""
        chance = np.random.default_rng(seed)
        xs, directions = (chance.normal(size=(n, DIMENSION)) for n in (rounds, concepts))
        xs, directions = (m / np.linalg.norm(m, axis=1, keepdims=True) for m in (xs, directions))
        us = COMPARATOR_NORM * directions[np.arange(rounds) * concepts // rounds]
        return cls(xs, np.sign((xs * us).sum(axis=1)), us)


# It breaks the second case of Theorem 1 as printed.
COUNTEREXAMPLE = Problem(np.ones((100, 1)), np.repeat([1.0, -1.0], [25, 75]), np.zeros((100, 1)))


def _new_learner(method: str) -> Learner:
    match method:
        case "1/(λt)":
            return GDLC(schedule="inverse", lambda_=LAMBDA)
        case "η/√t":
            return GDLC(schedule="inverse_sqrt", eta=ETA, lambda_=LAMBDA)
        case "η":
            return GDLC(eta=ETA, lambda_=LAMBDA)
    return SALC(eta=ETA, lambda_=LAMBDA, rho=RHO)


def regrets(method: str, problem: Problem) -> Floats:
    """Σ f(w) − f(u), after each round."""
    learner, steps = _new_learner(method), []
    for x, y, u in zip(*problem, strict=True):
        penalty = LAMBDA / 2 * (math.hypot(*learner.weights().values()) ** 2 - u @ u)
        score = learner.learn_one({str(j): value for j, value in enumerate(x)}, int(y))
        steps.append(penalty + max(0, 1 - y * score) - max(0, 1 - y * u @ x))
    return np.cumsum(steps)


def bounds(problem: Problem) -> dict[str, Floats]:
    """After each round, by method. "printed" is the paper's false bound for η/√t."""
    t = np.arange(1, len(problem.ys) + 1)
    r, u = (np.linalg.norm(vectors, axis=1).max() for vectors in (problem.xs, problem.us))
    s = np.append(0, np.linalg.norm(np.diff(problem.us, axis=0), axis=1).cumsum())
    tracking, diameter = r * (s + u) / (LAMBDA * ETA), r / LAMBDA + u
    return {
        "1/(λt)": 2 * r * t * s + 2 * r**2 / LAMBDA * (1 + np.log(t)),
        "printed": np.sqrt(t) * (tracking + 4 * ETA * r**2),
        "η/√t": np.sqrt(t) * ((diameter**2 / 2 + diameter * s) / ETA + 4 * ETA * r**2),
        "η": tracking + 2 * ETA * r**2 * t,
        "SALC": tracking + (2 * r**2 + RHO * r / LAMBDA + RHO * u + (RHO * ETA) ** 2 / 2) * ETA * t,
    }


def run(plan: Plan, concepts: int, method: str, seed: int) -> Floats:
    """The regrets, and the bounds."""
    problem = Problem.drifting(concepts, seed)
    return np.array([regrets(method, problem), bounds(problem)[method]])


def report(lab: Lab) -> str:
    seeds = range(lab.plan.minor_seeds)
    runs = lab.run("Shifting regret", run, itertools.product(CONCEPTS, METHODS, seeds))
    figure, panels = grid_of([f"changes: {n - 1}" for n in CONCEPTS], "rounds", "shifting regret")
    rows = []
    for axes, concepts in zip(panels, CONCEPTS, strict=True):
        for colour, method in enumerate(METHODS):
            own = np.array([runs[concepts, method, seed] for seed in seeds])
            regret, bound = own.mean(axis=0)
            axes.plot(regret, f"C{colour}", label=method)
            axes.plot(bound, f"C{colour}--", label=f"{method}, bound")
            held = yes_or_no((own[:, 0] <= own[:, 1]).all())
            rows.append([concepts - 1, method, f"{regret[-1]:,.0f}", f"{bound[-1]:,.0f}", held])
        axes.set_yscale("symlog", linthresh=100)
    add_legend(figure)

    regret_there, limits = regrets("η/√t", COUNTEREXAMPLE)[-1], bounds(COUNTEREXAMPLE)
    return section(
        "Shifting regret",
        f"After {ROUNDS:,} rounds, as the mean of {len(seeds)} runs. A bound held if it did so on "
        "every round of every run. That for η/√t is the corrected one.",
        table(["Changes", "Step", "Regret", "Bound", "Held"], rows, labels=2),
        lab.plot("regret", "Shifting regret and its bounds", figure),
        f"On the counterexample, η/√t has a regret of {regret_there:.3f}. The printed bound is "
        f"{limits['printed'][-1]:,.0f}, and the corrected one {limits['η/√t'][-1]:,.0f}.",
    )
