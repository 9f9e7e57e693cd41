"""How a live model's spec may change."""

from app.errors import InvalidInput, quoted
from app.schemas.base import validate
from app.schemas.classes import Classes, as_json
from app.schemas.spec import FIXED_AT_CREATION, LiveSettings, Spec


def with_learner_of(spec: Spec, earlier: Spec) -> Spec:
    """Today's settings, around all that an earlier state of the model depends on."""
    fields = {*FIXED_AT_CREATION, "max_weights"}
    if len(spec.classes) > 2:
        fields.remove("positive_class")
    return validate(Spec, spec.as_dict() | earlier.model_dump(include=fields))


def continues(spec: Spec, earlier: Spec) -> bool:
    """Whether it numbers the other's classes as the other does."""
    own, others = ([*map(as_json, spec.classes)] for spec in (spec, earlier))
    return own[: len(others)] == others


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
    # A worker that has not seen this change would take its labels for the other class's.
    known = Classes(spec.classes)
    if taken := [value for key, value in new.items() if key not in old and value in known]:
        raise InvalidInput(
            f"{quoted(taken[0])} cannot be added: it spells one of the classes {known}."
        )
    body["classes"] = list((old | new).values())
    if len(body["classes"]) > 2:
        body["positive_class"] = None
    return validate(Spec, body)
