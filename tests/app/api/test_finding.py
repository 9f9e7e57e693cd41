"""Searching and sorting the models, and reading a model's fields."""

import pytest

from app.schemas.spec import Spec
from app.service import finding, models
from app.worker.worker import Worker
from tests.support.replies import assert_error

FEATURES = {
    "amount": 12.5,
    "country": "FR",
    "to": {"new": True},
    "tags": ["a"],
    "items": [{"count": 1}],
    "vector": [0.5],
    "word:odd": 2,
    "unknown": None,
}
INSTANCE = {"text": {"subject": "Hi", "a:b": "there"}, "features": FEATURES}


def test_names_are_found_in_any_case_and_sorted_by_a_figure(http, client, name):
    def found(**query):
        page = http.get("/names", params={"contains": name.upper()} | query).json()
        return "".join(own[0] for own in page["names"]), page["total"]

    a, b, c = (f"{letter}-{name}" for letter in "aBc")
    for model in (a, b, c):
        client.create_model(model, {"frozen": True})
    client.feedback_batch(b, [{"text": "x", "label": 1}] * 3)
    client.feedback(c, text="x", label=-1)
    client.predict(a, text="x")

    assert found() == ("aBc", 3)
    assert found(descending=True, offset=1, limit=1) == ("B", 3)
    assert found(contains=f"b-m  {name}") == ("B", 1)
    assert found(offset=3) == ("", 3)
    assert found(sort="labels") == ("acB", 3)
    assert found(sort="accuracy") == ("Bca", 3)
    assert found(sort="accuracy", descending=True) == ("cBa", 3)
    assert found(sort="pending") == ("Bca", 3)
    assert found(sort="problems", descending=True) == ("Bac", 3)
    assert_error(http.get("/names?sort=size"), 422, "invalid_input", "sort")

    assert [spec["name"] for spec in client.list_models(contains=name.upper())] == [b, a, c]
    assert [stats["model"] for stats in client.list_stats(contains=f"C-{name}")] == [c]
    page = http.get("/stats", params={"contains": name, "after": b, "limit": 1}).json()
    assert ([stats["model"] for stats in page["models"]], page["next"]) == ([a], a)
    page = http.get("/stats", params={"names": f"{c},gone,{a},{c}"}).json()
    assert [stats["model"] for stats in page["models"]] == [a, c]
    assert_error(http.get("/stats?names=a,b c"), 422, "invalid_input", "'names'")


@pytest.mark.anyio
async def test_a_search_passes_over_every_name_and_loads_no_blank_model(store, monkeypatch):
    async def never():
        return False

    monkeypatch.setattr(models, "_NAMES_AT_ONCE", 2)
    worker = Worker(store)
    for name in ("a7", "b", "c", "d", "e7"):
        await models.find_or_create(worker, name, Spec(), "{}")
    assert await finding.sorted_names(worker, "7", "labels", never, descending=True) == ["a7", "e7"]
    assert not worker.cache


def fields_of(http, name):
    fields = http.get(f"/models/{name}/fields").json()
    kinds = {own["name"]: own["kind"] for own in fields["features"]}
    return fields["has_plain_text"], fields["text_fields"], kinds


def test_fields_are_those_of_the_examples_that_are_learned(http, client, name):
    client.create_model(name)
    assert fields_of(http, name) == (False, [], {})
    client.feedback(name, text="a stray", label=1)
    client.feedback_batch(name, [INSTANCE | {"label": 1}] * 2)
    client.create_checkpoint(name, "good")
    client.feedback_batch(name, [{"text": "x", "features": [1], "label": -1}] * 150)
    assert fields_of(http, name) == (True, [], {"0": "number"})

    client.roll_back(name, "good")
    numbers = dict.fromkeys(["amount", "items.count", "vector.0", "word:odd"], "number")
    others = {"country": "category", "to.new": "boolean", "tags": "categories"}
    assert fields_of(http, name) == (False, ["subject", "a:b"], numbers | others)


def test_without_examples_the_weights_tell_the_fields(http, client, name):
    client.create_model(name, {"classes": ["a", "b", "c"], "max_examples": 0})
    features = {"amount": 3, "country": "FR", "paid": "2026-01-05T09:31:07Z", "word:odd": 1}
    items = [INSTANCE | {"features": features, "label": "a"}, {"features": {}, "label": "b"}]
    client.feedback_batch(name, items * 5)
    has_plain_text, texts, kinds = fields_of(http, name)
    assert (has_plain_text, sorted(texts)) == (False, ["a:b", "subject"])
    assert kinds == {"amount": "number", "word:odd": "number"} | dict.fromkeys(
        ["country", "paid"], "category"
    )
