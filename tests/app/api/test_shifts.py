"""Shifts as a caller sees them."""

import httpx
import pytest

from benchmarks.processes import DriftlineServer
from driftline import Client
from tests.app.api.test_monitoring import samples
from tests.support.payments import in_cents, labelled, payments
from tests.support.waiting import wait_until


def details(client, name):
    return [own["detail"] for own in client.events(name)["events"] if own["kind"] == "shift"]


def test_a_shift_is_shown_at_once_and_outlives_changes_of_the_model(client, server, name):
    client.create_model(name, {"classes": [0, 1]})
    client.create_checkpoint(name, "blank")
    client.feedback_batch(name, labelled(payments(200, seed=9)))
    client.predict_batch(name, payments(800), remember=False)
    assert client.stats(name)["shifts"] == []
    found = samples(server.url)
    assert found["driftline_model_shifts", name] == 0
    assert found["driftline_model_shift", *sorted([name, "classes", ""])] == 0

    client.predict_batch(name, in_cents(500))
    first = client.stats(name)["shifts"][0]
    assert (first["kind"], first["field"]) == ("scale", "amount")
    assert first["message"].startswith('The numeric field "amount" is about')
    assert first["since"] <= client.events(name)["events"][0]["time"]
    assert samples(server.url)["driftline_model_shift", *sorted([name, "scale", "amount"])] == 1
    (detail,) = details(client, name)

    client.import_model(copy := f"{name}-copy", client.export_model(name))
    assert (details(client, copy), client.stats(copy)["shifts"]) == ([detail], [])
    client.rebuild(name, wait=50)
    client.roll_back(name, "blank")
    client.predict_batch(name, in_cents(1000, seed=2), remember=False)
    assert [shift["field"] for shift in client.stats(name)["shifts"]] == ["amount"]
    assert details(client, name) == [detail]


def test_a_rollback_that_changes_the_answers_is_no_shift(client, name):
    client.create_model(name, {"classes": [0, 1]})
    client.create_checkpoint(name, "blank")
    client.feedback_batch(name, [x | {"label": n % 9 > 0} for n, x in enumerate(payments(200))])
    for seed, answer in ((1, 1), (2, 0)):
        results = client.predict_batch(name, payments(1000, seed), remember=False)["results"]
        assert sum(own["prediction"] == answer for own in results) > 900
        assert details(client, name) == []
        client.roll_back(name, "blank")


@pytest.mark.slow
def test_two_workers_report_single_predictions_once_after_a_restart(redis, tmp_path):
    with (
        DriftlineServer(tmp_path, store=redis.url, workers=2) as server,
        Client(server.url) as client,
    ):
        client.create_model("m", {"classes": [0, 1]})
        client.feedback_batch("m", labelled(payments(200, seed=9)))
        client.predict_batch("m", payments(600))
        server.stop()
        server.start()
        with httpx.Client(base_url=server.url, headers={"Connection": "close"}) as to_either:
            for instance in payments(500, 1, age=..., years=40):
                to_either.post("/predict", json={"model": "m", **instance}).raise_for_status()
        wait_until(lambda: len(client.stats("m")["shifts"]) >= 2)
        server.kill()
        server.start()
        assert [shift["field"] for shift in client.stats("m")["shifts"]][:2] == ["age", "years"]
        (detail,) = details(client, "m")
        assert "It may have been renamed." in detail
