import gzip
import re

import pytest

from app.cli.output import CommandError
from benchmarks.chaos.proxy import Proxy
from driftline import Client, DriftlineError
from tests.app.cli.conftest import FORGETFUL
from tests.support.replies import learned
from tests.support.streams import labelled_items

ITEMS = labelled_items(60)


def test_replay_teaches_a_model_the_file(on_model, client, name, write):
    items = labelled_items(1200)
    file = write([item | {"date": "today"} for item in items])
    client.create_model(f"{name}.direct")
    client.feedback_batch(f"{name}.direct", items)

    result = on_model("replay", "-", input=gzip.compress(file.read_bytes()))
    assert learned(client, name) == learned(client, f"{name}.direct")
    assert re.search(r"learned +1,200", result.stdout)
    assert result.stdout.count(f"{client.stats(name)['accuracy']:.1%}") >= 2
    assert "Not used: 'date'" in result.stderr
    assert "1200/1200" in result.stderr


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["spam", "Ham", "ham ", "SPAM", "spam", "ham", ""], ["ham", "spam"]),
        (["10", "+2", "2.0", "-1"], [-1, 2, 10]),
        (["TRUE", "false"], [False, True]),
        (["0"], [0, 1]),
    ],
)
def test_a_missing_model_gets_the_files_classes(on_model, client, name, write, labels, classes):
    on_model("replay", write("text,label\n" + "".join(f"hi,{label}\n" for label in labels)))
    assert repr(client.get_model(name)["classes"]) == repr(classes)
    assert client.stats(name)["labels"] == len([*filter(None, labels)])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "a"], "needs two classes"),
        ([1, 0.5], "line 3: .* not a class"),
        (["a", "b", "Total"], "line 4: .* a row of totals"),
        (range(300), "300 of 300 labels occur only once"),
        (range(2100), "line 2002: .* more than 2,000 labels"),
    ],
)
def test_no_model_is_made_of_what_are_not_classes(on_model, client, name, write, labels, message):
    with pytest.raises(CommandError, match=message):
        on_model("replay", write("text,label\n" + "".join(f"hi,{label}\n" for label in labels)))
    with pytest.raises(DriftlineError, match="No model"):
        client.get_model(name)


@pytest.mark.parametrize(
    ("last_row", "message"),
    [("2 | a b", r"\[-1, 1\]"), ("1 | a:1e99", "finite")],
)
def test_nothing_is_learned_of_a_file_with_a_bad_row(
    on_model, client, name, write, last_row, message
):
    client.create_model(name)
    with pytest.raises(CommandError, match=f"line 601: .*{message}"):
        on_model("replay", write("1 | a b\n" * 600 + last_row))
    assert client.stats(name)["labels"] == 0


def test_duplicates_and_conflicts_are_reported(on_model, client, name, write):
    rows = [{"id": x, "features": {"amount": x}, "label": 1} for x in ("12.5", 3, 3)]
    result = on_model("replay", write(rows))
    assert re.search(r"already learned +1\b", result.stdout)
    assert "so categories: 'amount'" in result.stderr
    assert "categories in others: 'amount'" in result.stderr
    with pytest.raises(CommandError, match=r"line 1: .* another label"):
        on_model("replay", write([rows[0] | {"label": -1}]))


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("at_batch", [1, 4, 6])
def test_resuming_is_exact(interrupt, on_model, client, name, write, at_batch, arrives):
    on_model("replay", interrupt(write(ITEMS), at_batch, arrives=arrives))
    client.create_model(f"{name}.direct", FORGETFUL)
    client.feedback_batch(f"{name}.direct", ITEMS)
    assert learned(client, name) == learned(client, f"{name}.direct")


def test_a_finished_file_is_learned_again(on_model, client, name, write, state_folder):
    for _ in range(2):
        on_model("replay", write(ITEMS))
    assert client.stats(name)["labels"] == 120
    assert list(state_folder.rglob("*.*")) == []


def test_a_file_may_move_and_grow_before_it_is_resumed(interrupt, on_model, client, name, write):
    interrupt(write(ITEMS[:50])).unlink()
    on_model("replay", write(ITEMS, "moved"))
    assert client.stats(name)["labels"] == 60


def test_another_file_leaves_the_bookmark_alone(interrupt, on_model, client, name, write):
    file = interrupt(write(ITEMS), arrives=False)
    on_model("replay", write(ITEMS[-5:], "other"))
    on_model("replay", file)
    assert client.stats(name)["labels"] == 65


def test_a_changed_file_needs_a_line_to_start_from(interrupt, on_model, client, name, write):
    interrupt(write(ITEMS))
    with pytest.raises(CommandError, match=r"changed .* before line 31, .* line 40.* --from-line"):
        on_model("replay", write(ITEMS[::-1]))
    on_model("replay", write(ITEMS[::-1]), "--from-line", 41)
    assert client.stats(name)["labels"] == 60


def test_a_model_created_again_gets_the_whole_file(interrupt, on_model, client, name, write):
    file = interrupt(write(ITEMS))
    client.delete_model(name)
    on_model("replay", file)
    assert client.stats(name)["labels"] == 60


@pytest.mark.parametrize("is_created_again", [True, False])
def test_forgotten_ids_are_not_guessed_at(
    interrupt, on_model, client, name, write, is_created_again
):
    file = interrupt(write(ITEMS))
    if is_created_again:
        client.delete_model(name)
        client.create_model(name)
    client.feedback_batch(name, [item | {"id": n} for n, item in enumerate(ITEMS)])
    before = client.stats(name)["revision"]
    with pytest.raises(CommandError, match=r"no longer knows the ids.* --from-line"):
        on_model("replay", file)
    assert client.stats(name)["revision"] == before


def test_a_rollback_needs_a_line_to_start_from(interrupt, on_model, client, name, write):
    client.create_checkpoint(name, "before")
    file = interrupt(write(ITEMS))
    client.roll_back(name, "before")
    with pytest.raises(CommandError, match=r"replaced \(rollback\).* --from-line"):
        on_model("replay", file)
    on_model("replay", file, "--from-line", 1)
    assert client.stats(name)["labels"] == 60


def test_another_url_may_be_the_same_server(interrupt, invoke, sqlite_server, client, name, write):
    command = "replay", interrupt(write(ITEMS)), "--model", name, "--url"
    with Proxy(sqlite_server.port) as proxy, pytest.raises(CommandError, match="another --url"):
        invoke(*command, proxy.url.replace("redis", "http"))
    invoke(*command, f"http://localhost:{sqlite_server.port}/")
    assert client.stats(name)["labels"] == 60


def test_only_ids_that_were_known_before_are_told_of(interrupt, on_model, write):
    rows = [item | {"id": number} for number, item in enumerate(ITEMS)]
    assert "whose id" not in on_model("replay", interrupt(write(rows))).stderr
    assert "not learned again, from line 1." in on_model("replay", write(rows[-2:])).stderr


def test_a_column_that_the_model_has_not_learned_is_named(on_model, write):
    rows = "".join(f"{n},{'ab'[n % 2]}\n" for n in range(1, 9))
    assert '"b" is positive' in on_model("replay", write(f"amount,label\n{rows}")).stderr
    assert "no weight" not in on_model("replay", write(f"amount,label\n{rows}")).stderr
    assert "no weight for: 'Amount'" in on_model("replay", write(f"Amount,label\n{rows}")).stderr


def test_replay_works_with_nowhere_to_keep_a_bookmark(on_model, client, name, write, state_folder):
    (state_folder / "replays").touch()
    assert "cannot be resumed" in on_model("replay", write(ITEMS)).stderr
    assert client.stats(name)["labels"] == 60


def test_a_held_label_is_accepted(on_model, write, monkeypatch):
    send = Client.feedback_batch

    def holding(self, model, items):
        reply = send(self, model, items)
        reply["results"][0]["status"] = "held"
        return reply

    monkeypatch.setattr(Client, "feedback_batch", holding)
    assert re.search(r"learned +59\s+held +1\b", on_model("replay", write(ITEMS)).stdout)


def test_a_user_without_a_home_is_told_what_to_set(on_model, write, monkeypatch):
    def no_home(_):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr("app.cli.replay.bookmarks.user_state_path", no_home)
    with pytest.raises(CommandError, match="Set XDG_STATE_HOME"):
        on_model("replay", write("text,label\nwin,spam\nhi,ham\n"))
