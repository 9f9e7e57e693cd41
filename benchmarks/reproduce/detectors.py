"""How often each detector fires for nothing, how late it fires for a reason, and what it gains."""

import itertools
import math

import numpy as np

from benchmarks.data import TABLE_II, drifting_news
from benchmarks.reproduce.drifting import LITERATURE_DDM
from benchmarks.reproduce.lab import Lab, Plan, section, table
from learners import ADWIN, DDM, SALC, DriftState, Retraining
from learners.drift.base import Detector

DETECTORS: dict[str, Detector] = {
    "DDM as published": LITERATURE_DDM,
    "DDM": DDM(),
    "ADWIN": ADWIN(),
}

QUIET = list(itertools.product((5000, 50_000), (0.01, 0.05, 0.2)))  # rounds, and the error rate
JUMPS = [
    (1000, 0.1, 0.3),
    (10_000, 0.1, 0.3),
    (100_000, 0.1, 0.3),
    (1000, 0.02, 0.1),
    (1000, 0.15, 0.85),
]
_PATIENCE = 10_000


def _first_drift(name: str, errors: np.ndarray) -> float:
    states = DETECTORS[name].fresh().update_until_drift(errors)
    return len(states) if states[-1] == DriftState.DRIFT else math.inf


def false_alarm_share(plan: Plan, name: str, rounds: int, rate: float) -> float:
    """Of streams with a constant error rate, the share that raise at least one drift."""
    chance = np.random.default_rng(0)
    alarms = [_first_drift(name, chance.random(rounds) < rate) for _ in range(plan.bit_streams)]
    return float(np.isfinite(alarms).mean())


def median_delay(plan: Plan, name: str, age: int, before: float, after: float) -> float:
    """From a jump in the error rate to the drift, among streams with no false alarm before it."""
    chance, rates = np.random.default_rng(0), np.repeat([before, after], [age, _PATIENCE])
    alarms = [
        _first_drift(name, chance.random(len(rates)) < rates) for _ in range(plan.bit_streams)
    ]
    return float(np.median([alarm - age for alarm in alarms if alarm > age]))


def with_salc(plan: Plan, group: str) -> list[str]:
    """Without a detector and with each: the mean accuracy, and the mean number of drifts."""
    streams = [drifting_news(group, seed, plan.folder) for seed in range(plan.seeds)]
    cells = [f"{np.mean([s.percent_right(SALC().learn_many(*s)) for s in streams]):.1f}"]
    for detector in DETECTORS.values():
        learners = [Retraining(SALC(), detector.fresh()) for _ in streams]
        right = [s.percent_right(w.learn_many(*s)) for w, s in zip(learners, streams, strict=True)]
        cells.append(f"{np.mean(right):.1f} · {np.mean([w.drifts for w in learners]):.1f}")
    return cells


def report(lab: Lab) -> str:
    shares = lab.run("False alarms", false_alarm_share, [(d, *q) for q in QUIET for d in DETECTORS])
    delays = lab.run("Delays", median_delay, [(d, *jump) for jump in JUMPS for d in DETECTORS])
    share_rows = [
        [f"{rounds:,}", f"{rate:.0%}", *(f"{shares[d, rounds, rate]:.1%}" for d in DETECTORS)]
        for rounds, rate in QUIET
    ]
    delay_rows = [
        [f"{age:,}", f"{a:.0%} to {b:.0%}", *(f"{delays[d, age, a, b]:,.0f}" for d in DETECTORS)]
        for age, a, b in JUMPS
    ]
    paragraphs = [
        f"Of {lab.plan.bit_streams:,} streams of independent errors without a change, the share "
        "with at least one drift alarm. DDM as published has `min_errors` 0 and `drift_level` 3; "
        "the others have their defaults.",
        table(["Labels", "Error rate", *DETECTORS], share_rows, labels=2),
        "The median number of labels from a jump in the error rate to its drift alarm, among the "
        "streams with no alarm before it:",
        table(["Quiet labels", "Jump", *DETECTORS], delay_rows, labels=2),
    ]
    if lab.plan.has_news:
        gains = lab.run("SALC with detectors", with_salc, [(group,) for group in TABLE_II])
        rows = [[group, TABLE_II[group][0] - 1, *cells] for (group,), cells in gains.items()]
        paragraphs += [
            "SALC with its defaults: online accuracy in percent, and then the drifts found.",
            table(["Streams", "Changes", "No detector", *DETECTORS], rows),
        ]
    return section("Detectors", *paragraphs)
