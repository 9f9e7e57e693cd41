import pytest

from tests.support.replies import assert_error
from tests.support.streams import labelled_items

DDM = {"kind": "ddm", "warm_up": 30, "min_errors": 20, "warning_level": 2, "drift_level": 3.5}


def test_an_empty_spec_is_auto(http, name):
    created = http.put(f"/models/{name}", json={})
    assert created.status_code == 201
    assert http.get(f"/models/{name}").json() == created.json()
    assert created.json() == {
        "name": name,
        "learner": {"kind": "auto"},
        "drift": None,
        "classes": [-1, 1],
        "positive_class": 1,
        "preprocess": "auto",
        "word_pairs": False,
        "fold_categories": True,
        "encoder": None,
        "former_classes": {},
        "max_examples": 100_000,
        "max_example_bytes": 512 << 20,
        "example_ttl_seconds": 400 * 86_400,
        "retired_classes": [],
        "class_weights": {},
        "probability_threshold": None,
        "review_budget": None,
        "target_precision": None,
        "review_sample": 0.05,
        "frozen": False,
        "on_expiry": None,
        "challenger": None,
        "automatic_checkpoints": 3,
        "checkpoint_every_seconds": 86400,
        "max_weights": 100_000,
        "label_ttl_seconds": 30 * 86400,
        "max_pending": None,
        "max_pending_bytes": None,
        "max_labelled_ids": 5_000_000,
        "window": 1000,
    }
    assert http.put(f"/models/{name}").status_code == 200


@pytest.mark.parametrize(
    ("spec", "drift"),
    [
        ({"classes": [0, 10**30, "c"], "retired_classes": [0], "class_weights": {"0": 2}}, None),
        ({"drift": None}, None),
        ({"learner": {"kind": "salc", "epsilon": 0.5}}, None),
        ({"learner": {"kind": "gd_lc", "schedule": "inverse"}, "drift": {"kind": "ddm"}}, DDM),
    ],
)
def test_a_resolved_spec_makes_the_same_model(client, name, spec, drift):
    resolved = client.create_model(name, spec)
    assert resolved["drift"] == drift
    client.delete_model(name)
    assert client.create_model(name, resolved) == resolved


def test_the_same_body_may_be_put_again_even_after_a_patch(http, name):
    path = f"/models/{name}"
    assert http.put(path, json={"classes": [0, 1], "window": 100}).status_code == 201
    http.patch(path, json={"window": 5})
    again = http.put(path, json={"window": 1e2, "classes": [0, 1]})
    assert (again.status_code, again.json()["window"]) == (200, 5)
    other = http.put(path, json={"classes": [False, True], "window": 100})
    assert_error(other, 409, "model_conflict", "PATCH")


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        ({"windwo": 5}, "'windwo' is not a known field"),
        ({"learner": {"kind": "svm"}}, "'salc', 'gd_lc'"),
        ({"learner": {"eta": 0.1}}, "'learner' needs a 'kind', one of ['auto', 'salc', 'gd_lc'"),
        ({"learner": {"kind": "salc", "lambda_": 1}}, "'learner.lambda_' is not"),
        ({"learner": {"kind": "salc", "eta": -1}}, "eta must be a number from"),
        ({"learner": {"kind": "salc", "eta": "0.1"}}, "eta"),
        ({"learner": {"kind": "salc", "eta": 200}}, "below 1/lambda"),
        ({"learner": {"kind": "salc", "rho": 1, "epsilon": 1}}, "not both"),
        ({"learner": {"kind": "salc", "kappa": 10**30}}, "kappa"),
        ({"learner": {"kind": "gd_lc", "schedule": "root"}}, "inverse_sqrt"),
        ({"learner": {"kind": "trungrad", "K": 0}}, "K must be an integer from 1"),
        ({"learner": {"kind": "saboa", "dimension": 10**6}}, "from 1 to 100,000"),
        ({"learner": {"kind": "boa_grid", "dimension": 10}}, "8,097,453 points"),
        ({"drift": {"kind": "other"}}, "['ddm', 'adwin']"),
        ({"classes": ["a"]}, "two or more"),
        ({"classes": ["a", "b", "c"], "positive_class": "a"}, "for two classes"),
        ({"classes": [1, "1"]}, "different"),
        ({"classes": [1, True]}, "different"),
        ({"classes": [0.5, 1]}, "classes[0]"),
        ({"classes": ["a", "b"], "positive_class": "c"}, '["a", "b"]'),
        ({"preprocess": "tfidf"}, "'none'"),
        ({"window": True}, "window"),
        ({"max_pending": 0}, "max_pending"),
        ({"name": "another"}, "'name'"),
        ([], "must be a JSON object"),
    ],
)
def test_a_bad_spec_is_named_and_creates_nothing(http, name, spec, phrase):
    assert_error(http.put(f"/models/{name}", json=spec), 422, "invalid_input", phrase)
    assert_error(http.get(f"/models/{name}"), 404, "unknown_model", f"PUT /models/{name}")


def test_a_mail_address_is_a_name(client, name):
    address = f"first.last+{name}@example.org"
    assert client.create_model(address)["name"] == client.stats(address)["model"] == address


@pytest.mark.parametrize("bad", ["a b", "{a}", "é", "%2E%2E", "a%0A"])
def test_other_names_are_refused(http, bad):
    assert_error(http.put(f"/models/{bad}", json={}), 422, "invalid_input", "not a model name")


def test_a_patch_keeps_what_was_learned_and_takes_effect_at_once(client, name):
    spec = client.create_model(name, {"learner": {"kind": "salc"}})
    assert (spec["preprocess"], spec["max_weights"]) == ("none", 2_000_000)
    client.feedback_batch(name, labelled_items(100))
    client.predict_batch(name, [{"text": "x"}] * 2500)
    before = client.weights(name)
    changes = {"max_weights": 10, "window": 20, "max_pending": 3}
    assert client.update_model(name, changes).items() >= changes.items()
    client.update_model(name, changes)  # changes nothing, and so is no event

    stats = client.stats(name)
    assert client.weights(name) == dict(list(before.items())[:10])
    assert (stats["revision"], stats["labels"], stats["window"]["size"]) == (102, 100, 20)
    assert (stats["stored_features"], stats["capped_weights"]) == (10, len(before) - 10)
    assert (stats["pending"], stats["evicted"]) == (3, 2497)
    (*_, event) = client.events(name)["events"]
    assert (event["revision"], event["kind"], event["detail"]) == (102, "eviction", "max_pending")


def test_a_patch_names_what_cannot_change(http, name):
    http.put(f"/models/{name}")
    refused = http.patch(f"/models/{name}", json={"preprocess": "none", "window": 9})
    assert_error(refused, 422, "invalid_input", "'preprocess' cannot change", "window")
    assert_error(http.patch(f"/models/{name}", json={"window": None}), 422, "invalid_input")


def test_a_deleted_model_is_gone_from_every_route(http, name):
    http.put(f"/models/{name}")
    http.post("/predict", json={"model": name, "text": "x"})
    assert http.delete(f"/models/{name}").status_code == 204
    for response in (
        http.delete(f"/models/{name}"),
        http.patch(f"/models/{name}", json={}),
        http.get(f"/models/{name}/weights"),
        http.get(f"/stats/{name}"),
        http.post("/predict", json={"model": name, "text": "x"}),
        http.post("/feedback/batch", json={"model": name, "items": []}),
    ):
        assert_error(response, 404, "unknown_model")


@pytest.mark.parametrize(("path", "key"), [("/models", "name"), ("/stats", "model")])
def test_listings_come_in_pages(http, name, path, key):
    names = [f"{name}.{n}" for n in range(3)]
    for each in names:
        http.put(f"/models/{each}")
    first = http.get(path, params={"after": name, "limit": 2}).json()
    second = http.get(path, params={"after": first["next"], "limit": 1}).json()
    assert [model[key] for model in first["models"] + second["models"]] == names
    assert http.get(path, params={"after": "zzzz"}).json() == {"models": [], "next": None}


def test_weights_come_largest_first_up_to_any_limit(http, name):
    http.put(f"/models/{name}", json={"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}})
    features = {"b": 1, "<i>\n": -3, "a": 1, "c": 2}
    http.post("/feedback", json={"model": name, "features": features, "label": 1})
    expected = [{"feature": key, "weight": features[key]} for key in ("<i>\n", "c", "a", "b")]
    for limit in (0, 3, 10**30):
        reply = http.get(f"/models/{name}/weights?limit={limit}").json()
        assert reply == {"model": name, "revision": 1, "weights": expected[:limit]}
