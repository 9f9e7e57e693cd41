"""Bad requests get our error shape, and leave the model as it was."""

import pytest

from app import limits
from tests.support.replies import assert_error, learned
from tests.support.streams import labelled_items

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def server(sqlite_server):
    return sqlite_server  # nothing here reaches the store


@pytest.fixture(autouse=True)
def _model_is_untouched(client, name):
    client.create_model(name)
    client.feedback_batch(name, labelled_items(20))
    before = learned(client, name)
    yield
    assert learned(client, name) == before


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        (b'"features": {"amount": 1e200}', "'amount'"),
        (b'"features": {"amount": NaN}', "'amount' is nan"),
        (b'"features": {"amount": 1e999}', "'amount' is inf"),
        (b'"features": [-Infinity]', "'0' is -inf"),
        (b'"features": {"a": 1' + b"0" * 5000 + b"}", "not valid JSON"),
        (b'"text": "x", "id": "a\\udfff"', "surrogate pair"),
        (b'"text": "x", "mail": "x"', "either 'mail' or 'text'"),
        (b'"features": [1], "mail": "x"', "'features' must be an object"),
        (b'"mail": {"base64": "Subject: x"}', "'mail.base64' is not base64"),
        (b'"text": "caf\xe9"', "UTF-8"),
        (b'"text": "x",', "not valid JSON"),
        (b'"txet": "x"', "'txet' is not a known field"),
        (b'"text": "x", "id": ""', "'id'"),
        (b'"text": "x", "id": true', "'id'"),
        (b'"text": "x", "id": NaN', "'id'"),
        (b'"text": null', "'text'"),
    ],
    ids=lambda value: repr(value)[:40],
)
@pytest.mark.parametrize(("route", "label"), [("/predict", b""), ("/feedback", b'"label": 1, ')])
def test_bad_input(http, name, route, label, fields, phrase):
    body = b'{"model": "%s", %s%s}' % (name.encode(), label, fields)
    assert_error(http.post(route, content=body, headers=JSON), 422, "invalid_input", phrase)


@pytest.mark.parametrize("label", [b"NaN", b"1e999", b"null", b"[1]", b'"\\u0000"', b"0.5"])
def test_bad_labels(http, name, label):
    body = b'{"model": "%s", "text": "x", "label": %s}' % (name.encode(), label)
    assert_error(http.post("/feedback", content=body, headers=JSON), 422, "invalid_input", "label")


@pytest.mark.parametrize("body", [b"", b"null", b"[]", b"7", b"{}"])
def test_bodies_that_say_nothing(http, body):
    assert_error(http.post("/predict", content=body, headers=JSON), 422, "invalid_input")


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "application/x-www-form-urlencoded"}])
def test_the_header_to_send_is_named(http, headers):
    response = http.post("/predict", content=b"{}", headers=headers)
    assert_error(response, 415, "not_json", "Content-Type: application/json")


def test_limits_are_named(http, name):
    def refuses(limit, route="/predict", **request):
        assert_error(http.post(route, headers=JSON, **request), 413, "too_large", f"{limit:,}")

    refuses(limits.BODY_BYTES, content=b" " * (limits.BODY_BYTES + 1))
    refuses(limits.BODY_BYTES, content=(b" " * limits.MIB for _ in range(33)))
    refuses(limits.NESTING, content=b'{"features": ' * 100_000)
    refuses(limits.MEMBERS, content=b"{%s}" % b",".join([b'"k":1'] * (limits.MEMBERS + 1)))
    refuses(limits.OBJECTS_AND_ARRAYS, json=[[[]] * 1000] * 2000)
    refuses(limits.SETTINGS_BYTES, f"/models/{name}/rollback", content=b" " * 5 * limits.MIB)
    refuses(limits.ID_CHARACTERS, json={"model": name, "text": "x", "id": "x" * 513})
    refuses(limits.MODEL_NAME_CHARACTERS, json={"model": "x" * 255, "text": "x"})
    items = [{"text": "x"}] * (limits.BATCH_ITEMS + 1)
    refuses(limits.BATCH_ITEMS, "/predict/batch", json={"model": name, "items": items})
    items = [{"features": {"x" * 4000: [1] * 3900}}] * 9
    refuses(limits.BATCH_FLATTENED_BYTES, "/predict/batch", json={"model": name, "items": items})


def test_brackets_in_a_text_are_not_counted_as_arrays(client, name):
    twin = client.create_model(f"{name}.twin")["name"]
    assert client.predict(twin, text='\\"' + "[" * (limits.OBJECTS_AND_ARRAYS + 1))["score"] == 0


def test_every_route_refuses_an_unknown_query_parameter(http, name):
    for path, operations in http.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            url = path.format(name=name, checkpoint="c") + "?colour=red&bare"
            assert_error(http.request(method, url), 422, "invalid_input", "'colour', 'bare'")
            assert "422" in operation["responses"]


@pytest.mark.parametrize(
    ("request_line", "body", "phrase"),
    [
        ("DELETE /models/{}?id=k", None, "'id'. This route takes no query parameters"),
        ("DELETE /models/{}", {"id": "k"}, "takes no body"),
        ("DELETE /models/{}/pending?id=a&id=b", None, "Repeated in the query: 'id'"),
        ("GET /models/{}/export?include_ids=false", None, "This route takes 'ids', 'checkpoint'"),
        ("GET /models/{}/export?ids=false&%69ds=true", None, "Repeated in the query: 'ids'"),
        ("GET /models/{}/weights?class_key=1", None, "'class_key'"),
        ("GET /models?%ff=1&" + "&".join("abcdefghijkl"), None, "'i' and 3 more"),
        ("POST /predict?remember=false", {"text": "x"}, "'remember'"),
        ("POST /feedback/batch?dry_run", {"items": [{"text": "x", "label": 1}]}, "'dry_run'"),
    ],
)
def test_what_a_route_would_ignore_is_refused(http, name, request_line, body, phrase):
    method, url = request_line.format(name).split()
    response = http.request(method, url, json=body and body | {"model": name})
    assert_error(response, 422, "invalid_input", phrase)


def test_pages_take_any_query_and_an_empty_query_or_body_is_none(http, name):
    for page in ("/", "/docs", "/openapi.json", "/static/main.js"):
        assert http.get(f"{page}?utm_source=mail").status_code == 200
    assert http.request("GET", f"/stats/{name}?&", json={}).status_code == 200


def test_other_mistakes_have_the_same_shape(http, name):
    assert_error(http.get("/nothing"), 404, "not_found", "/nothing")
    assert_error(http.get("/predict"), 405, "method_not_allowed")
    assert_error(http.get(f"/models/{name}/weights?limit=-1"), 422, "invalid_input", "'limit'")
    assert_error(http.get("/models?after=%00"), 422, "invalid_input", "'after'")
    assert http.post(f"/models/{name}").headers["Allow"] == "PUT, GET, PATCH, DELETE"
    assert http.head("/health/ready").status_code == 200
