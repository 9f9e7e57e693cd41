"""To format 3: `auto` has one learner for all its classes, and members beside its weights."""

import json
import re
from typing import Any

import numpy as np

from app.model.migrations.auto import contenders

_END_OF_NAME = b"\xff"
_TIMESTAMP = re.compile(rb"=\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_OLD_EXPERTS, _OLD_PRIOR_VARIANCE = 8, 0.4
_PRIOR_VARIANCES = np.array([0.4, 0.02])
_MIX, _MIX_OF_MEANS = np.array([0.3, 0.3, 0.0, 0.1]), 0.6
_RECENT_LABELS = 5000

_NO_MISSES = dict.fromkeys(("proof", "tested", "usual_misses", "alarm"), 0.0)
_AT_REST = {
    **_NO_MISSES,
    **dict.fromkeys(("run_class", "changing_for", "settling_for"), 0),
    **dict.fromkeys(("run_length", "sorted_share", "usual_lead", "misses", "sure_misses"), 0.0),
}


def join_classes(saved: Any) -> None:
    """Of a `SavedState` whose `auto` has its slow weights. Every weight stays as it is."""
    for contender, spec in contenders(saved["parts"], json.loads(saved["spec"]["json"])):
        counts = contender["calibrator"].get("label_counts")
        _join_within(contender, "learner", counts if spec["learner"]["kind"] == "auto" else None)


def add_members(saved: Any) -> None:
    """They start blank, and have no say until they have learned."""
    for contender, spec in contenders(saved["parts"], json.loads(saved["spec"]["json"])):
        if spec["learner"]["kind"] == "auto" and spec["preprocess"] == "auto":
            scaled = contender["learner"]
            core = scaled["main"].get("main", scaled["main"])
            fragmented = {
                "texts": 0,
                "long_share": 0.0,
                "negatives": core.get("negative_labels", 0),
                "positives": core.get("positive_labels", 0),
                "main": scaled["main"],
            }
            blank = dict.fromkeys(("trees", "discriminant", "blend"))
            names = scaled["scaler"]["frequencies"]["names"].tobytes()
            scaled["keeps_all_times"] = bool(_TIMESTAMP.search(names))
            review = {"rows_left": 1, "had_opinion": False, "are_complaints": False}
            scaled["main"] = blank | {"main": fragmented, "is_swapped": False, "review": review}
            scaled["main"]["hints"] = {"keys": np.zeros(0, np.uint32), "gains": np.zeros(0)}


def _join_within(parent: Any, key: str, counts: Any) -> None:
    """`counts` has the labels of each class, or is None for a learner that stays as it is."""
    if not (learner := parent.get(key)):
        return
    learner.pop("rows_to_settle", None)
    if "members" in learner and counts is not None:
        parent[key] = _joined(learner["members"], learner["signs"], counts)
    for inner in ("main", "shadow"):
        _join_within(learner, inner, counts)


def _joined(members: list[Any], signs: Any, counts: Any) -> dict[str, Any]:
    numbers: dict[bytes, int] = {}
    parts = []
    for index, (auto, sign) in enumerate(zip(members, signs, strict=True)):
        (kept,) = auto["slow_weight"].nonzero()
        names = auto["weights"]["names"].tobytes().split(_END_OF_NAME)
        features = np.array([numbers.setdefault(names[at], len(numbers)) for at in kept], np.int64)
        doubts = auto["variances"][::_OLD_EXPERTS][kept] / _OLD_PRIOR_VARIANCE
        own = np.full(len(kept), index), sign * auto["slow_weight"][kept], auto["count"][kept]
        parts.append((features, *own, doubts))
    features, classes, weights, touches, doubts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(features, kind="stable")
    rows_of_features = np.zeros(len(numbers), np.float32)
    np.maximum.at(rows_of_features, features, touches)

    labels = float(counts.sum())
    recent = counts * min(_RECENT_LABELS / max(labels, 1), 1)
    shares = (recent + 1) / (min(labels, _RECENT_LABELS) + np.count_nonzero(counts) + 1)
    beliefs = {
        "touches": touches,
        "hits": rows_of_features[features] * shares[classes],  # as if no class stood out
        "means": np.repeat(weights[:, None] / _MIX_OF_MEANS, 3, axis=1),
        "variances": np.maximum(doubts[:, None], 0.002) * _PRIOR_VARIANCES,
    }
    return _AT_REST | {
        "rows": labels,
        "remix_at": labels,
        "recent": min(labels, float(_RECENT_LABELS)),
        "seen_classes": int(np.count_nonzero(counts)),
        "names": np.frombuffer(b"".join(name + _END_OF_NAME for name in numbers), np.uint8).copy(),
        "features": {
            "size": np.bincount(features, minlength=len(numbers)).astype(np.int32),
            "count": rows_of_features,
            "seen_at": np.full(len(numbers), labels),
        },
        "pair_classes": classes[order].astype(np.uint16),
        "pair_weights": weights[order].astype(np.float32),
        "beliefs": {name: own[order].astype(np.float32).flatten() for name, own in beliefs.items()},
        "classes": {"labels": counts.astype(np.float64), "recent": recent.astype(np.float64)}
        | {name: np.zeros(len(counts)) for name in _NO_MISSES},
        "stack": {"coefficients": _MIX.copy(), "covariance": (0.005 * np.eye(4)).flatten()},
        "applied_mix": _MIX.copy(),
        "moments": {"rows": 0, "log_mean": 0.0, "first": 0.0, "second": 0.0},
        "capped": sum(auto["weights"]["capped"] for auto in members),
    }
