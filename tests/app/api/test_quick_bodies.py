"""The quick parser gives what the schema gives, or declines."""

import json
from itertools import product

import pytest

from app import limits
from app.api.quick_bodies import parse_quickly
from app.errors import ServiceError
from app.features.flattening import PLAIN
from app.schemas import requests
from app.schemas.base import validate

PREDICT = {"features": {"a": 1.5}, "text": "hi", "id": 7, "remember": False, "explain": True}
FEEDBACK = {"features": {"a": 2}, "text": None, "id": "a", "label": 1, "weight": 2, "amend": True}
SOUND = {
    requests.PredictRequest: {"model": "m", **PREDICT},
    requests.FeedbackRequest: {"model": "m", **FEEDBACK},
    requests.PredictBatchRequest: {"model": "m", "items": [PREDICT, {"text": ""}], "explain": True},
    requests.FeedbackBatchRequest: {"model": "m", "items": [{"id": 1, "label": "a"}, FEEDBACK]},
}
FIELDS = sorted({*PREDICT, *FEEDBACK, "model", "items", "other"})
VALUES = [None, True, False, 0, 1, 1.0, -1, 1e-7, 1e7, 10**30, "", "a", "1", [], [1], {}, {"a": 0}]
MISSING = object()


def meaning(schema, body):
    """With `repr`, since to Python True is 1."""
    own = [getattr(body, name) for name in schema.model_fields if name in ("model", "explain")]
    try:
        items = [sent.as_item(PLAIN) for sent in getattr(body, "items", [body])]
    except ServiceError as error:
        return str(error)
    return repr([own, getattr(body, "remember", None), items])


@pytest.mark.parametrize("schema", SOUND)
def test_a_sound_body_is_not_declined(schema):
    quick = parse_quickly(schema, json.dumps(SOUND[schema]).encode())
    assert meaning(schema, quick) == meaning(schema, validate(schema, SOUND[schema]))


@pytest.mark.parametrize("schema", SOUND)
def test_a_changed_body_is_read_alike_or_declined(schema):
    for field, value, in_an_item in product(FIELDS, [*VALUES, MISSING], [False, True]):
        body = json.loads(json.dumps(SOUND[schema]))
        changed = body["items"][-1] if in_an_item and "items" in body else body
        changed[field] = value
        if value is MISSING:
            del changed[field]
        if quick := parse_quickly(schema, json.dumps(body).encode()):
            assert meaning(schema, quick) == meaning(schema, validate(schema, body)), body


@pytest.mark.parametrize("schema", SOUND)
def test_no_schema_has_a_validator_that_its_twin_would_lack(schema):
    decorators = schema.__pydantic_decorators__  # an item's schema is a single request's base
    assert decorators.field_validators == {}
    assert list(decorators.model_validators) == ["_drop_surplus_keys"]  # of a body that is refused


def test_a_batch_past_the_limit_is_declined():
    body = {"model": "m", "items": [{"text": ""}] * (limits.BATCH_ITEMS + 1)}
    assert parse_quickly(requests.PredictBatchRequest, json.dumps(body).encode()) is None
