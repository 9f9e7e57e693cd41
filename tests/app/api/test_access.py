"""Keys, and the guards of a server without them. Every request goes to this test's own server."""

import json

import httpx
import pytest

from benchmarks.processes import DriftlineServer, free_port
from driftline import Client, DriftlineError
from tests.support.command import assert_fails, driftline
from tests.support.replies import assert_error

KEYS = {scope: f"hush-{scope}" for scope in ("predict", "feedback", "read", "admin")}
ITEM = {"text": "confidential words", "id": "confidential-id"}
CALLS = [
    ("admin", "PUT", "/models/m", {}),
    ("admin", "PATCH", "/models/m", {"challenger": {}}),
    ("predict", "POST", "/predict", {"model": "m", **ITEM}),
    ("predict", "POST", "/predict/batch", {"model": "m", "items": []}),
    ("feedback", "POST", "/feedback", {"model": "m", "label": 1, **ITEM}),
    ("feedback", "POST", "/feedback/batch", {"model": "m", "items": []}),
    *(("read", "GET", path, None) for path in ("/models", "/models/m", "/models/m/weights")),
    *(("read", "GET", path, None) for path in ("/stats", "/stats/m", "/metrics")),
    *(("read", "GET", path, None) for path in ("/stats/m/history", "/models/m/events")),
    *(("read", "GET", path, None) for path in ("/names", "/models/m/fields")),
    ("predict", "POST", "/predict", {"model": "m", "text": "x", "id": 1}),
    ("admin", "DELETE", "/models/m/pending?id=1", None),
    ("admin", "GET", "/models/m/examples", None),
    ("admin", "DELETE", "/models/m/examples?from_revision=99", None),
    ("admin", "GET", "/models/m/review", None),
    ("admin", "GET", "/models/m/disagreements", None),
    ("feedback", "POST", "/feedback", {"model": "m", "label": 1, "text": "x", "id": 2}),
    ("admin", "DELETE", "/models/m/labels?id=2&wait=50", None),
    ("read", "GET", "/models/m/rebuild", None),
    ("admin", "PUT", "/models/m/checkpoints/c", None),
    ("read", "GET", "/models/m/checkpoints", None),
    ("admin", "POST", "/models/m/rollback", {"checkpoint": "c"}),
    ("admin", "DELETE", "/models/m/checkpoints/c", None),
    ("admin", "POST", "/models/m/promote", None),
    ("admin", "POST", "/models/m/rebuild?wait=50", None),
    ("admin", "GET", "/models/m/export", None),
    ("admin", "POST", "/models/m/import", None),
    ("admin", "DELETE", "/models/m", None),
]


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    listed = ", ".join(f"{key}:{scope}" for scope, key in KEYS.items())
    settings = {"api_keys": f"{listed},hush-two:read+predict", "log_requests": True}
    with DriftlineServer(tmp_path_factory.mktemp("locked"), workers=2, **settings) as server:
        yield server


def call(server, method, path, body=None, key=None, **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.request(method, server.url + path, json=body, headers=headers)


def test_each_route_needs_its_scope_and_says_so_in_the_schema(locked):
    document = call(locked, "GET", "/openapi.json").json()
    declared = {
        (method.upper(), path.format(name="m", checkpoint="c")): operation["security"][0]["key"]
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        if not path.startswith("/health")
    }
    assert declared == {
        (method, path.partition("?")[0]): [needed] for needed, method, path, _ in CALLS
    }
    for needed, *request in CALLS:
        for key in (None, "hush", "hush-adminx"):
            refused = call(locked, *request, key)
            assert_error(refused, 401, "unauthorized")
            assert refused.headers["WWW-Authenticate"] == "Bearer"
        for scope in KEYS.keys() - {needed, "admin"}:
            assert_error(call(locked, *request, KEYS[scope]), 403, "forbidden", f"'{needed}'")
        allowed = call(locked, *request, KEYS[needed])
        assert allowed.is_success or "not a Driftline export" in allowed.text


def test_an_admin_key_has_every_scope_and_a_key_may_have_several(locked, name):
    with (
        Client(locked.url, api_key="hush-admin") as admin,
        Client(locked.url, api_key="hush-two") as two,
    ):
        admin.create_model(name)
        admin.feedback(name, text="x", label=1)
        assert two.predict(name, text="x")["revision"] == two.stats(name)["labels"] == 1
        with pytest.raises(DriftlineError, match="'feedback'"):
            two.feedback(name, text="x", label=1)


def test_health_and_the_docs_need_no_key_and_any_name_will_do(locked):
    for path in ("/health/live", "/health/ready", "/docs"):
        assert call(locked, "GET", path, Host="driftline.example").status_code == 200


def test_commands_take_a_key(locked):
    assert_fails(driftline("models", "--url", locked.url), "API key", "DRIFTLINE_API_KEY")
    assert driftline("models", "--url", locked.url, DRIFTLINE_API_KEY="hush-read").returncode == 0


def test_the_client_does_not_quote_a_key_that_it_cannot_send(locked):
    with pytest.raises(DriftlineError) as raised:
        Client(locked.url, api_key="hush hush é")
    assert "hush" not in str(raised.value)


def test_the_log_is_json_with_request_ids_and_without_keys_or_instances(locked, name):
    call(locked, "PUT", f"/models/{name}", {}, "hush-admin", **{"X-Request-ID": "trace-1"})
    bad = {"model": name, "features": {"confidential": 1e99}, **ITEM}
    made = call(locked, "POST", "/predict", bad, "hush-admin", **{"X-Request-ID": "a b"})
    refused = call(locked, "GET", "/confidential?key=hush-admin", key="hush-wrong")
    call(locked, "GET", "/health/live")

    text = locked.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    by_id = {line.get("request_id"): line for line in lines}
    expected = {"method": "PUT", "route": "/models/{name}", "model": name, "status": 201}
    assert by_id["trace-1"].items() >= expected.items()
    assert by_id[made.headers["X-Request-ID"]]["status"] == 422
    refusal = by_id[refused.headers["X-Request-ID"]]
    assert (refusal["level"], refusal["scope"]) == ("WARNING", "read")
    assert "a b" not in by_id
    assert "hush" not in text
    assert "confidential" not in text


@pytest.mark.parametrize(
    "keys", ["hush:write", "hush:", ":read", "hush:predict,feedback", "hüsh:read", ",", "hush"]
)
def test_bad_keys_stop_the_server_and_are_not_quoted(tmp_path, keys):
    result = driftline("serve", "--port", free_port(), cwd=tmp_path, DRIFTLINE_API_KEYS=keys)
    assert_fails(result, "of DRIFTLINE_API_KEYS must be")
    assert "sh:" not in result.stderr


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:9", "[::1]:9", "api:8000", "a.localhost"])
def test_without_keys_local_names_are_answered(sqlite_server, host):
    assert call(sqlite_server, "GET", "/stats", Host=host, Origin=f"http://{host}").is_success


@pytest.mark.parametrize(
    ("headers", "phrase"),
    [
        ({"Host": "site.example"}, "DRIFTLINE_ALLOWED_HOSTS"),
        ({"Host": "localhost.site.example:80"}, "DRIFTLINE_ALLOWED_HOSTS"),
        ({"Host": "site.example", "Origin": "http://site.example"}, "DRIFTLINE_ALLOWED_HOSTS"),
        ({"Origin": "https://site.example"}, "another site"),
        ({"Origin": "http://127.0.0.1:9"}, "another site"),
        ({"Origin": "null"}, "another site"),
    ],
)
def test_without_keys_another_sites_page_is_refused(sqlite_server, name, headers, phrase):
    refused = call(sqlite_server, "PUT", f"/models/{name}", **headers)
    assert_error(refused, 403, "forbidden", phrase)
    assert call(sqlite_server, "GET", f"/models/{name}").status_code == 404


def test_a_name_can_be_allowed(tmp_path):
    with DriftlineServer(tmp_path, "--allowed-hosts", "a.example, B.example") as server:
        found = [call(server, "GET", "/stats", Host=f"{x}.example:80").status_code for x in "abc"]
    assert found == [200, 200, 403]
