import json
import re

import apsw
import pytest

from app.cli.external_sort import sorted_on_disk
from app.cli.output import CommandError
from app.cli.shuffling import shuffled
from driftline import Client
from tests.app.cli.conftest import FORGETFUL
from tests.support.replies import learned
from tests.support.streams import labelled_items, tickets


def by_label(items):
    return sorted(items, key=lambda item: item["label"])


MIXED = labelled_items(60)
SORTED = by_label(MIXED)
ADDED = by_label(labelled_items(40, seed=1))


@pytest.fixture
def taught(monkeypatch):
    """The features of the rows that the server has learned, even if its reply was lost."""
    rows, send = [], Client.feedback_batch

    def watching(self, model, items):
        reply = send(self, model, items)
        for item, result in zip(items, reply["results"], strict=True):
            if result["status"] == "learned":
                rows.append(item["features"])
        return reply

    monkeypatch.setattr(Client, "feedback_batch", watching)
    return rows


def places(taught, items):
    """Where in the file each learned row is."""
    return [[item["features"] for item in items].index(row) for row in taught]


def assert_each_once(order, rows):
    assert sorted(order) == list(range(rows))


@pytest.fixture
def evaluate(invoke):
    return lambda *arguments: json.loads(
        invoke("evaluate", *arguments, "--spec", "auto", "--json").stdout
    )


def test_a_sorted_file_teaches_as_much_as_a_mixed_one(evaluate, write):
    rows = tickets(2500, ["billing", "login", "other"])
    test = "--test", write(rows[1500:], "test")
    (mixed,) = evaluate(write(rows[:1500]), *test)["results"]
    (result,) = evaluate(write(by_label(rows[:1500])), *test)["results"]
    assert result["test_accuracy"] == pytest.approx(mixed["test_accuracy"], abs=0.02)
    assert result["accuracy"] == pytest.approx(mixed["accuracy"], abs=0.02)


@pytest.mark.parametrize(
    ("items", "flags", "seed", "told"),
    [
        (SORTED, [], 0, "long blocks, so its rows are shuffled with seed 0"),
        (SORTED, ["--seed", 7], 7, "shuffled with seed 7"),
        (SORTED, ["--keep-order"], None, "online accuracy says little"),
        (MIXED, ["--shuffle"], 0, "shuffled with seed 0"),
        (MIXED, [], None, ""),
    ],
)
def test_both_commands_take_the_same_order(
    evaluate, on_model, taught, client, name, write, items, flags, seed, told
):
    file = write(items)
    said = on_model("replay", "-", *flags, input=file.read_bytes()).stderr
    assert told in said
    assert ("shuffled" in said) == (seed is not None)
    order = places(taught, items)
    assert_each_once(order, 60)
    assert (order == sorted(order)) == (seed is None)

    comparison, stats = evaluate(file, *flags), client.stats(name)
    assert comparison["shuffle_seed"] == seed
    (run,) = comparison["results"][0]["runs"]
    assert (run["stats"]["window"], run["stats"]["baselines"]) == (
        stats["window"],
        stats["baselines"],
    )


def test_evaluate_says_that_it_shuffles_and_allows_runs(invoke, write):
    result = invoke("evaluate", write(SORTED), "--spec", "auto", "--runs", 2)
    assert "long blocks, so its rows are shuffled with seed 0" in result.stderr
    assert "±" in result.stdout
    with pytest.raises(CommandError, match="would be the same"):
        invoke("evaluate", write(SORTED), "--runs", 2, "--keep-order")


def test_the_spellings_of_a_label_are_one_block(evaluate, write):
    labels = ["ham", "Ham"] * 20 + ["spam", "SPAM"] * 20
    assert evaluate(write([{"text": "hi", "label": y} for y in labels]))["shuffle_seed"] == 0


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("at_batch", [1, 4, 6])
def test_resuming_is_exact(interrupt, on_model, client, name, write, at_batch, arrives):
    file = interrupt(write(SORTED), at_batch, "--seed", 3, arrives=arrives)
    assert "shuffled with seed 3" in on_model("replay", file).stderr
    resumed = learned(client, name)
    client.delete_model(name)
    client.create_model(name, FORGETFUL)
    on_model("replay", file, "--seed", 3)
    assert learned(client, name) == resumed


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "ends_in_order"),
    [
        ([], ["--keep-order"], True),
        ([], ["--seed", 1], False),
        (["--keep-order"], ["--shuffle"], False),
        (["--keep-order"], [], True),
    ],
)
def test_the_order_may_change_on_resuming(
    taught, interrupt, on_model, write, first, second, ends_in_order, arrives
):
    on_model("replay", interrupt(write(SORTED), 3, *first, arrives=arrives), *second)
    order = places(taught, SORTED)
    assert_each_once(order, 60)
    assert (order[30:] == sorted(order[30:])) == ends_in_order


@pytest.mark.parametrize("arrives", [True, False])
def test_a_bookmark_from_before_shuffling_is_resumed(
    taught, interrupt, on_model, write, state_folder, arrives
):
    file = interrupt(write(SORTED), 2, "--keep-order", arrives=arrives)
    (bookmark,) = state_folder.rglob("*.json")
    fields = json.loads(bookmark.read_text())
    del fields["reorderings"], fields["keeps_order"]
    bookmark.write_text(json.dumps(fields))

    assert "first 20 rows went in the file's order" in on_model("replay", file).stderr
    order = places(taught, SORTED)
    assert_each_once(order, 60)
    assert order[20:] != sorted(order[20:])


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("arrives", [True, False])
def test_added_rows_are_mixed_with_those_that_are_left(
    taught, interrupt, on_model, write, arrives, has_ids
):
    items = [item | {"id": n} if has_ids else item for n, item in enumerate(SORTED + ADDED)]
    interrupt(write(items[:60]), 3, arrives=arrives)
    interrupt(write(items[:90]), 3, arrives=arrives).unlink()
    on_model("replay", write(items, "moved"))
    order = places(taught, items)
    assert_each_once(order, 100)
    assert {place < 60 for place in order[30:40]} == {True, False}
    assert {place < 60 for place in order[-20:]} == {True, False}


def test_a_row_put_among_the_others_stops_the_replay(taught, interrupt, on_model, write):
    interrupt(write(SORTED))
    with pytest.raises(CommandError, match=r"changed .* shuffled, .* 30 rows from all over"):
        on_model("replay", write(ADDED[:1] + SORTED))
    assert len(taught) == 40


def test_no_line_resumes_a_shuffled_replay(taught, interrupt, on_model, write):
    file = interrupt(write(SORTED))
    with pytest.raises(CommandError, match="Leave out --from-line"):
        on_model("replay", file, "--from-line", 31)
    taught.clear()
    on_model("replay", file, "--from-line", 1)
    assert_each_once(places(taught, SORTED), 60)


def test_the_rows_from_a_line_on_are_shuffled(taught, on_model, write):
    on_model("replay", write(SORTED), "--from-line", 11)
    order = places(taught, SORTED)
    assert order != sorted(order) == list(range(10, 60))


@pytest.mark.parametrize("at_batch", range(1, 7))
def test_an_amendment_still_follows_its_label(interrupt, on_model, client, name, write, at_batch):
    client.update_model(name, {"max_examples": 100})  # so that an amendment relabels
    rows = [item | {"id": n} for n, item in enumerate(MIXED)]
    amendments = [row | {"label": -row["label"], "amend": True} for row in rows[:20]]
    result = on_model("replay", interrupt(write(rows + amendments), at_batch, "--shuffle"))
    assert re.search(r"failed +0\b", result.stdout)
    stats = client.stats(name)
    assert (stats["labels"], stats["amended_labels"]) == (60, 20)


def test_the_order_of_a_seed_never_changes():
    """Users' bookmarks hold seeds."""
    rows = [(0, b"a"), (1, b"b"), (2, b"c"), (3, b"d"), ("3", b"e"), ("é", b"f"), ("3", b"g")]
    assert [b"".join(shuffled(rows, *pair)) for pair in [(0, 0), (1, 0), (0, 1)]] == [
        b"degbfca",
        b"bcfegad",
        b"degfcba",
    ]


def test_a_full_disk_is_named(monkeypatch):
    def small(name, connect=apsw.Connection):
        database = connect(name)
        database.pragma("max_page_count", 10)
        return database

    monkeypatch.setattr(apsw, "Connection", small)
    with pytest.raises(CommandError, match=r"disk is full.* TMPDIR"):
        sorted_on_disk((n, bytes(1000)) for n in range(1000))
