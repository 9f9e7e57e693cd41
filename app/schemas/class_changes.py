"""Renaming and merging classes. Each keeps its number, which is all that is stored of it."""

from collections.abc import Mapping
from typing import Any

from app import limits
from app.errors import InvalidInput, quoted
from app.schemas.base import validate
from app.schemas.classes import Class, Classes, as_key
from app.schemas.spec import Spec


def renamed(spec: Spec, new_names: Mapping[str, Class]) -> Spec:
    """A class that takes the name of another is merged into it. Doing it again changes nothing."""
    limits.check(len(new_names), limits.RENAMED_CLASSES, "names in 'rename_classes'")
    for old, new in new_names.items():
        if as_key(new) != old and as_key(new) in new_names:
            raise InvalidInput(
                f"'rename_classes' has {quoted(new)} as an old and as a new name. Send two PATCHes."
            )
    try:
        for old, new in new_names.items():
            spec = _with_one_renamed(spec, old, new)
    except InvalidInput as error:
        raise error.at("'rename_classes'") from None
    return spec


def with_merges_of(spec: Spec, earlier: Spec) -> dict[str, Class]:
    """Today's former classes, if only those were merged that were in an earlier spec."""
    keys = Classes(spec.classes).keys
    renames = {old: new for old, new in spec.former_classes.items() if old not in keys}
    return renames | {keys[old]: spec.classes[new] for old, new in earlier.merges().items()}


def _with_one_renamed(spec: Spec, old: str, new: Class) -> Spec:
    classes, merges, key = Classes(spec.classes, spec.former_classes), spec.merges(), as_key(new)
    if old not in classes.keys and old not in spec.former_classes:
        raise InvalidInput(f"{quoted(old)} is not one of the classes {classes}.")
    index = classes.index_of_key(old)
    if old in spec.former_classes:
        if (now := classes.keys[merges.get(index, index)]) != key:
            raise InvalidInput(f"{quoted(old)} is called {quoted(now)} by now.")
        return spec
    body = spec.as_dict()
    if key == old or key not in classes.keys:
        _rename(body, index, new)
    elif (into := classes.keys.index(key)) in merges:
        raise InvalidInput(f"{quoted(new)} was merged into another class, and keeps its name.")
    elif len(spec.classes) - len(merges) == 2:
        raise InvalidInput("A merge must leave two classes or more.")
    else:
        _merge(body, index, spec.classes[into], [classes.keys[merged] for merged in merges])
    return validate(Spec, body)


def _rename(body: dict[str, Any], index: int, new: Class) -> None:
    old, body["classes"][index] = as_key(body["classes"][index]), new

    def now(value: Class | None) -> Class | None:
        return new if value is not None and as_key(value) == old else value

    body["positive_class"] = now(body["positive_class"])
    body["retired_classes"] = list(map(now, body["retired_classes"]))
    if old in body["class_weights"]:
        body["class_weights"][as_key(new)] = body["class_weights"].pop(old)
    if rule := body["on_expiry"]:
        rule["label"] = now(rule["label"])
    former = {key: now(value) for key, value in body["former_classes"].items()} | {old: new}
    dropped = [as_key(new)]
    if len(former) > limits.CLASSES:  # the oldest name goes, unless it is that of a merged class
        keys = Classes(body["classes"]).keys
        dropped.append(next(key for key in former if key not in keys))
    body["former_classes"] = {key: value for key, value in former.items() if key not in dropped}


def _merge(body: dict[str, Any], index: int, into: Class, merged_before: list[str]) -> None:
    """The settings that name the class stay, so that they hold again if the merge is undone."""
    old, former = as_key(body["classes"][index]), body["former_classes"]
    for key in merged_before:
        former[key] = into if as_key(former[key]) == old else former[key]
    former[old] = into
