"""`replay` and `evaluate` on a model's kept examples."""

import json
import tempfile

import pytest

from app.cli.evaluation import runner
from app.cli.output import CommandError
from tests.support.tickets import QUEUES, tickets

# The first has no features and no id.
MIXED = [
    {"text": "a first one", "label": "sales"},
    {"features": {"n": 1.5, "to": {"zip": "x1"}}, "label": "legal", "weight": 2},
    {"text": {"subject": "Größe\u2028特価", "body": None}, "features": [0, 2], "label": "billing"},
    *tickets(60),
]


@pytest.fixture
def source(client, name):
    client.create_model(model := f"{name}-source", {"classes": sorted(QUEUES)})
    return model


@pytest.fixture
def listed(invoke, source, sqlite_server):
    return lambda *flags: invoke("examples", source, "--url", sqlite_server.url, *flags).stdout


def weights(client, model):
    client.rebuild_status(model, wait=True)
    return [client.weights(model, class_=queue, limit=10**6) for queue in QUEUES]


def test_replaying_the_examples_gives_a_twin(client, source, name, listed, on_model):
    client.feedback_batch(source, MIXED[:3])
    client.predict(source, id="served", text="asked first")
    client.feedback(source, id="served", label="legal")
    client.feedback_batch(source, MIXED[3:])
    client.relabel(source, "served", "sales")
    client.erase_examples(source, id="t4")

    notes = on_model("replay", "-", input=listed()).stderr.splitlines()

    assert [note.split()[0] for note in notes] == ["Created", "learning"]
    assert weights(client, name) == weights(client, source)


def test_sorted_examples_keep_their_order(client, source, name, listed, on_model):
    client.feedback_batch(source, tickets(60, QUEUES[:2]) + tickets(30, QUEUES[2:], prefix="new"))
    assert "shuffled" not in on_model("replay", "-", input=listed()).stderr
    assert weights(client, name) == weights(client, source)


def test_what_the_source_has_not_learned_is_passed_over(client, source, name, listed, on_model):
    client.feedback_batch(source, tickets(20))
    client.create_checkpoint(source, "good")
    client.feedback(source, id="undone", text="x", label="legal")
    client.roll_back(source, "good")
    client.update_model(source, {"frozen": True})
    client.feedback(source, id="scored", text="y", label="legal")
    lines = listed("--rolled-back")

    assert "has not learned them: 2." in on_model("replay", "-", input=lines).stderr
    assert weights(client, name) == weights(client, source)
    on_model("replay", "-", "--unlearned", input=lines)
    assert client.stats(name)["labels"] == 22


def test_a_files_own_status_field_is_not_an_examples(invoke, write):
    rows = [own | {"time": 1, "revision": 2, "status": ["open"]} for own in tickets(9)]
    said = invoke("evaluate", write(rows), "--spec", "auto").stderr
    assert "Not used: 'revision', 'status', 'time'." in said


def test_replay_takes_former_names(client, name, on_model, write):
    client.create_model(name, {"classes": QUEUES})
    client.rename_classes(name, {"legal": "law", "sales": "billing"})
    labels = ["legal", "Legal", "law", "sales", "billing"]
    on_model("replay", write([{"text": "x", "label": label} for label in labels]))
    assert [own["label"] for own in client.list_examples(name)] == ["law"] * 3 + ["billing"] * 2


def test_evaluate_takes_a_models_examples_and_classes(
    client, name, on_model, tmp_path, monkeypatch
):
    client.create_model(name, {"classes": [*QUEUES, "unused"]})
    client.feedback_batch(name, MIXED)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    on_disk, run = [], runner.run
    monkeypatch.setattr(runner, "run", lambda *own: on_disk.extend(tmp_path.iterdir()) or run(*own))

    result = on_model("evaluate", "--json")

    (own,) = json.loads(result.stdout)["results"]
    assert own["spec"]["classes"] == [*QUEUES, "unused"]
    assert own["accuracy"] == client.stats(name)["accuracy"]
    assert (on_disk, list(tmp_path.iterdir())) == ([], [])
    assert "Not used" not in result.stderr


def test_with_a_model_the_file_flags_are_the_test_files(client, name, on_model, write):
    client.create_model(name, {"classes": QUEUES})
    client.feedback_batch(name, tickets(60))
    client.rename_classes(name, {"sales": "billing"})
    test = write("subject,queue\n" + "".join(f"{t['text']},{t['label']}\n" for t in tickets(30)))
    flags = "--test", test, "--text", "subject", "--label", "queue", "--spec", "auto", "--json"
    assert json.loads(on_model("evaluate", *flags).stdout)["results"][0]["test_accuracy"] > 0.9


def test_evaluate_needs_one_source_with_examples(client, name, invoke, on_model, write):
    client.create_model(name)
    with pytest.raises(CommandError, match=r"no kept examples.*Send it labels"):
        on_model("evaluate")
    client.update_model(name, {"max_examples": 0})
    with pytest.raises(CommandError, match="'max_examples' is 0"):
        on_model("evaluate")
    with pytest.raises(CommandError, match="either a file or --model"):
        on_model("evaluate", write(MIXED))
    with pytest.raises(CommandError, match="either a file or --model"):
        invoke("evaluate")
