import json
import math

import pytest

from app import limits
from app.errors import InvalidInput, TooLarge
from app.features.flattening import PLAIN
from app.schemas.decoding import convert, decode
from app.schemas.instances import FeedbackBatchRequest, PredictBatchRequest

SOUND = {"text": "x", "label": 1}


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"text": "x", "lable": 1}, "'items[3].lable' is not a known field."),
        ({"text": "x"}, "'items[3].label' is required."),
        (None, "'items[3]' must be a JSON object."),
        (SOUND | {"amend": 1}, "'items[3].amend' must be a boolean, but is an integer."),
        (SOUND | {"id": ""}, "'items[3].id' must be a string of length >= 1."),
        (SOUND | {"id": 1.0}, "'items[3].id' must be an integer or a string or null, but is a"),
        (SOUND | {"weight": 0}, "'items[3].weight' must be a number >= 1e-06."),
        (SOUND | {"weight": math.nan}, "'items[3].weight' must be a number >= 1e-06."),
        (SOUND | {"weight": 10**400}, "'items[3].weight': Number out of range."),
        (SOUND | {"features": {"a": math.nan}}, "items[3]: Feature 'a' is nan."),
        ({"features": None, "label": 1}, "items[3]: Feedback needs a prediction's 'id'"),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(item, message):
    body = {"model": "m", "items": [SOUND] * 3 + [item, SOUND]}
    with pytest.raises(InvalidInput) as raised:
        decode(FeedbackBatchRequest, json.dumps(body).encode()).as_items(PLAIN)
    assert str(raised.value).startswith(message)


def test_the_limit_on_items_is_exact():
    def body(items):
        return json.dumps({"model": "m", "items": [SOUND] * items}).encode()

    assert len(decode(FeedbackBatchRequest, body(limits.BATCH_ITEMS)).items) == limits.BATCH_ITEMS
    with pytest.raises(TooLarge, match="'items' is past the limit of 10,000"):
        decode(FeedbackBatchRequest, body(limits.BATCH_ITEMS + 1))


def test_parsed_values_give_the_same_items_and_are_left_unchanged():
    body = {"model": "m", "items": [{"features": {"é": 0.1, "b": [1]}, "id": 7}], "explain": True}
    data = json.dumps(body).encode()
    items = convert(PredictBatchRequest, body).as_items(PLAIN)
    decoded = decode(PredictBatchRequest, data)
    assert ("m", items) == (decoded.model, decoded.as_items(PLAIN))
    assert body == json.loads(data)
