"""Every change to what is stored, by format. The rest of the code knows only today's.

A step takes a record as plain data and changes it in place. It never uses today's classes, so it
needs no edit when they change. The stores migrate their own layouts.
"""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from app.model.migrations.auto import add_slow_weights, adopt_fast_weights, remove_class_weights
from app.model.migrations.members import add_members, join_classes
from app.model.migrations.scaler import add_outlier_state
from app.model.migrations.stats import add_scoreboard
from app.model.migrations.words import fold_row, fold_stored_words
from app.store.used_ids import digest

Step = Callable[[Any], None]


def steps_for(kind: str, version: int, log_follows: bool = False) -> list[Step]:
    """What brings a record up to date, by the name of its class."""
    steps = [own[kind] for since, own in _STEPS.items() if version < since and kind in own]
    if kind == "SavedState" and not log_follows:
        steps.append(lambda saved: finish(saved["parts"], saved["spec"]["json"], version))
    return steps


def live_spec(spec: str, version: int, submitted: str) -> str:
    """A model's spec with the defaults that have changed, unless its owner had asked for them."""
    fields, asked = json.loads(spec), json.loads(submitted)
    for since, defaults in _DEFAULTS.items():
        for field, (old, new) in defaults.items():
            if version < since and fields[field] == old != asked.get(field):
                fields[field] = new
    if version < 3:  # its owner has not agreed to raw instances being kept
        fields["max_examples"] = 0
    return json.dumps(fields)


def finish(parts: Any, spec: str, version: int, *, has_learned_log: bool = False) -> None:
    """The last step for a state. The tail of an older release's log is learned before it."""
    if version < 3:
        if has_learned_log:
            adopt_fast_weights(parts, json.loads(spec))
        remove_class_weights(parts, json.loads(spec))


# To format 2


def _add_missing_parts(saved: Any) -> None:
    """Format 1 had gained these by its end."""
    parts, classes = saved["parts"], len(json.loads(saved["spec"]["json"])["classes"])
    parts.setdefault("moments", {})
    parts.setdefault("bursts", {"test": {"previous": -1}, "counts": np.ones(3 * classes)})
    parts.setdefault("label_counts", np.ones(2, np.int64))
    parts["metrics"].setdefault("log_odds", np.full(len(parts["metrics"]["window"]), math.nan))


# To format 3


def _convert_served(served: Any) -> None:
    _list_probabilities(served)
    fold_row(served[0])


def _convert_event(event: Any) -> None:
    if event["type"] == "label":
        fold_row(event["row"])
    else:
        _convert_spec(event)


def _convert_spec(spec: Any) -> None:
    """The model has learned each spelling of a category by itself."""
    spec["json"] = json.dumps(json.loads(spec["json"]) | {"fold_categories": False})


def _list_probabilities(served: Any) -> None:
    """Format 1 began with only the positive class's, and format 2 passed those on."""
    _, answer, score, chance, _ = served
    if not isinstance(chance, list):
        positive = answer if score > 0 else 1 - answer
        served[3] = [chance if index == positive else 1 - chance for index in (0, 1)]


def _convert_state(saved: Any) -> None:
    _convert_spec(saved["spec"])
    add_slow_weights(saved)
    fold_stored_words(saved)
    add_outlier_state(saved)
    add_scoreboard(saved)
    join_classes(saved)
    add_members(saved)
    _add_lineage(saved)


def _add_lineage(saved: Any) -> None:
    saved["lineage"] = {"has_unkept_past": True, "rolled_back": [[0, saved["position"]]]}
    counts = dict.fromkeys(("labels", "run_class", "run_length", "is_sorted", "changes"), 0)
    saved["parts"]["runs"] = counts | {"changes_by_chance": 0.0, "counts": np.zeros(0, np.int64)}


def _convert_export(export: Any) -> None:
    _convert_state(export["state"])
    spec = export["state"]["spec"]
    finish(export["state"]["parts"], spec["json"], 2)
    spec["json"] = live_spec(spec["json"], 2, export["submitted"])
    if ids := export["ids"]:
        ids["used"] = b"".join(digest(id) + int(label).to_bytes(2) for id, label in ids["used"])
        for _, _, served in ids["waiting"]:
            _convert_served(served)


# By the format that brought them.
_STEPS: dict[int, dict[str, Step]] = {
    2: {"SavedState": _add_missing_parts},
    3: {
        "StoredSpec": _convert_spec,
        "Origin": lambda origin: _convert_spec(origin["spec"]),
        "Served": _convert_served,
        "Event": _convert_event,
        "SavedState": _convert_state,
        "Export": _convert_export,
    },
}
_DEFAULTS: dict[int, dict[str, tuple[Any, Any]]] = {
    3: {
        "max_pending": (100_000, None),
        "max_pending_bytes": (256 << 20, None),
        "max_labelled_ids": (200_000, 5_000_000),
    },
}
