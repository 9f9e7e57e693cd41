"""Validating an imported state before any worker loads it.

A checksum proves only that a file has not changed since it was written. The content needs checking
too, because the kernels check no bounds and one NaN would spread to every weight.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from app import limits
from app.model.chances import Chances, Likeliest
from app.model.classifier import Classifier, Labels
from app.model.model import Model
from app.model.records import Review, SavedState, Served
from app.model.stats import stats_of
from app.service.exported_ids import USED_ID, Ids
from app.store.protocol import Cursor
from learners.base import HEAVIEST_ROW, LIGHTEST_ROW
from learners.sparse.rows import PackedRow, Rows

_LARGEST_COUNT = 2**52  # Lua's numbers are exact up to here
_LARGEST_POSITION = 10**13  # Redis's JSON keeps 14 digits
_LARGEST_NUMBER = 1e290
_FEATURES_IN_A_ROW = 1000

# The parts of a state that may hold special values, named by the ends of their paths.
_MAY_BE_NAN = ("log_odds",)
_MAY_BE_ABSENT = ("contest", "shadow", "history", "last_drift", "trees", "discriminant", "blend")
_MAY_BE_INFINITE = ("p_min",)
_MAY_BE_MINUS_ONE = ("history/labels",)


class InvalidState(Exception):
    pass


def model_of(saved: SavedState) -> Model:
    if not 0 <= saved.position < _LARGEST_POSITION:
        raise InvalidState("its revision is out of range")
    _check_numbers(saved.parts)
    cursor = Cursor("", saved.position)
    try:
        with np.errstate(all="ignore"):
            trial = Model.restored(saved, cursor)
            _check_same(saved.parts, trial.save().parts)
            _exercise(trial)
            _check_numbers(trial.save().parts)
    except InvalidState:
        raise
    except Exception as error:
        raise InvalidState(f"its state does not fit its spec ({type(error).__name__})") from error
    return Model.restored(saved, cursor)


def check_ids(model: Model, ids: Ids) -> None:
    classes = range(len(model.classes.values))
    if not all(0 <= count < _LARGEST_COUNT for count in ids.counts):
        raise InvalidState("a count is out of range")
    is_whole = len(ids.used) % USED_ID.itemsize == 0
    if not (is_whole and (np.frombuffer(ids.used, USED_ID)["label"] < len(classes)).all()):
        raise InvalidState("a used id is malformed")
    for id, since, served in ids.waiting:
        if not (
            _is_id(id)
            and 0 < since < _LARGEST_COUNT
            and 0 <= served.serial < _LARGEST_COUNT
            and served.answer in classes
            and _has_sound_chances(served)
            and all(map(math.isfinite, [served.score, *_numbers_in(served.probabilities)]))
            and (served.review is None or _has_sound_shares(served.review))
            and _is_row(served.row)
            and (served.other_row is None or _is_row(served.other_row[1]))
        ):
            raise InvalidState("a waiting prediction is malformed")
    if ids.held.keys() - {id for id, _, _ in ids.waiting}:
        raise InvalidState("a held label has no waiting prediction")
    for held in ids.held.values():
        if not (
            held.label in classes
            and LIGHTEST_ROW <= held.weight <= HEAVIEST_ROW
            and (held.row is None or _is_row(held.row))
            and (held.other_row is None or _is_row(held.other_row[1]))
        ):
            raise InvalidState("a held label is malformed")


def _is_id(id: str) -> bool:
    return 0 < len(id) <= limits.ID_CHARACTERS


def _has_sound_chances(served: Served) -> bool:
    own = served.probabilities
    if not served.answer < len(own) <= limits.CLASSES:
        return False
    return not isinstance(own, Likeliest) or (own.is_well_formed() and served.answer in own.classes)


def _has_sound_shares(review: Review) -> bool:
    return 0 <= review.sample_share <= 1 and 0 <= review.wanted_share <= 1


def _numbers_in(chances: Chances) -> list[float]:
    if isinstance(chances, Likeliest):
        return [chances.rest, *chances.chances]
    return [chance or 0 for chance in chances]


def _is_row(row: PackedRow) -> bool:
    try:
        Rows.from_packed([row])
        return PackedRow.from_dict(row.to_dict()) == row._replace(meaning=b"")
    except ValueError:
        return False


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, f"{path}/{key}")
    else:
        yield path, value


def _check_numbers(parts: dict[str, Any]) -> None:
    for path, value in _leaves(parts):
        if value is None and path.endswith(_MAY_BE_ABSENT):
            continue
        if not isinstance(value, int | float | np.ndarray):
            raise InvalidState(f"{path[:200]} is not a number")
        numbers = np.asarray(value)
        if numbers.dtype.kind != "f":
            least = -1 if path.endswith(_MAY_BE_MINUS_ONE) else 0
            is_sound = (numbers >= least) & (numbers < _LARGEST_COUNT)
        else:
            is_sound = np.abs(numbers.astype(np.float64)) < _LARGEST_NUMBER
            is_sound |= np.isnan(numbers) & path.endswith(_MAY_BE_NAN)
            is_sound |= np.isposinf(numbers) & path.endswith(_MAY_BE_INFINITE)
        if not np.all(is_sound):
            raise InvalidState(f"{path[:200]} holds NaN, infinity or a number out of range")


def _check_same(read: dict[str, Any], written: dict[str, Any]) -> None:
    """Check that the state survives being restored and saved again.

    A repeated name, a wrong length or a wrong type would change on that round trip.
    """
    again = dict(_leaves(written))
    if missing := again.keys() - dict(_leaves(read)).keys():
        raise InvalidState(f"{min(missing)} is missing")
    for path, value in _leaves(read):
        first, second = np.asarray(value), np.asarray(again.get(path))
        is_same = first.dtype == second.dtype and first.shape == second.shape
        if not (is_same and (value is None or first.tobytes() == second.tobytes())):
            raise InvalidState(f"{path[:200]} does not fit the rest")


def _exercise(model: Model) -> None:
    """Learn and predict with every stored feature, so that a bad state fails now and not later."""
    for classifier in model.contenders:
        for index in range(model.vectors):
            _try_features_of(classifier, index)
    stats_of(model, "")


def _try_features_of(classifier: Classifier, class_index: int) -> None:
    table = classifier.weight_table(class_index)
    names = [*map(bytes.decode, table.names.encoded(np.arange(len(table.raw)))), "one more"]
    starts = range(0, len(names), _FEATURES_IN_A_ROW)
    rows = Rows.from_dicts(dict.fromkeys(names[at : at + _FEATURES_IN_A_ROW], 1) for at in starts)
    labels = Labels(
        np.full(len(rows), class_index), np.ones(len(rows)), np.zeros(len(rows), np.int8)
    )
    verdicts = [*classifier.learn(rows, labels)[0], *classifier.decide(rows)]
    numbers = [n for own in verdicts for n in (own.score, *_numbers_in(own.probabilities))]
    if not (np.abs([*numbers, *(table.scale * table.raw)]) < _LARGEST_NUMBER).all():
        raise InvalidState("its weights or scores overflow")
