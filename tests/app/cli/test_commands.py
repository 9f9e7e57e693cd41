import json
import re
import socket

import pytest

from benchmarks.processes import DriftlineServer, free_port
from driftline import Client
from tests.support.command import assert_fails, driftline


@pytest.fixture
def run(sqlite_server):
    return lambda *arguments: driftline(*arguments, "--url", sqlite_server.url)


def test_models_and_stats_print_tables_or_json(run, client, name):
    spec = client.create_model(
        name, {"learner": {"kind": "salc"}, "classes": ["ham", "[/bold]\x1b[2J"]}
    )
    client.feedback(name, text="x", label="ham")
    stats = client.stats(name)
    assert spec in json.loads(run("models", "--json").stdout)["models"]
    assert stats in json.loads(run("stats", "--json").stdout)["models"]
    assert json.loads(run("stats", name, "--json").stdout) == stats
    assert "salc eta=0.01" in run("models").stdout
    assert re.search(rf"{name} +1 +100.0%", run("stats").stdout)
    assert "recall for [/bold]\\x1b[2J" in run("stats", name).stdout


def test_stats_list_each_of_many_classes(run, client, name):
    client.create_model(name, {"classes": ["a", "[red]b", "c"]})
    client.feedback_batch(name, [{"text": "x", "label": "[red]b"}] * 2)
    assert re.search(r"\[red\]b +2 +- +50.0%", run("stats", name).stdout)


def test_stats_list_the_worst_pairs_and_the_decisions(run, client, name):
    client.create_model(name, {"classes": ["ham", "[red]spam"], "frozen": True})
    assert not re.search("taken for|last 0|budget", run("stats", name).stdout)
    client.update_model(name, {"review_budget": 0.01})
    client.feedback_batch(name, [{"text": "x", "label": own} for own in ["ham", "[red]spam"] * 2])
    shown = run("stats", name).stdout
    assert re.search(r"\[red\]spam +ham +2 +100.0%", shown)
    assert re.search("review budget +1.0%", shown)
    assert "target precision" not in shown


def test_stats_say_why_a_figure_is_missing(run, client, name):
    client.create_model(name, {"classes": ["ham", "[/bold]\x1b[2J"]})
    client.predict_batch(name, [{"id": id, "text": "x"} for id in range(10)])
    client.feedback(name, id=0, label="[/bold]\x1b[2J")
    client.feedback_batch(name, [{"text": "x", "label": "[/bold]\x1b[2J"}] * 30)
    shown = " ".join(run("stats", name).stdout.split())
    assert "online accuracy - share of all predictions 10.0%" in shown
    assert "labels held until expiry 0" in shown
    assert f"problem: one_class {client.stats(name)['problems'][0]['message']}" in shown
    assert "\x1b" not in shown
    assert re.search(rf"{name} +one_class", run("stats").stdout)


def test_tables_print_in_any_locale(sqlite_server, client, name):
    client.create_model(name)
    result = driftline("stats", name, "--url", sqlite_server.url, PYTHONIOENCODING="ascii")
    assert (result.returncode, result.stderr) == (0, "")


def test_an_absent_server_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    assert_fails(driftline("stats", DRIFTLINE_URL=url), url, "driftline serve")


def test_serve_creates_the_missing_models_in_a_sqlite_file(tmp_path):
    models = tmp_path / "models.json"
    models.write_text(json.dumps({"a": {"window": 5}}))
    with (
        DriftlineServer(tmp_path, "--models", "models.json") as server,
        Client(server.url) as client,
    ):
        client.feedback("a", text="x", label=1)
        server.stop()
        models.write_text(json.dumps({"a": {"window": 6}, "b": {"name": "b"}}))
        server.start()
        assert [(m["name"], m["window"]) for m in client.list_models()] == [("a", 5), ("b", 1000)]
        assert client.stats("a")["labels"] == 1
    assert "'a' exists with another spec" in server.log.read_text()
    assert (tmp_path / "driftline.db").exists()


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ('{"good": {}, "bad": {"windwo": 1}}', "model 'bad': 'windwo' is not a known field"),
        ('{"a": {}, "a": {}}', "'a' is given twice"),
        ("[]", "specs by model name"),
        ("a: b", "not valid JSON"),
    ],
)
def test_serve_refuses_a_bad_models_file(tmp_path, content, phrase):
    (tmp_path / "models.json").write_text(content)
    assert_fails(driftline("serve", "--models", "models.json", cwd=tmp_path), phrase)
    assert not (tmp_path / "driftline.db").exists()


def test_serve_names_an_absent_redis_but_not_its_password():
    result = driftline("serve", "--store", f"redis://:secret@127.0.0.1:{free_port()}")
    assert_fails(result, "Redis is not available")
    assert "secret" not in result.stderr


@pytest.mark.slow
def test_the_demo_shows_accuracy_fall_and_recover(tmp_path):
    result = driftline("demo", "--quick", "--port", 0, cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (0, [])
    assert "generated" in result.stdout
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if "█" in line}
    (bars, _, with_ddm, _, drifts), plain = rows["salc-ddm"], rows["salc"][2]
    assert bars[10] < "▄" < min(bars[9], bars[13])
    assert float(with_ddm[:-1]) > float(plain[:-1]) + 5
    assert drifts == rows["auto"][4] == "2"
    assert float(rows["auto"][2][:-1]) > float(with_ddm[:-1])


def test_the_demo_names_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_fails(driftline("demo", "--port", taken.getsockname()[1]), "--port")
