"""History, events and metrics."""

import re
import sys
from itertools import pairwise
from pathlib import Path
from typing import get_args

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.schemas.replies import ProblemCode
from benchmarks.processes import DriftlineServer, wait_until
from driftline import Client
from tests.support.streams import labelled_items


def samples(url):
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}


@pytest.mark.parametrize("window", [1, 30])
def test_a_point_has_the_figures_of_its_window(client, name, window):
    items = labelled_items(200)
    client.create_model(name, {"window": window})
    results = client.feedback_batch(name, items)["results"]
    page = client.history(name)
    assert [point["labels"] for point in page["points"]] == [*range(1, 10), *range(10, 201, 10)]
    for point in page["points"]:
        seen = slice(max(point["labels"] - window, 0), point["labels"])
        labels = [item["label"] for item in items[seen]]
        repeats = [a == b for a, b in pairwise(labels)]
        assert point["accuracy"] == sum(r["was_correct"] for r in results[seen]) / len(labels)
        assert point["nonzero_weights"] == results[seen][-1]["nonzero_weights"]
        assert point["baselines"] == {
            "majority": max(labels.count(1), labels.count(-1)) / len(labels),
            "last_label": sum(repeats) / len(repeats) if repeats else None,
        }
    assert client.stats(name)["window"]["baselines"] == page["points"][-1]["baselines"]
    assert client.history(name, after=page["cursor"])["points"] == []
    assert client.history(name, after=190)["points"] == page["points"][-1:]


def test_the_series_is_bounded_spans_the_models_life_and_keeps_its_drifts(client, name):
    client.create_model(name, {"preprocess": "none"})
    client.feedback_batch(name, labelled_items(24_000, flip_every=6000, width=4))
    points = client.history(name)["points"]
    gaps = [after["revision"] - before["revision"] for before, after in pairwise(points)]
    assert (points[0]["revision"], points[-1]["revision"], gaps[-1]) == (1, 24_000, 10)
    assert len(points) < 400
    assert max(gaps) < 1000
    drifts = client.events(name)["events"]
    assert len(drifts) == sum(point["drift_state"] == "drift" for point in points) >= 3

    client.create_model(f"{name}.moved")
    client.import_model(f"{name}.moved", client.export_model(name))
    assert client.history(f"{name}.moved")["points"] == points


def test_events_and_history_go_on_through_a_rollback(client, name):
    client.create_model(name, {"challenger": {"learner": {"kind": "ftrl"}}})
    client.create_checkpoint(name, "blank")
    client.feedback_batch(name, labelled_items(600, flip_every=400))
    first = client.events(name)
    assert [(e["kind"], e["revision"]) for e in first["events"]] == [
        ("drift", client.stats(name)["drift"]["last_revision"])
    ]
    client.roll_back(name, "blank")
    client.promote(name)
    client.import_model(name, export := client.export_model(name))
    later = client.events(name, after=first["cursor"])["events"]
    assert [(e["revision"], e["kind"], e["detail"]) for e in later] == [
        (601, "rollback", "blank"),
        (602, "promotion", "ftrl"),
        (603, "import", export[-4:].hex()),
    ]
    client.feedback(name, text="x", label=1)
    assert [point["labels"] for point in client.history(name, after=590)["points"]] == [600, 1]


def test_problems_show_wherever_figures_do(server, client, name):
    client.create_model(name, {"max_pending": 5})
    client.feedback_batch(name, sorted(labelled_items(600), key=lambda item: item["label"]))
    client.predict_batch(name, [{"text": "x"}] * 6)
    stats = client.stats(name)
    assert [problem["code"] for problem in stats["problems"]] == ["sorted_labels", "evicting"]
    assert stats["last_eviction"] == client.events(name)["events"][-1]["time"]
    assert stats["accuracy"] is stats["window"]["accuracy"] is None
    assert stats in client.list_stats()
    assert {point["accuracy"] for point in client.history(name, after=10)["points"]} == {None}

    found = samples(server.url)
    for code, value in {"sorted_labels": 1, "evicting": 1, "no_recall": 0}.items():
        assert found["driftline_model_problem", *sorted([name, code])] == value
    assert found["driftline_model_coverage", name] == found["driftline_model_held", name] == 0
    assert ("driftline_model_accuracy", name) not in found


def test_metrics_have_the_decisions_that_are_known(server, client, name):
    client.create_model(name, {"review_budget": 0.25, "target_precision": 0.9})
    client.predict_batch(name, [{"text": "hi"}] * 41)

    def decisions():
        found = samples(server.url)
        fields = client.stats(name)["decisions"]
        return {field: found.get((f"driftline_model_{field}", name)) for field in fields}

    expected = {
        "review_budget": 0.25,
        "probability_threshold": 0.5,
        "flagged_share": 10 / 41,
        "flagged_precision": None,
        "target_precision": 0.9,
        "confidence_threshold": None,
        "sure_share": 0,
        "sure_accuracy": None,
    }
    assert wait_until(lambda: decisions() == expected)  # another worker may be asked


def test_metrics_are_whole_on_any_worker_and_history_outlives_a_crash(redis, tmp_path, monkeypatch):
    # With no temporary folder, there is none to be cleaned away either.
    (tmp_path / "sitecustomize.py").write_text("import tempfile; tempfile.tempdir = '/dev/null'")
    if sys.platform == "linux":
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with (
        DriftlineServer(tmp_path, store=redis.url, workers=2) as server,
        Client(server.url) as client,
    ):
        client.create_model("m")
        for item in labelled_items(30):
            httpx.post(f"{server.url}/feedback", json=item | {"model": "m"})  # to either worker
        for _ in range(6):
            found = samples(server.url)
            assert found["driftline_request_seconds_count", "/feedback", "200", "POST"] == 30
            assert found["driftline_model_labels", "m"] == 30
        rules = (Path(__file__).parents[3] / "deploy" / "alerts.yml").read_text()
        assert set(re.findall(r"driftline_\w+", rules)) <= {name for name, *_ in found}
        watched = "|".join(re.findall(r'code=~?"([^"]+)"', rules)).split("|")
        assert {*watched, "earlier_labels_unfair"} == set(get_args(ProblemCode))

        manual = (Path(__file__).parents[3] / "docs" / "monitoring.md").read_text()
        assert all(f"`{name[16:]}`" in manual for name, *_ in found if "_model_" in name)

        history = client.history("m")
        server.kill()
        server.start()
        assert client.history("m") == history
        redis.kill()
        assert samples(server.url)["driftline_store_up",] == 0
