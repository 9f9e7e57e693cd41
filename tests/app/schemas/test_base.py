import pytest
from pydantic import ValidationError

from app import limits
from app.schemas import requests
from app.schemas.base import Schema, refusal

KEYS = {f"k{number}": "x" for number in range(20_000)}


@pytest.mark.parametrize(
    ("schema", "body", "phrase"),
    [
        (requests.NewModel, {"learner": KEYS | {"kind": "salc"}}, "'learner.k0'"),
        (requests.ModelChanges, {"challenger": KEYS, "on_expiry": KEYS}, "'on_expiry.k0'"),
        (requests.ModelChanges, {"class_weights": KEYS}, "'class_weights"),
        (requests.ModelChanges, {"classes": [None] * 20_000}, "'classes"),
    ],
)
def test_a_refusal_builds_few_errors(schema, body, phrase):
    with pytest.raises(ValidationError) as raised:
        schema.model_validate(body)
    assert raised.value.error_count() <= limits.CLASSES + 1
    assert phrase in str(refusal(raised.value.errors()))


def test_no_sound_body_has_keys_to_drop():
    every = [Schema]
    for schema in every:
        every += schema.__subclasses__()
        body = dict.fromkeys(schema.model_fields) | {"unknown": 0}
        assert schema._drop_surplus_keys(body) == body
