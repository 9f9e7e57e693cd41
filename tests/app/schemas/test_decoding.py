import json
import math
import random

import pytest

from app import limits
from app.errors import InvalidInput, ServiceError, TooLarge
from app.features.flattening import PLAIN
from app.schemas import json_slices
from app.schemas.decoding import convert, decode
from app.schemas.instances import FeedbackBatchRequest, PredictBatchRequest, PredictRequest

SOUND = {"text": "x", "label": 1}


def outcome(schema, data):
    try:
        body = decode(schema, data)
        return body.model, body.as_items(PLAIN)
    except ServiceError as error:
        return repr(error)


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
        ({"features": None, "label": 1}, "items[3]: Feedback needs the 'id'"),
    ],
)
@pytest.mark.parametrize("slice_bytes", [30, 10**6])
def test_a_refusal_names_the_field_and_the_cause(monkeypatch, slice_bytes, item, message):
    monkeypatch.setattr(json_slices, "SLICE_BYTES", slice_bytes)
    body = {"model": "m", "items": [SOUND] * 3 + [item, SOUND]}
    with pytest.raises(InvalidInput) as raised:
        decode(FeedbackBatchRequest, json.dumps(body).encode()).as_items(PLAIN)
    assert str(raised.value).startswith(message)


@pytest.mark.parametrize("slice_bytes", [1000, 10**6])
def test_the_limit_on_items_is_exact(monkeypatch, slice_bytes):
    def body(items):
        return json.dumps({"model": "m", "items": [SOUND] * items}).encode()

    monkeypatch.setattr(json_slices, "SLICE_BYTES", slice_bytes)
    assert len(decode(FeedbackBatchRequest, body(limits.BATCH_ITEMS)).items) == limits.BATCH_ITEMS
    with pytest.raises(TooLarge, match="'items' is past the limit of 10,000"):
        decode(FeedbackBatchRequest, body(limits.BATCH_ITEMS + 1))


def test_parsed_values_give_the_same_items_and_are_left_unchanged():
    body = {"model": "m", "items": [{"features": {"é": 0.1, "b": [1]}, "id": 7}], "explain": True}
    data = json.dumps(body).encode()
    items = convert(PredictBatchRequest, body).as_items(PLAIN)
    assert ("m", items) == outcome(PredictBatchRequest, data)
    assert body == json.loads(data)


@pytest.mark.parametrize(
    ("schema", "body"),
    [
        (
            PredictBatchRequest,
            rb'{"model":"m","items":[{"text":"a,]\""},{"features":[1,2]},{"text":""}],"explain":true}',
        ),
        (PredictBatchRequest, b'{"items":[{"text":"a"},{"text":"b"}],"items":[],"model":"m"}'),
        (PredictRequest, b'{"model":"m","features":[1,2,3,4,5,6,7,8,9]}'),
    ],
)
def test_slices_read_a_sound_or_damaged_body_as_one_call_does(monkeypatch, schema, body):
    rng = random.Random(0)
    for _ in range(1500):
        at, insertion = rng.randrange(len(body)), rng.choice([b"", *map(str.encode, ',[]{}" ')])
        damaged = body[:at] + insertion + body[at + rng.randrange(2) :]
        monkeypatch.setattr(json_slices, "SLICE_BYTES", 10**6)
        whole = outcome(schema, damaged)
        monkeypatch.setattr(json_slices, "SLICE_BYTES", rng.randint(1, 20))
        assert outcome(schema, damaged) == whole, damaged
