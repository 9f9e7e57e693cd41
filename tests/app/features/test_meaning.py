"""The meaning that the real encoder gives a row."""

import hashlib

import numpy as np
import pytest
from msgspec import Raw

from app.encoders import EncoderError
from app.features.flattening import Style, featurize
from app.features.json_rows import featurize_json
from app.model.kept import flattened
from app.schemas.items import Sent

STYLE = Style(keeps_blanks=True, encoder="minilm")


def meaning(text):
    return featurize(None, text, STYLE).meaning


def direction(text):
    vector = np.frombuffer(meaning(text)[4:], np.int8).astype(float)
    assert (len(vector), abs(vector).max()) == (384, 127)
    return vector / np.linalg.norm(vector)


def test_it_has_the_models_fingerprint_and_a_vector(encoder_folder):
    digest = hashlib.sha256((encoder_folder / "onnx/model.onnx").read_bytes()).digest()
    assert meaning("Hi")[:4] == digest[:4]
    asked = direction("My card has not arrived")
    near, far = map(direction, ["Still waiting for the Visa you mailed", "Penguins eat fish"])
    assert asked @ near > asked @ far + 0.2


def test_every_path_gives_a_text_the_same_row_in_any_batch():
    texts = ["Hi there", "Grüße, 世界", "🙂", {"subject": "Hi", "body": "there"}, "Hi there", None]
    features = [None] * 4 + [{"a": 1}] * 2
    raw = [Raw(b'{"a": 1}' if own else b"") for own in features]
    rows = list(featurize_json(raw, texts, STYLE))
    for row, *instance in zip(rows, features, texts, strict=True):
        assert row.meaning == featurize(*instance, STYLE).meaning
        assert row.to_dict() == featurize(*instance, STYLE.without_encoder).to_dict()
    assert [row.meaning == rows[0].meaning for row in rows] == [1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("text", ["", " \n", {}, {"subject": None, "body": " "}])
def test_a_blank_text_has_none(text):
    assert meaning(text) == b""


def test_a_long_text_is_cut_but_not_its_short_field():
    long = "word " * 5000
    assert meaning(long) == meaning(long + "end") != meaning({"body": long, "subject": "Hi"})


def test_a_missing_encoder_is_not_taken_for_a_bad_example():
    with pytest.raises(EncoderError, match="'absent' is not one of those"):
        list(flattened([Sent(b"", "Hi")], Style(encoder="absent")))
