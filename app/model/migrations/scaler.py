"""To format 3: the scaler screens its values, and counts the strings that it took for codes."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

_OLD_FIELDS = 13
_VALUES, _NONZEROS, _MEAN, _VARIANCE, _PREVIOUS = 1, 2, 4, 5, 9
_SCREEN_BYTES, _IS_SETTLED_AT = 104, 52
_END_OF_NAME = b"\xff"
_NUMERIC_STRING = re.compile(rb"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_LONGEST_STRING = 64
_RECENT_ROWS = 2000


def add_outlier_state(saved: Any) -> None:
    """Of a `SavedState`. The statistics stay as they are, and so do the verdicts."""
    parts = saved["parts"]
    counts = np.array(parts["metrics"]["label_counts"], float)
    for contender in (parts, parts.get("contest")):
        if contender and (scaler := contender["learner"].get("scaler")):
            _add_screens(scaler)
            _count_codes(scaler["frequencies"])
            recent = counts * min(_RECENT_ROWS / max(counts.sum(), 1), 1)
            contender["learner"]["one_sided"] = {"label": 0, "length": 0, "counts": recent}


def _add_screens(scaler: Any) -> None:
    old = scaler["columns"].reshape(-1, _OLD_FIELDS)
    has_varied = (
        (old[:, _NONZEROS] < old[:, _VALUES])
        | (old[:, _MEAN] != 1)
        | (old[:, _VARIANCE] != 0)
        | (old[:, _PREVIOUS] != 1)
    )
    scaler["columns"] = np.column_stack([old, old[:, _VALUES], has_varied]).flatten()
    screens = np.zeros((has_varied.sum(), _SCREEN_BYTES), np.uint8)
    screens[:, _IS_SETTLED_AT] = 1  # or the next few values could overrule the statistics
    scaler["screens"] = screens.flatten()


def _count_codes(frequencies: Any) -> None:
    """Without the counts, a few stray numbers would turn a field of zip codes into a number."""
    names = frequencies["names"].tobytes()
    codes: defaultdict[bytes, float] = defaultdict(float)
    for name, raw in zip(names.split(_END_OF_NAME)[:-1], frequencies["raw"].tolist(), strict=True):
        field, equals, string = name.rpartition(b"=")
        is_category = equals and not name.startswith(b"word:")
        if is_category and len(string) <= _LONGEST_STRING and _NUMERIC_STRING.fullmatch(string):
            # Unless it is only digits, its first row does not count.
            count = raw if string.isdigit() else raw - 1 / frequencies["scale"]
            if count > 0:
                codes[field] += count
    names += b"".join(b"\\codes:" + field + _END_OF_NAME for field in codes)
    frequencies["names"] = np.frombuffer(names, np.uint8).copy()
    frequencies["raw"] = np.append(frequencies["raw"], list(codes.values()))
