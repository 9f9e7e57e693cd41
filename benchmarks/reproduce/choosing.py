"""Every learner on the same text streams, for the page on choosing one."""

import itertools

import numpy as np

from benchmarks.data import Examples, drifting_news
from benchmarks.reproduce.drifting import ETA, online_curve
from benchmarks.reproduce.lab import Lab, Plan, section, table
from benchmarks.reproduce.ladders import RIVALS, ladder
from benchmarks.reproduce.plots import Curve, curves_figure, curves_table
from learners import (
    ADWIN,
    BOA,
    FTRL,
    GDLC,
    OFS,
    SABOA,
    SPA,
    Auto,
    BOAPlus,
    Learner,
    Retraining,
    Scaled,
    Squint,
)

PANELS = {"zeroDt": "No drift", "threeDtFour": "Three changes, with ADWIN"}
SPARSE = (*RIVALS, "OFS", "FTRL", "auto")
_SIZES = (30, 100, 300, 1000, 3000, 10_000)
DENSE = {"GD-LC": GDLC, "SPA": SPA, "BOA": BOA, "Squint": Squint, "BOA+": BOAPlus, "SABOA": SABOA}


def _learners(name: str, stream: Examples) -> list[Learner]:
    if name in DENSE:
        return [DENSE[name]()]
    if name == "OFS":
        return [OFS(B=size) for size in _SIZES]
    if name == "auto":
        return [Scaled(Auto(max_weights=size), max_weights=size) for size in _SIZES]
    if name == "FTRL":
        return [FTRL(lambda1=lambda1) for lambda1 in 2.0 ** np.arange(-2, 6)]
    return ladder(name, ETA, stream)


def curve(plan: Plan, group: str, name: str, seed: int) -> Curve:
    stream = drifting_news(group, seed, plan.folder)
    learners = _learners(name, stream)
    if group != "zeroDt" and name != "auto":
        learners = [Retraining(learner, ADWIN()) for learner in learners]
    return online_curve(learners, stream)


def report(lab: Lab) -> str:
    if not lab.plan.has_news:
        return ""
    seeds, names = range(lab.plan.minor_seeds), (*SPARSE, *DENSE)
    runs = lab.run("Every learner", curve, itertools.product(PANELS, names, seeds))
    panels = {
        title: {name: np.mean([runs[group, name, s] for s in seeds], axis=0) for name in names}
        for group, title in PANELS.items()
    }
    figure = curves_figure(panels, "online accuracy")
    figure.set_size_inches(11, 5.5)
    sparse = {title: {name: curves[name] for name in SPARSE} for title, curves in panels.items()}
    dense = [
        [title, *("{1:.1f} · {0:,.0f}".format(*curves[name][0]) for name in DENSE)]
        for title, curves in panels.items()
    ]
    return section(
        "Every learner",
        f"Online accuracy in percent on {' and '.join(PANELS)}, as the mean of {len(seeds)} "
        "streams. All parameters are the defaults, but for the one that sets the sparsity. "
        "So `auto` alone has its preprocessing, and needs no detector.",
        lab.plot("choosing", "Online accuracy against non-zero weights", figure),
        curves_table(sparse, (100, 300, 1000, 3000)),
        "The dense learners: accuracy, and then ‖w‖₀.",
        table(["Data", *DENSE], dense),
    )
