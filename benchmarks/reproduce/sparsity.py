"""Table VI and Figures 1 and 2: how few weights SALC needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.data import Examples, stationary_set
from benchmarks.published import STATIONARY, Figure, Outcome
from benchmarks.reproduce.lab import Lab, Plan, section, table, yes_or_no
from benchmarks.reproduce.plots import grid_of
from learners import GDLC, SALC, Learner
from learners.kernels.arrays import Floats

LAMBDA = 0.01


class Pass(NamedTuple):
    hinge: float  # the mean online loss
    weights: Floats  # the non-zero ones, at its end

    @property
    def regularised_loss(self) -> float:
        return self.hinge + LAMBDA / 2 * float(np.square(self.weights).sum())


class Run(NamedTuple):
    nonzeros: list[int]  # by pass
    losses: list[float]
    accuracy: float


def train(learner: Learner, rows: Examples, passes: int, seed: int) -> Iterator[Pass]:
    chance = np.random.default_rng(seed)
    for _ in range(passes):
        xs, ys = rows.shuffled(chance)
        hinge = np.maximum(1 - ys * learner.learn_many(xs, ys), 0).mean()
        _, raw, scale = learner.weight_table()
        yield Pass(float(hinge), scale * raw)


def run(plan: Plan, name: str, c: float, seed: int) -> Run:
    """SALC with ρ = c/η, or GD-LC where c is 0."""
    test_share, eta, passes, _ = STATIONARY[name]
    learner = SALC(eta=eta, lambda_=LAMBDA, rho=c / eta) if c else GDLC(eta=eta, lambda_=LAMBDA)
    rows, test = stationary_set(name, test_share, seed, plan.folder)
    nonzeros, losses = [], []
    for done in train(learner, rows, passes, seed):
        nonzeros.append(len(done.weights))
        losses.append(done.regularised_loss)
    return Run(nonzeros, losses, test.percent_right(learner.score_many(test.xs)))


def outcome(runs: list[Run]) -> Outcome:
    return Outcome(Figure.of(r.nonzeros[-1] for r in runs), Figure.of(r.accuracy for r in runs))


def is_close(ours: Outcome, paper: Outcome) -> bool:
    return all(abs(a.mean - b.mean) <= 3 * b.deviation for a, b in zip(ours, paper, strict=True))


def report(lab: Lab) -> str:
    names, seeds = lab.plan.stationary_sets, range(lab.plan.seeds)
    if not names:
        return ""
    settings = [(name, c) for name in names for c in STATIONARY[name].table_vi]
    results = lab.run(
        "Table VI, Figures 1-2", run, [(*s, seed) for s in settings for seed in seeds]
    )
    runs = {(name, c): [results[name, c, seed] for seed in seeds] for name, c in settings}

    sizes, size_axes = grid_of(names, "passes", "non-zero weights")
    losses, loss_axes = grid_of(names, "passes", "average cumulated loss")
    rows = []
    for (name, c), own in runs.items():
        ours, paper = outcome(own), STATIONARY[name].table_vi[c]
        label = f"ρ = {c:,.0f}/η" if c else "GD-LC"
        weights = f"{ours.weights:,.0f}", f"{paper.weights:,.0f}"
        accuracies = f"{ours.accuracy:.2f}", f"{paper.accuracy:.2f}"
        rows.append([name, label, *weights, *accuracies, yes_or_no(is_close(ours, paper))])

        passes, panel = np.arange(1, STATIONARY[name].passes + 1), names.index(name)
        size_axes[panel].plot(passes, np.mean([r.nonzeros for r in own], axis=0), label=label)
        average_loss = np.mean([r.losses for r in own], axis=0).cumsum() / passes
        loss_axes[panel].plot(passes, average_loss, label=label)
    for axes in (*size_axes, *loss_axes):
        axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
        axes.legend(fontsize="small", loc="upper center", ncols=2)

    return section(
        "Table VI and Figures 1 and 2",
        "A row is close if both figures are within three of the paper's deviations.",
        table(["Data", "Learner", "‖w‖₀", "Paper", "Test, %", "Paper", "Close"], rows, labels=2),
        lab.plot("figure-1", "Non-zero weights while SALC learns", sizes),
        lab.plot("figure-2", "Average cumulated loss while SALC learns", losses),
    )
