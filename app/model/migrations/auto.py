"""Format 3 gives `auto` slow weights, and the means to judge labels."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from learners.kernels.arithmetic import log

_EXPERTS = 8
_MIX_IN_A_BURST = np.array([0.4, 0.4, 0, 0, 0, 0, 0, 0])
_INTERCEPT, _INTERCEPT_VALUE = b"\\intercept", 1.5
_MOST_ROWS = 2.0**24

_NO_DELIVERIES = {
    **dict.fromkeys(("last_serial", "last_confirmed", "last_mistaken", "excuses"), 0),
    **dict.fromkeys(("assumed_for", "run_class", "run_length"), 0),
    **{"usual_gap": 1.0, "recent_gap": 1.0, "excess": 0.08, "usual_run": 0.0},
}
_NO_MOMENTS = {"rows": 0, "log_mean": 0.0, "first": 0.0, "second": 0.0}
_AT_REST = {
    **dict.fromkeys(("run_class", "negative_witnesses", "positive_witnesses"), 0),
    **dict.fromkeys(("is_burst", "are_complaints", "is_changing"), False),
    **dict.fromkeys(("run_length", "burst_evidence", "surprise", "caution", "fairness"), 0.0),
    **dict.fromkeys(("lead", "sudden_lead", "recent_lead", "known_entries", "recent_entries"), 0.0),
    **dict.fromkeys(("contradictions", "negative_contradictions", "positive_contradictions"), 0.0),
}


def add_slow_weights(saved: Any) -> None:
    """They start as the weights that were answering, so the answers stay the same."""
    parts, spec = saved["parts"], json.loads(saved["spec"]["json"])
    parts["deliveries"] = dict(_NO_DELIVERIES)
    for contender, own_spec in contenders(parts, spec):
        is_burst = contender.pop("bursts")["test"].get("is_burst", False)
        if own_spec["learner"]["kind"] != "auto":
            continue
        counts = contender["calibrator"].get("label_counts", contender.get("label_counts"))
        for auto, own, sign in _cores(contender["learner"], spec):
            auto["slow_weight"] = _mixed(auto, _MIX_IN_A_BURST if is_burst else auto["blend_mix"])
            _add_judgement(auto, [int(counts.sum() - counts[own]), int(counts[own])][::sign])


def adopt_fast_weights(parts: Any, spec: Any) -> None:
    """After an older release's log is learned. It had answered with the fast weights."""
    for contender, own_spec in contenders(parts, spec):
        if own_spec["learner"]["kind"] == "auto":
            for auto, _, _ in _cores(contender["learner"], spec):
                if not (auto["is_burst"] or auto["are_complaints"]):
                    auto["slow_weight"] = _mixed(auto, auto["blend_mix"])


def remove_class_weights(parts: Any, spec: Any) -> None:
    """They had weighed the rows, and now shift the scores."""
    for contender, own_spec in contenders(parts, spec):
        is_shifted = own_spec["learner"]["kind"] == "auto" and own_spec["preprocess"] == "auto"
        if is_shifted and spec.get("class_weights"):
            for auto, own, sign in _cores(contender["learner"], spec):
                _remove_from_intercept(auto, sign * _shift(spec, own))
                _remove_from_counts(auto)
            for many in _joined_cores(contender["learner"]):
                _remove_from_intercepts(many, spec)


def contenders(parts: Any, spec: Any) -> Iterator[tuple[Any, Any]]:
    yield parts, spec
    if parts.get("contest"):
        yield parts["contest"], spec["challenger"]


def _cores(learner: Any, spec: Any) -> Iterator[tuple[Any, int, int]]:
    """Each with its class, and −1 if it stands for the rest."""
    if "weights" in learner:
        yield learner, spec["classes"].index(spec["positive_class"]), 1
    for index, member in enumerate(learner.get("members", ())):
        yield member, index, int(learner["signs"][index])
    for inner in filter(None, (learner.get("main"), learner.get("shadow"))):
        yield from _cores(inner, spec)


def _joined_cores(learner: Any) -> Iterator[Any]:
    if "pair_classes" in learner:
        yield learner
    for inner in filter(None, (learner.get("main"), learner.get("shadow"))):
        yield from _joined_cores(inner)


def _mixed(auto: Any, mix: Any) -> Any:
    means = auto["means"].reshape(-1, _EXPERTS)
    weights = np.zeros(len(means))
    for expert in range(_EXPERTS):  # in turn, so that every processor rounds alike
        is_known = auto["seen_at"] >= auto["born_at"][expert]
        weights += mix[expert] * means[:, expert].astype(np.float64) * is_known
    return weights.astype(np.float32)


def _shift(spec: Any, index: int) -> float:
    """What class weights now add to a class's score."""
    keys = [value if isinstance(value, str) else json.dumps(value) for value in spec["classes"]]
    logs = [log(spec["class_weights"].get(key, 1.0)) for key in keys]
    return logs[index] - (logs[1 - index] if len(logs) == 2 else 0.0)


def _remove_from_intercept(auto: Any, shift: float) -> None:
    names, mix = auto["weights"]["names"].tobytes().split(b"\xff"), auto["blend_mix"]
    if _INTERCEPT in names:
        at, change = names.index(_INTERCEPT), shift / _INTERCEPT_VALUE
        mix = mix * (auto["seen_at"][at] >= auto["born_at"])
        auto["slow_weight"][at] -= change
        auto["means"].reshape(-1, _EXPERTS)[at] -= change * mix / max(math.fsum(mix * mix), 1e-3)


def _remove_from_intercepts(many: Any, spec: Any) -> None:
    names, sizes = many["names"].tobytes().split(b"\xff"), many["features"]["size"]
    if _INTERCEPT in names:
        at, mix = names.index(_INTERCEPT), many["applied_mix"][:3]
        for pair in range(sizes[:at].sum(), sizes[: at + 1].sum()):
            change = _shift(spec, many["pair_classes"][pair]) / _INTERCEPT_VALUE
            many["pair_weights"][pair] -= change
            many["beliefs"]["means"].reshape(-1, 3)[pair] -= change * mix / math.fsum(mix * mix)


def _remove_from_counts(auto: Any) -> None:
    labels = auto["negative_labels"], auto["positive_labels"]
    recent = (auto["negatives"] + auto["positives"]) / max(sum(labels), 1)
    auto["negatives"], auto["positives"] = (recent * count for count in labels)
    auto["moments"], auto["habits"] = dict(_NO_MOMENTS), _habits(auto)
    auto["negative_log_weight"] = auto["positive_log_weight"] = 0.0


def _habits(auto: Any) -> Any:
    """As of labels that have come in no particular order."""
    recent = np.array([auto["negatives"], auto["positives"]])
    shares = (recent + 1) / (recent[0] + recent[1] + 2)
    changes = recent * (1 - shares) + 1
    habits = recent + 1, recent * shares + 1, changes, np.minimum(changes, 10), 1 / (1 - shares)
    return np.stack(habits, 1).flatten()


def _add_judgement(auto: Any, labels: list[int]) -> None:
    """As of labels that have been fair."""
    loss, log_weight = max(auto["usual_loss"], 0.0), auto["moments"].get("log_mean", 0.0)
    auto |= _AT_REST | {
        "count": np.minimum(auto["count"], _MOST_ROWS).astype(np.float32),
        "habits": _habits(auto),
        "negative_log_weight": log_weight,
        "positive_log_weight": log_weight,
        "rows": min(float(auto["rounds"]), _MOST_ROWS),
        "fair_labels": float(auto["rounds"]),
        "fair_loss": loss,
        "error_rate": min(loss / 2 + 0.02, 0.4),
        # Format 1 did not count them at first.
        "negative_labels": max(labels[0], math.ceil(auto["negatives"])),
        "positive_labels": max(labels[1], math.ceil(auto["positives"])),
    }
