"""Tables III and IV: GD-LC's three schedules, and SPA."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks.data import Examples, drifting_news
from benchmarks.published import TABLE_III, TABLE_IV, Figure
from benchmarks.reproduce.lab import Lab, Plan, section, table, yes_or_no
from learners import GDLC, SPA, Learner
from learners.kernels.arrays import Floats
from learners.sparse.rows import Rows

METHODS = ("1/(λt)", "η/√t", "η", "SPA")  # the paper's columns. Ours add SPA on raw counts

_STEPS = [
    (eta, lambda_)
    for eta, lambda_ in itertools.product(np.logspace(-3, 0, 7), np.logspace(-4, 0, 9))
    if eta * lambda_ < 1
]


def _candidates(settings: int) -> list[list[Learner]]:
    """A method with one parameter tries so many `settings` of it."""
    return [
        [GDLC(schedule="inverse", lambda_=lambda_) for lambda_ in np.logspace(-4, 0, settings)],
        [GDLC(schedule="inverse_sqrt", eta=eta, lambda_=lambda_) for eta, lambda_ in _STEPS],
        [GDLC(eta=eta, lambda_=lambda_) for eta, lambda_ in _STEPS],
        [SPA(lambda_=lambda_) for lambda_ in np.logspace(-2, 2, settings)],  # on unit rows
        [SPA(lambda_=lambda_) for lambda_ in np.logspace(-2, 2, settings)],  # on counts
    ]


def best_accuracies(plan: Plan, group: str, seed: int, passes: int = 1) -> Floats:
    """By pass and method: the online accuracy so far, at the best setting for that many passes."""
    stream, chance = drifting_news(group, seed, plan.folder), np.random.default_rng(seed)
    # The best of many settings is partly luck, so each method should get as many as the others.
    methods, history = _candidates(len(_STEPS) if passes == 1 else plan.table_iii_settings), []
    for _ in range(passes):
        history.append(_one_pass(methods, stream))
        stream = stream.shuffled(chance)
    totals = [np.cumsum(method, axis=0).max(axis=1) for method in zip(*history, strict=True)]
    return np.array(totals / np.arange(1, passes + 1)).T


def _one_pass(methods: list[list[Learner]], stream: Examples) -> list[list[float]]:
    counts, unit_rows = Rows.from_sparse(stream.xs), Rows.from_sparse(normalize(stream.xs))
    inputs = counts, counts, counts, unit_rows, counts
    return [
        [stream.percent_right(learner.learn_rows(rows, stream.ys).scores) for learner in learners]
        for learners, rows in zip(methods, inputs, strict=True)
    ]


def is_close(ours: Figure, paper: Figure) -> bool:
    return abs(ours.mean - paper.mean) <= max(1.5 * paper.deviation, 1)


def report(lab: Lab) -> str:
    if not lab.plan.has_news:
        return ""
    seeds = range(lab.plan.seeds)
    quiet = lab.run("Table III", best_accuracies, [("zeroDt", s, max(TABLE_III)) for s in seeds])
    drifting = lab.run("Table IV", best_accuracies, itertools.product(TABLE_IV, seeds))
    by_passes = {passes: [run[passes - 1] for run in quiet.values()] for passes in TABLE_III}
    by_group = {group: [drifting[group, seed][0] for seed in seeds] for group in TABLE_IV}
    return section(
        "Tables III and IV",
        "Online accuracy in percent, ours and then the paper's. SPA learns rows scaled to length "
        "1, and once more the raw counts that GD-LC learns. A row is close if each of the paper's "
        "four figures is met within 1.5 of its deviations, or within 1 point.",
        _comparison("Passes over zeroDt", by_passes, TABLE_III),
        _comparison("Streams", by_group, TABLE_IV),
    )


def _comparison(
    title: str, runs: Mapping[Any, Sequence[Floats]], published: Mapping[Any, list[Figure]]
) -> str:
    rows = []
    for key, paper in published.items():
        *ours, raw_spa = (Figure.of(method) for method in np.transpose(runs[key]))
        best = " · ".join(METHODS[figures.index(max(figures))] for figures in (ours, paper))
        cells = [f"{a:.2f} · {b:.2f}" for a, b in zip(ours, paper, strict=True)]
        rows.append(
            [key, *cells, f"{raw_spa:.2f}", best, yes_or_no(all(map(is_close, ours, paper)))]
        )
    return table([title, *METHODS, "SPA on counts", "Best", "Close"], rows)
