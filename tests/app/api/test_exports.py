"""Export and import."""

import hashlib
import math
import pickle
import zlib

import msgspec
import pytest

from app.model import records
from app.service.exports import MAGIC, Export
from driftline import Client
from tests.support.replies import assert_error, assert_raises, learned
from tests.support.streams import labelled_items

ITEMS = labelled_items(2600, flip_every=700)
SPEC = {"drift": {"kind": "adwin"}, "challenger": {"learner": {"kind": "salc"}}}


def edited(data, edit):
    export = records.decode_record(data[len(MAGIC) :], Export)
    edit(export)
    return MAGIC + records.encode_record(export)


def test_a_model_moves_to_the_other_store_and_resumes_exactly(
    server, sqlite_server, redis_server, client, name
):
    items = [item | {"id": n} for n, item in enumerate(ITEMS)]
    client.create_model(name, SPEC)
    client.feedback_batch(name, items[:1300])
    client.predict_batch(name, [{"id": i["id"], "features": i["features"]} for i in items[1300:]])

    with Client((redis_server if server is sqlite_server else sqlite_server).url) as other:
        assert other.import_model(name, client.export_model(name)) == 1300
        assert learned(other, name) == learned(client, name)
        assert other.create_model(name, SPEC) == client.get_model(name)
        labels = [{"id": item["id"], "label": item["label"]} for item in items]
        for own in (labels[:1300], labels[1300:]):  # a duplicate's reply has the latest revision
            assert other.feedback_batch(name, own) == client.feedback_batch(name, own)
        assert learned(other, name) == learned(client, name)
        assert other.stats(name)["labels"] == 2600


def test_the_file_is_as_the_manual_says(client, name):
    client.create_model(name, {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}})
    client.feedback(name, features={"a": 0.5}, label=1)
    client.predict(name, text="confidential")
    client.feedback(name, id="é", features={}, label=1)
    data = client.export_model(name)
    assert b"confidential" in data
    used = msgspec.msgpack.decode(data[17:-4])["ids"]["used"]
    assert used[:12] == hashlib.sha1("é".encode()).digest()[:10] + b"\x00\x01"
    data = client.export_model(name, ids=False)
    assert b"confidential" not in data
    assert (data[:17], zlib.crc32(data[16:-4]).to_bytes(4)) == (b"Driftline model\n\x03", data[-4:])
    weights = msgspec.msgpack.decode(data[17:-4])["state"]["parts"]["learner"]["weights"]
    assert weights["names"].data == b"|u1a\xff"
    assert weights["raw"].data == b"<f8" + bytes.fromhex("000000000000e03f")


def test_importing_over_a_model_keeps_its_ids_and_classes_and_can_be_undone(client, name):
    client.create_model(name, {"classes": ["a", "b"]})
    client.feedback(name, text="old", label="a")
    client.create_checkpoint(name, "old")
    client.update_model(name, {"classes": ["a", "b", "c"]})
    client.feedback(name, text="new", label="c")
    client.predict(name, id=1, text="x")
    before = client.weights(name, class_="c")

    assert client.import_model(name, client.export_model(name, checkpoint="old")) == 5
    assert "word:new" not in client.weights(name, class_="c")
    assert client.feedback(name, id=1, label="c")["status"] == "learned"
    client.roll_back(name, "undo")
    assert client.weights(name, class_="c") == before

    client.create_model(f"{name}.other", {"classes": ["b", "a"]})
    export = client.export_model(f"{name}.other")
    assert_raises("model_conflict", "classes", client.import_model, name, export)


def test_unsafe_imports_are_refused_and_change_nothing(http, client, name, monkeypatch):
    def nan_weight(export):
        export.state.parts["learner"]["weights"]["raw"][0] = math.nan

    def unknown_answer(export):
        export.ids.waiting[0][2].answer = 2

    def unknown_label(export):
        export.ids.used = bytes(11) + b"\x02"

    client.create_model(name, {"learner": {"kind": "salc"}})
    client.feedback_batch(name, ITEMS[:50])
    client.predict(name, text="x")
    before, data = learned(client, name), client.export_model(name)
    files = {
        b"": "not a Driftline export",
        pickle.dumps({"weights": [1]}): "not a Driftline export",
        MAGIC + pickle.dumps({"weights": [1]}): "damaged",
        data[:-100]: "cut short",
        data[:99] + bytes([data[99] ^ 1]) + data[100:]: "damaged",
        edited(data, nan_weight): "weights/raw holds NaN",
        edited(data, unknown_label): "used id",
        MAGIC + records.encode_record({"state": 1}): "cannot read it",
        edited(data, unknown_answer): "waiting prediction",
        edited(data, lambda _: monkeypatch.setattr(records, "VERSION", 9)): "has format 9",
    }
    for file, phrase in files.items():
        for model in (name, f"{name}.new"):
            refused = http.post(f"/models/{model}/import", content=file)
            assert_error(refused, 422, "invalid_input", phrase)
    assert (learned(client, name), client.list_checkpoints(name)) == (before, [])
    assert http.get(f"/models/{name}.new").status_code == 404


@pytest.mark.parametrize("model", ["export", "import"])
def test_a_model_may_be_named_like_a_route(client, model):
    client.create_model(model)
    assert client.get_model(model)["name"] == model
    client.delete_model(model)
