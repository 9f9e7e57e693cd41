"""To format 3: the counts and metrics move to a scoreboard, which also judges the labels."""

import json
from typing import Any

import numpy as np

_COUNTS = ("unlearned_labels", "amended_labels", "assumed_labels", "reported_mistakes")
_YOUNG = 200


def add_scoreboard(saved: Any) -> None:
    """Takes the plain data of a `SavedState`."""
    parts, classes = saved["parts"], len(json.loads(saved["spec"]["json"])["classes"])
    metrics = parts.pop("metrics")
    labels = sum(metrics["label_counts"])
    counts = {name: parts["tally"].pop(name, 0) for name in _COUNTS}
    parts["scoreboard"] = {
        "metrics": [metrics],
        "fairness": _fairness(metrics, classes),
        "counts": counts | {"labels": labels, "mature_answers": max(labels - _YOUNG, 0)},
        "sureness": {"labels": 0, "recent": _recent(np.zeros(0), np.zeros(0))},
        "misses": [0] * classes,
        "reviewed_revision": saved["position"],
    }
    if contest := parts.get("contest"):
        contest["fairness"] = _fairness(contest["metrics"][0], classes)


def _recent(labels: Any, answers: Any) -> dict[str, Any]:
    unknown = {"confidences": "H", "sources": "B", "serials": "q", "marks": "B"}
    unknown |= {"wanted_shares": "H", "sample_shares": "H"}
    known = {"labels": labels.astype(np.uint16), "answers": answers.astype(np.uint16)}
    return known | {name: np.zeros(len(labels), code) for name, code in unknown.items()}


def _fairness(metrics: Any, classes: int) -> dict[str, Any]:
    """How these labels came was not kept, so they count as sent with their instances."""
    counts = list(metrics["label_counts"])
    total = sum(counts)
    labels, answers = np.divmod(metrics["window"].astype(np.int64), classes)
    changes = max(total - 1, 0) - metrics["repeats"]
    if_shuffled = total - sum(count * count for count in counts) / max(total, 1)
    is_sorted = if_shuffled >= 15 and changes < 0.05 * if_shuffled
    has_runs = not is_sorted and if_shuffled >= 100 and changes < 0.5 * if_shuffled
    return {
        "counts": counts,
        "recent": _recent(labels, answers),
        "totals": {
            "labels": total,
            "served": 0,
            "untraced": total,
            "highest_serial": 0,
            "in_runs": total if has_runs else 0,
            "unfair_learning": total if is_sorted else 0,
            "unfair_served": 0,
            "usual_confidence": 0,
            "run_answer": 0,
            "right_before_run": 0,
            "most_due_in_run": 0,
            "reviewed_at": max(total - len(labels), 0),  # so that the next point has a review
            "mistakes_since": 0,
            "was_fair": 1,
        },
    }
