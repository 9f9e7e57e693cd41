"""Shifts as people read them, the likeliest cause first. They hold names and shares, no values."""

import json
from collections import Counter
from typing import NamedTuple

import numpy as np

from app.model.watching.fields import Form
from app.model.watching.gauges import Measure, measures_of, subjects_of
from app.model.watching.traffic import Traffic
from app.schemas.replies import Shift, ShiftKind, moment
from learners.kernels.arrays import Flags, Record

_MOST_LISTED = 20
_MOST_TOLD, _MOST_NAMED = 4, 10  # in an event: in whole sentences, and then by their fields alone

_RARE = 0.02  # a field in a smaller share of the predictions was not there before
_FORMS = {Form.NUMBER: "numeric", Form.CATEGORY: "categorical", Form.TEXT: "text"}
_RANKS: dict[ShiftKind, int] = {
    "missing": 0,
    "new": 0,
    "scale": 1,
    "presence": 2,
    "unknown": 3,
    "classes": 4,
    "scores": 5,
}


class Finding(NamedTuple):
    shift: Shift
    strength: float


def findings(traffic: Traffic, chosen: Flags) -> list[Finding]:
    found = []
    for index in np.flatnonzero(chosen):
        gauge = traffic.gauges.records[index]
        name, measure = traffic.names[int(subjects_of(gauge["key"]))], measures_of(gauge["key"])
        kind, field, message = _described(gauge, Measure(int(measure)), name)
        shift = Shift(kind, field, message, moment(int(gauge["since"])))
        found.append(Finding(shift, abs(float(gauge["excess"]))))
    return found


def listed(found: list[Finding]) -> list[Shift]:
    return _in_order(found)[:_MOST_LISTED]


def details(begun: list[Finding]) -> list[str]:
    """One event for all that began together."""
    if not (shifts := _in_order(begun)):
        return []
    sentences = [shift.message for shift in shifts[:_MOST_TOLD]]
    kinds = Counter(shift.kind for shift in shifts)
    if kinds["missing"] == kinds["new"] == 1:
        is_same = shifts[0].field == shifts[1].field
        sentences.insert(2, "Its type has changed." if is_same else "It may have been renamed.")
    rest = [_quoted(shift.field) for shift in shifts[_MOST_TOLD:] if shift.field is not None]
    if named := ", ".join(rest[:_MOST_NAMED]):
        more = f", and {len(rest) - _MOST_NAMED} more" if len(rest) > _MOST_NAMED else ""
        sentences.append(f"Other fields have shifted too: {named}{more}.")
    return [" ".join(sentences)]


def _in_order(found: list[Finding]) -> list[Shift]:
    """Missing and new fields take turns, so that even the first two read as a rename."""
    turns, ranked = Counter[ShiftKind](), []
    for shift, _ in sorted(found, key=lambda own: (-own.strength, own.shift.field or "")):
        turns[shift.kind] += 1
        rank = shift.field is None, _RANKS[shift.kind], turns[shift.kind], shift.kind
        ranked.append((rank, shift))
    return [shift for _, shift in sorted(ranked, key=lambda pair: pair[0])]


def _described(gauge: Record, measure: Measure, name: str) -> tuple[ShiftKind, str | None, str]:
    level, usual, form = float(gauge["level"]), float(gauge["mean"]), Form(gauge["form"])
    field = f"{_FORMS[form]} field {_quoted(name)}"
    now, against = _percent(level), f"against {_percent(usual)} before."
    match measure:
        case Measure.PRESENCE if level < usual:
            gaps = f"{_percent(1 - level)} of recent predictions, against {_percent(1 - usual)}"
            return "missing", name, f"The {field} is missing from {gaps} before."
        case Measure.PRESENCE if usual < _RARE:
            return "new", name, f"The {field} is new, and is in {now} of recent predictions."
        case Measure.PRESENCE:
            return "presence", name, f"The {field} is in {now} of recent predictions, {against}"
        case Measure.SIZE:
            size = _times(level - usual, "large")
            return "scale", name, f"The {field} is {size} as before. Has its unit changed?"
        case Measure.LENGTH:
            return "scale", name, f"The {field} is {_times(level - usual, 'long')} as before."
        case Measure.UNKNOWN:
            what = f"{now} of the {'words' if form == Form.TEXT else 'values'} of the {field}"
            return "unknown", name, f"The model does not know {what}, {against}"
        case Measure.ALL_UNKNOWN:
            return "unknown", None, f"The model does not know {now} of the features, {against}"
        case Measure.ANSWER:
            share = f"{now} of recent predictions"
            return "classes", None, f"The class {_quoted(name)} is the answer to {share}, {against}"
        case Measure.CONFIDENCE:
            now, before = (_percent(1 / (1 + 2**-odds)) for odds in (level, usual))
            sure = f"a probability of {now}, against {before} before"
            return "scores", None, f"The likeliest class typically has {sure}."


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _percent(share: float) -> str:
    """
    >>> [_percent(share) for share in (-1e-9, 0.004, 0.217, 1)]
    ['0%', '0.4%', '22%', '100%']
    """
    percent = abs(100 * share)
    return f"{round(percent, 1 if min(percent, 100 - percent) < 1 else 0):g}%"


def _times(doublings: float, adjective: str) -> str:
    """
    >>> _times(6.7, "large"), _times(-3.3, "long")
    ('about 100 times as large', 'about 1/10 as long')
    """
    factor = float(f"{2 ** min(abs(doublings), 1000):.1g}")
    shown = f"{factor:,.0f}" if factor < 1e12 else f"{factor:g}"
    return (
        f"about {shown} times as {adjective}"
        if doublings > 0
        else f"about 1/{shown} as {adjective}"
    )
