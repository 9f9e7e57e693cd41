import copy
from itertools import product

import pytest

from app.api.openapi import corrected
from app.schemas.requests import ModelSpec
from learners.registry import LEARNERS


def operations(document):
    """In the order of the page."""
    return [
        (method, path, operation)
        for tag, (path, methods) in product(document["tags"], document["paths"].items())
        for method, operation in methods.items()
        if tag["name"] in operation["tags"]
    ]


@pytest.mark.parametrize(("spec", "most"), [(0, 1), *product(range(4), [None])])
def test_the_examples_work_in_order(http, spec, most):
    """With the first example of each route, and with all of them."""
    document, called, response = http.get("/openapi.json").json(), set(), None
    for method, path, operation in operations(document):
        parameters = operation.get("parameters", [])
        filled = [own for own in parameters if own["required"] or "example" in own]
        url = path.format(**{own["name"]: own["example"] for own in filled})
        query = {own["name"]: own["example"] for own in filled if own["in"] == "query"}
        bodies = [None]
        if request := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            bodies = [example["value"] for example in request["examples"].values()]
        for body in [bodies[spec]] if operation["operationId"] == "create_model" else bodies[:most]:
            export = response.content if path.endswith("/import") else None
            response = http.request(method, url, params=query, json=body, content=export)
            assert response.is_success, response.text
            assert str(response.status_code) in operation["responses"]
            assert '"failed":0' in response.text or "batch" not in path
            called.add((path, method))
    assert called == {(path, method) for path, own in document["paths"].items() for method in own}
    assert http.get("/models/example").status_code == 404


def test_a_section_that_is_not_listed_still_comes_before_the_deletions():
    methods = {method: {"tags": ["new"], "responses": {}} for method in ("delete", "get")}
    paths = {"/models/{name}": methods, "/models/{name}/part": copy.deepcopy(methods)}
    document = corrected({"tags": [], "paths": paths, "components": {"schemas": {}}})
    assert [(method, path.count("/")) for method, path, _ in operations(document)] == [
        ("get", 2),
        ("get", 3),
        ("delete", 3),
        ("delete", 2),
    ]


def test_the_bodies_of_predict_and_feedback_are_described(http):
    document = http.get("/openapi.json").json()

    def resolved(schema):
        return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]

    request = document["paths"]["/feedback/batch"]["post"]["requestBody"]
    items = resolved(request["content"]["application/json"]["schema"])["properties"]["items"]
    item = resolved(items["items"])
    assert (items["maxItems"], item["required"]) == (10_000, ["label"])
    assert item["additionalProperties"] is False
    features, weight = item["properties"]["features"], item["properties"]["weight"]
    assert {option["type"] for option in features["anyOf"]} == {"object", "array", "null"}
    assert "categories" in features["description"]
    assert {"type": "number", "minimum": 1e-6, "maximum": 1e6} in weight["anyOf"]


def test_a_default_is_optional_in_a_request_and_present_in_a_reply(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    remember = schemas["PredictRequest"]["properties"]["remember"]
    assert "default" not in remember
    assert remember["description"].endswith("Default: `true`.")
    assert schemas["DDMInput"]["required"] == ["kind"]
    assert schemas["DDM"]["required"] == list(schemas["DDM"]["properties"])


def test_a_spec_has_just_the_fields_that_its_schema_requires(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    learners = schemas["ModelSpec"]["properties"]["learner"]["discriminator"]["mapping"]
    for kind in LEARNERS:
        spec = ModelSpec.model_validate({"learner": {"kind": kind}}).shown()
        assert {"name", *spec} == set(schemas["ModelSpec"]["required"])
        assert set(spec["learner"]) == set(schemas[learners[kind].rpartition("/")[2]]["required"])


def test_an_integers_bounds_have_the_names_of_json_schema(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    window = schemas["ModelSpec"]["properties"]["window"]
    assert window["minimum"] < window["maximum"]
    assert not {"ge", "le"} & window.keys()
