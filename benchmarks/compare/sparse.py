"""`auto` under a cap, against FTRL and SALC at the same ‖w‖₀."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from benchmarks.compare import ours, peers, streams
from benchmarks.compare.inputs import Inputs, inputs_of
from benchmarks.reproduce.lab import Lab, Plan, section, table, yes_or_no
from learners.kernels.arrays import Floats

CAPS = (1000, 5000)
_FTRL_ALPHAS = (0.1, 0.5)
_FTRL_L1 = (0, 0.25, 0.5, 1, 2, 4, 8)
_SALC_RHOS = (0, 30, 60, 100, 150, 200, 300, 400, 600)


def accuracies(plan: Plan, name: str) -> Floats:
    """By learner and cap, in percent."""
    stream = streams.load(name, "plain", plan.folder)

    def own(**fields: object) -> tuple[int, float]:
        run = ours.run(stream, **fields)
        return run.nonzero_weights, float(np.mean(run.answers == stream.truth))

    def ftrl(inputs: Inputs, alpha: float, l1: float) -> tuple[int, float]:
        flags = f"{peers.LOGISTIC} --ftrl --ftrl_alpha {alpha} --ftrl_beta 1 --l1 {l1}"
        scores, nonzeros = peers.run_vowpal_wabbit(flags, inputs, plan.cache)
        return nonzeros, float(np.mean((scores > 0) == stream.truth))

    ftrls = [
        _at_caps(ftrl(inputs, alpha, l1) for l1 in _FTRL_L1)
        for inputs, alpha in product(inputs_of(stream), _FTRL_ALPHAS)
    ]
    salcs = [
        _at_caps(
            own(learner={"kind": "salc", "rho": rho}, drift={"kind": "ddm"}, preprocess=preprocess)
            for rho in _SALC_RHOS
        )
        for preprocess in ("none", "auto")
    ]
    auto = [own(max_weights=cap)[1] for cap in CAPS]
    return np.array([auto, np.max(ftrls, axis=0), np.max(salcs, axis=0)], np.float64) * 100


def _at_caps(runs: Iterable[tuple[int, float]]) -> Floats:
    sizes, figures = zip(*sorted(runs), strict=True)
    return np.array(np.interp(np.log1p(CAPS), np.log1p(sizes), figures))


def report(lab: Lab) -> str:
    jobs = [(name,) for name in streams.present(streams.TEXTS, lab.plan.folder)]
    results = {name: own for (name,), own in lab.run("Under a cap", accuracies, jobs).items()}
    if not results:
        return ""
    results["**Mean**"] = np.mean(list(results.values()), axis=0)
    header = [f"{who}, {cap:,}" for cap in CAPS for who in ("`auto`", "VW FTRL", "SALC + DDM")]
    return section(
        "Under a cap",
        "Online accuracy in percent at so many weights. `auto` has that `max_weights`. The others "
        "are read off a curve of their sparsity setting against ‖w‖₀ at the end of the stream, and "
        "have their best input, and FTRL its better step, in hindsight.",
        table(
            ["Stream", *header, "Ahead"],
            (
                [name, *(f"{x:.1f}" for x in own.T.flat), yes_or_no((own[0] > own[1:]).all())]
                for name, own in results.items()
            ),
        ),
    )
