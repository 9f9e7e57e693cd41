"""How a live model's spec may change."""

from typing import Any

from app.errors import InvalidInput, quoted
from app.schemas.base import validate
from app.schemas.class_changes import renamed, with_merges_of
from app.schemas.classes import Classes, as_json, as_key
from app.schemas.requests import ModelChanges
from app.schemas.spec import FIXED_AT_CREATION, LiveSettings, Spec


def with_learner_of(spec: Spec, earlier: Spec) -> Spec:
    """Today's settings, around all that an earlier state of the model depends on."""
    body = spec.as_dict() | earlier.model_dump(include={*FIXED_AT_CREATION, "max_weights"})
    positive = earlier.positive_index() if len(spec.classes) == 2 else None
    body["positive_class"] = None if positive is None else spec.classes[positive]
    return validate(Spec, body | {"former_classes": with_merges_of(spec, earlier)})


def for_rebuild(spec: Spec, changes: dict[str, Any]) -> Spec:
    """With any fields changed. Another learner brings its own defaults, as on a new model."""
    if "classes" in changes:
        spec = patched(spec, validate(ModelChanges, {"classes": changes["classes"]}))
    body = spec.as_dict()
    if "learner" in changes and changes["learner"]["kind"] != spec.learner.kind:
        del body["preprocess"], body["max_weights"], body["encoder"]
    return validate(Spec, body | {key: changes[key] for key in changes.keys() - {"classes"}})


def patched(spec: Spec, changes: ModelChanges) -> Spec:
    """Classes are renamed first, so the other changes use their new names."""
    spec = renamed(spec, changes.rename_classes)
    if "classes" not in changes.model_fields_set:
        return changed(spec, changes)
    merged = [spec.classes[number] for number in spec.merges()]
    merged_keys = set(map(as_key, merged))
    if listed := [value for value in changes.classes if as_key(value) in merged_keys]:
        into = spec.former_classes[as_key(listed[0])]
        raise InvalidInput(
            f"{quoted(listed[0])} was merged into {quoted(into)}. Leave it out of 'classes'."
        )
    return changed(spec, changes.model_copy(update={"classes": changes.classes + merged}))


def continues(spec: Spec, earlier: Spec) -> bool:
    """Whether it numbers the other's classes as the other does."""
    return len(spec.classes) >= len(earlier.classes) and all(
        as_json(own) in (as_json(other), as_json(spec.former_classes.get(as_key(other), other)))
        for own, other in zip(spec.classes, earlier.classes, strict=False)
    )


def changed(spec: Spec, changes: LiveSettings) -> Spec:
    """Classes keep their places, since the log and the waiting predictions number them."""
    body = spec.as_dict() | changes.model_dump(
        exclude_unset=True, include=set(LiveSettings.model_fields)
    )
    old, new = ({as_json(c): c for c in listed} for listed in (spec.classes, body["classes"]))
    if missing := [value for key, value in old.items() if key not in new]:
        raise InvalidInput(
            f"'classes' lacks {quoted(missing[0])}. A class cannot be removed: keep it there, "
            "and list it in 'retired_classes' too."
        )
    known = Classes(spec.classes)
    if taken := [value for key, value in new.items() if key not in old and value in known]:
        raise InvalidInput(
            f"{quoted(taken[0])} cannot be added: it spells one of the classes {known}."
        )
    body["classes"] = list((old | new).values())
    for added in new.keys() - old.keys():
        body["former_classes"].pop(as_key(new[added]), None)
    if len(body["classes"]) > 2:
        body["positive_class"] = None
    return validate(Spec, body)
