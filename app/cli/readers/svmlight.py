"""svmlight: `label index:value index:value … # comment`. Index 7 is the feature named "7"."""

import re
from typing import Any

from app.errors import quoted

_NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_NUMERIC_LABEL = re.compile(_NUMBER, re.ASCII)
_WORD_LABEL = re.compile(r"[\w-]+")
_PAIR = re.compile(rf"0*(\d+):({_NUMBER})", re.ASCII)
_FORM = "An svmlight line reads like '-1 3:0.5 7:2'; the other format is JSON Lines."


def parse(line: str) -> tuple[dict[str, Any], list[str]]:
    label, *pairs = line.partition("#")[0].split()
    item: dict[str, Any] = {"label": _label(label)}
    ignored = [pairs.pop(0)[:3]] if pairs and pairs[0].startswith("qid:") else []
    features: dict[str, float] = {}
    for pair in pairs:
        if not (match := _PAIR.fullmatch(pair)):
            raise ValueError(f"{quoted(pair)} is not index:value. {_FORM}")
        # A repeated index adds up, as it does in a sparse matrix.
        features[match[1]] = features.get(match[1], 0.0) + float(match[2])
    return item | {"features": features}, ignored


def _label(text: str) -> float | str:
    if _NUMERIC_LABEL.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if _WORD_LABEL.fullmatch(text):
        return text
    raise ValueError(f"{quoted(text)} is not a label. {_FORM}")
