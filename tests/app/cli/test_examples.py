"""The commands on a model's kept examples."""

import json
import re

import pytest
import typer
from typer.testing import CliRunner

from app.cli.main import cli
from app.cli.output import CommandError
from driftline import DriftlineError
from tests.support.tickets import QUEUES, tickets

HOSTILE = "[/bold]\x1b[2J\x9b2J\u202e"


@pytest.fixture(autouse=True)
def taught(client, name):
    client.create_model(name, {"classes": QUEUES})
    client.feedback_batch(name, tickets(20))


@pytest.fixture
def run(invoke, sqlite_server, name):
    def run(command, *arguments, model=name, **more):
        return invoke(command, model, *arguments, "--url", sqlite_server.url, **more)

    return run


def revisions(result):
    return [json.loads(line)["revision"] for line in result.stdout.splitlines()]


def test_examples_are_selected_and_counted(run):
    assert revisions(run("examples", "--from-revision", 3, "--limit", 2)) == [3, 4]
    assert revisions(run("examples", "--id", "t5")) == [6]
    none = run("examples", "--to-time", "2001-01-01T00:00+01:00")
    assert (none.stdout, none.stderr) == ("", "No kept example was found.\n")
    assert re.search(r"kept examples +20", run("stats").stdout)


def test_a_file_of_examples_is_private_and_outlasts_a_refusal(run, client, name, tmp_path):
    run("examples", "--output", file := tmp_path / "kept.jsonl")
    with pytest.raises(DriftlineError, match="No model named"):
        run("examples", "--output", file, model=f"{name}.not")
    assert list(map(json.loads, file.read_text().splitlines())) == list(client.list_examples(name))
    assert file.stat().st_mode & 0o077 == 0


def test_users_text_stays_text(run, client, name):
    client.feedback(name, id=HOSTILE, text=f"Größe {HOSTILE}", label="legal")
    listed = run("examples", "--id", HOSTILE).stdout
    renamed = run("rename-class", "sales", "--to", HOSTILE).output
    relabelled = run("relabel", "--id", HOSTILE, "--label", HOSTILE, "--no-wait").output
    assert json.loads(listed)["text"] == f"Größe {HOSTILE}"
    assert "Größe" in listed
    for printed in (listed, renamed, relabelled):
        assert "[/bold]" in printed
        assert printed.replace("\n", "").isprintable()


def test_relabel_waits_and_tells_what_was_done(run, client, name):
    client.feedback(name, id=7, text="x", label="legal")
    printed = run("relabel", "--id", 7, "--label", "Sales").stdout
    status = client.rebuild_status(name)
    assert status["state"] == "done"
    assert "now has the label 'sales'" in printed
    assert status["detail"] in printed
    assert "already has" in run("relabel", "--id", 7, "--label", "sales").stdout


def test_classes_that_are_numbers_stay_numbers(run, client, name):
    client.create_model(model := f"{name}-numbers")
    client.feedback(model, id="a", text="x", label=1)
    run("relabel", "--id", "a", "--label", "-1", "--no-wait", model=model)
    run("rename-class", "-1", "--to", "0", model=model)
    assert client.get_model(model)["classes"] == [0, 1]
    assert next(client.list_examples(model))["label"] == 0


def test_erasing_a_span_asks_first(run, client, name, sqlite_server):
    command = ["erase", name, "--from-revision", "16", "--url", sqlite_server.url]
    for answer in ("n\n", ""):
        refused = CliRunner().invoke(cli, command, answer)
        assert (refused.exit_code, client.stats(name)["examples"]) == (1, 20)
        assert "Erase 5 examples" in refused.stderr

    assert "Erased 5 examples." in run("erase", "--from-revision", 16, input="y\n").stdout
    assert "nothing is erased" in run("erase", "--from-revision", 16).stdout
    assert "Erased 2 examples." in run("erase", "--to-revision", 2, "--yes").stdout
    assert "Erased 1 example." in run("erase", "--id", "t9").stdout
    assert (client.stats(name)["labels"], client.rebuild_status(name)["state"]) == (12, "done")


def test_a_label_that_comes_during_the_question_is_not_erased(run, client, name, monkeypatch):
    def confirm(*_, **__):
        client.feedback(name, id="late", text="x", label="legal")

    monkeypatch.setattr(typer, "confirm", confirm)
    run("erase", "--from-revision", 1, "--no-wait")
    assert [example["id"] for example in client.list_examples(name)] == ["late"]


def test_an_unclear_erasure_is_refused(run, name, sqlite_server):
    with pytest.raises(CommandError, match="Say which examples"):
        run("erase", "--yes")
    command = ["erase", name, "--yes", "--from-time", "2001-01-01", "--url", sqlite_server.url]
    result = CliRunner().invoke(cli, command)
    assert result.exit_code == 2
    assert "zone" in result.stderr


def test_renaming_never_merges_and_merging_never_renames(run, client, name):
    with pytest.raises(CommandError, match="merge-classes"):
        run("rename-class", "sales", "--to", "billing")
    with pytest.raises(CommandError, match="rename-class"):
        run("merge-classes", "sales", "--into", "biling")
    for _ in range(2):
        run("rename-class", "legal", "--to", "law")
        merged = run("merge-classes", "sales", "--into", "billing")
        assert "Merged 'sales' into 'billing'" in merged.stdout
    assert client.get_model(name)["classes"] == ["billing", "law"]
    assert client.rebuild_status(name)["state"] == "done"


def test_rebuild_takes_a_spec_as_other_commands_do(run, client, name, write):
    assert "has not been rebuilt" in run("rebuild", "--status").stdout
    run("rebuild", "--spec", write(json.dumps(client.get_model(name) | {"word_pairs": True})))
    printed = run("rebuild", "--spec", "salc").stdout
    spec = client.get_model(name)
    assert (spec["learner"]["kind"], spec["word_pairs"]) == ("salc", True)
    assert client.rebuild_status(name)["detail"] in printed
    assert run("rebuild", "--status").stdout == printed


def test_rebuild_forgets_what_is_not_kept_only_on_request(run, client, name):
    client.update_model(name, {"max_examples": 10})
    assert "keeps what it knows" in run("rebuild").stdout
    assert "A blank model" in run("rebuild", "--forget-unkept").stdout
