"""Format 3 gives `auto` slow weights, and the means to judge labels."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from learners.arithmetic import log

_EXPERTS = 8
_MIX_IN_A_BURST = np.array([0.4, 0.4, 0, 0, 0, 0, 0, 0])
_INTERCEPT, _INTERCEPT_VALUE = b"\\intercept", 1.5
_MOST_ROWS = 2.0**24

_NO_DELIVERIES = {
    **dict.fromkeys(("last_serial", "last_confirmed", "last_mistaken", "excuses"), 0),
    **dict.fromkeys(("assumed_for", "run_class", "run_length"), 0),
    **{"usual_gap": 1.0, "gap_of_mistakes": 1.0, "usual_run": 0.0},
}
_AT_REST = {
    **dict.fromkeys(("run_class", "negative_witnesses", "positive_witnesses"), 0),
    **dict.fromkeys(("is_burst", "are_complaints", "is_changing"), False),
    **dict.fromkeys(
        ("run_length", "burst_evidence", "surprise", "caution", "fairness"),
        0.0,
    ),
    **dict.fromkeys(("lead", "sudden_lead", "recent_lead", "known_entries", "recent_entries"), 0.0),
    **dict.fromkeys(("contradictions", "negative_contradictions", "positive_contradictions"), 0.0),
}


def add_slow_weights(saved: Any) -> None:
    """They start as the weights that were answering, so the answers stay the same."""
    parts, spec = saved["parts"], json.loads(saved["spec"]["json"])
    parts["deliveries"] = dict(_NO_DELIVERIES)
    for contender, own_spec in ((parts, spec), (parts.get("contest"), spec.get("challenger"))):
        if not contender:
            continue
        is_burst = contender.pop("bursts")["test"].get("is_burst", False)
        if own_spec["learner"]["kind"] == "auto":
            shifts = _shifts(spec) if own_spec["preprocess"] == "auto" else None
            for learner, shift in _cores(contender["learner"], shifts):
                _convert(learner, is_burst)
                _unshift(learner, shift)


def adopt_fast_weights(parts: Any) -> None:
    """After an older release's log is learned. It had answered with the fast weights."""
    for contender in filter(None, (parts, parts["contest"])):
        for auto, _ in _cores(contender["learner"], None):
            if "slow_weight" in auto and not (auto["is_burst"] or auto["are_complaints"]):
                auto["slow_weight"] = _mixed(auto, auto["blend_mix"])


def _shifts(spec: Any) -> list[float]:
    """What class weights now add to each score: one for two classes, and else one for each."""
    keys = [value if isinstance(value, str) else json.dumps(value) for value in spec["classes"]]
    logs = [log(spec.get("class_weights", {}).get(key, 1.0)) for key in keys]
    if len(logs) > 2:
        return logs
    positive = spec["classes"].index(spec["positive_class"])
    return [logs[positive] - logs[1 - positive]]


def _cores(learner: Any, shifts: list[float] | None) -> Iterator[tuple[Any, float]]:
    if "weights" in learner:
        yield learner, shifts[0] if shifts else 0.0
    for index, member in enumerate(learner.get("members", ())):
        yield member, learner["signs"][index] * shifts[index] if shifts else 0.0
    for inner in filter(None, (learner.get("main"), learner.get("shadow"))):
        yield from _cores(inner, shifts)


def _unshift(auto: Any, shift: float) -> None:
    """The intercept had learned it."""
    names = auto["weights"]["names"].tobytes().split(b"\xff")
    if shift and _INTERCEPT in names:
        auto["slow_weight"][names.index(_INTERCEPT)] -= shift / _INTERCEPT_VALUE


def _mixed(auto: Any, mix: Any) -> Any:
    means = auto["means"].reshape(-1, _EXPERTS)
    weights = np.zeros(len(means))
    for expert in range(_EXPERTS):  # in turn, so that every processor rounds alike
        is_known = auto["seen_at"] >= auto["born_at"][expert]
        weights += mix[expert] * means[:, expert].astype(np.float64) * is_known
    return weights.astype(np.float32)


def _convert(auto: Any, is_burst: bool) -> None:
    auto["slow_weight"] = _mixed(auto, _MIX_IN_A_BURST if is_burst else auto["blend_mix"])
    auto["count"] = np.minimum(auto["count"], _MOST_ROWS).astype(np.float32)

    # The habits of labels that come in no particular order.
    labels = np.array([auto["negatives"], auto["positives"]])
    shares = (labels + 1) / (labels[0] + labels[1] + 2)
    changes = labels * (1 - shares) + 1
    habits = labels + 1, labels * shares + 1, changes, np.minimum(changes, 10), 1 / (1 - shares)
    auto |= _AT_REST | {
        "habits": np.stack(habits, 1).flatten(),
        "negative_log_weight": auto["moments"].get("log_mean", 0.0),
        "positive_log_weight": auto["moments"].get("log_mean", 0.0),
        "rows": min(float(auto["rounds"]), _MOST_ROWS),
        "fair_labels": float(auto["rounds"]),
        "fair_loss": max(auto["usual_loss"], 0.0),
        "error_rate": min(max(auto["usual_loss"], 0.0) / 2 + 0.02, 0.5),
        "negative_labels": math.ceil(labels[0]),
        "positive_labels": math.ceil(labels[1]),
    }
