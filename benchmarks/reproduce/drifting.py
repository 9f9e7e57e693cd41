"""Figures 4 to 6: online accuracy against ‖w‖₀, on the streams of Table II."""

import itertools
from collections.abc import Iterable

import numpy as np

from benchmarks.data import TABLE_II, Examples, drifting_news
from benchmarks.reproduce.lab import Lab, Plan, section
from benchmarks.reproduce.ladders import RIVALS, ladder
from benchmarks.reproduce.plots import Curve, curves_figure, curves_table
from learners import DDM, OFS, Learner, Retraining
from learners.sparse.rows import Rows

ETA = 0.01
LITERATURE_DDM = DDM(min_errors=0, drift_level=3)


def online_curve(learners: Iterable[Learner], stream: Examples) -> Curve:
    rows = Rows.from_sparse(stream.xs)
    traces = (learner.learn_rows(rows, stream.ys) for learner in learners)
    return np.array([(trace.nonzeros[-1], stream.percent_right(trace.scores)) for trace in traces])


def curves(plan: Plan, group: str, seed: int) -> dict[str, Curve]:
    stream, found = drifting_news(group, seed, plan.folder), {}
    for rival in RIVALS:
        learners = ladder(rival, ETA, stream)
        wrapped = [Retraining(learner.fresh(), LITERATURE_DDM.fresh()) for learner in learners]
        found[rival] = online_curve(learners, stream)
        found[f"{rival} + DDM"] = online_curve(wrapped, stream)
    budgets = [max(int(size), 1) for size in found["SALC"][:, 0]]
    return found | {"OFS": online_curve([OFS(eta=ETA, B=size) for size in budgets], stream)}


def report(lab: Lab) -> str:
    if not lab.plan.has_news:
        return ""
    seeds = range(lab.plan.seeds)
    runs = lab.run("Figures 4-6", curves, itertools.product(TABLE_II, seeds))

    def panels(groups: list[str], names: list[str]) -> dict[str, dict[str, Curve]]:
        return {
            group: {name: np.mean([runs[group, s][name] for s in seeds], axis=0) for name in names}
            for group in groups
        }

    quiet, *changing = TABLE_II
    rivals = [*RIVALS, *(f"{rival} + DDM" for rival in RIVALS)]
    figures = {
        4: ("Without drift", panels([quiet], rivals), (300, 1000, 3000, 6000)),
        5: ("Under drift", panels(changing, rivals), (300, 1000, 3000, 6000)),
        6: ("SALC against OFS", panels(changing, ["SALC", "OFS"]), (300, 1000, 2000)),
    }
    return "\n\n".join(
        section(
            f"Figure {number}",
            f"{caption}: online accuracy in percent, against ‖w‖₀ at the end of the stream.",
            lab.plot(f"figure-{number}", caption, curves_figure(shown, "online accuracy")),
            curves_table(shown, sizes),
        )
        for number, (caption, shown, sizes) in figures.items()
    )
