"""A second learner on a model's traffic."""

import pytest

from tests.support.replies import assert_raises
from tests.support.streams import labelled_items, tickets

ITEMS = labelled_items(600, flip_every=300)
WEAK = {"learner": {"kind": "gd_lc", "eta": 1e-4}}


def test_each_contender_is_what_it_would_be_alone(client, name):
    alone = {"champion": f"{name}.a", "challenger": f"{name}.b"}
    client.create_model(name, WEAK | {"challenger": {}})
    client.create_model(alone["champion"], WEAK)
    client.create_model(alone["challenger"])
    replies = [client.feedback_batch(m, ITEMS)["results"] for m in (*alone.values(), name)]

    contest = client.stats(name)["contest"]
    assert contest["labels"] == 600
    for index, (side, model) in enumerate(alone.items()):
        own, other, stats = replies[index], replies[1 - index], client.stats(model)
        wins = sum(a["was_correct"] > b["was_correct"] for a, b in zip(own, other, strict=True))
        assert contest[side] == {
            "learner": client.get_model(model)["learner"]["kind"],
            "alone_right": wins,
            **{figure: stats[figure] for figure in ("accuracy", "nonzero_weights", "window")},
        }
    assert client.weights(name) == client.weights(alone["champion"])

    client.predict(name, id="waiting", features=ITEMS[0]["features"])
    assert client.promote(name) == 601
    assert client.get_model(name) == client.get_model(alone["challenger"]) | {"name": name}
    assert client.feedback(name, id="waiting", label=1)["status"] == "learned"
    client.feedback(alone["challenger"], features=ITEMS[0]["features"], label=1)
    assert client.weights(name) == client.weights(alone["challenger"])
    assert client.stats(name).items() >= {"contest": None, "labels": 601}.items()

    assert_raises("no_challenger", "promoted already", client.promote, name)
    client.roll_back(name, "undo")
    assert client.get_model(name) == client.get_model(alone["champion"]) | {"name": name}
    assert client.weights(name) == client.weights(alone["champion"])


def test_a_contest_starts_anew_only_with_another_challenger(client, name):
    def labels_after(changes):
        client.update_model(name, changes)
        contest = client.stats(name)["contest"]
        client.feedback_batch(name, tickets(10, ["a", "b"]))
        return contest and contest["labels"]

    client.create_model(name, {"classes": ["a", "b"]})
    ftrl = {"learner": {"kind": "ftrl"}}
    assert labels_after({"challenger": ftrl}) == 0
    assert labels_after({"challenger": ftrl, "classes": ["a", "b", "c"], "frozen": True}) == 10
    assert labels_after({"window": 5}) == 20
    assert labels_after({"challenger": ftrl | {"drift": {"kind": "ddm"}}}) == 0
    assert labels_after({"challenger": None}) is None


def test_a_challenger_that_takes_no_weights_learns_weighted_labels_as_plain(client, name):
    boa = {"learner": {"kind": "boa"}}
    client.create_model(name, {"challenger": boa})
    client.create_model(f"{name}.boa", boa)
    client.feedback_batch(name, [item | {"weight": 50} for item in ITEMS[:50]])
    client.feedback_batch(f"{name}.boa", ITEMS[:50])
    client.promote(name)
    assert client.weights(name) == client.weights(f"{name}.boa")


@pytest.mark.parametrize(
    ("challenger", "phrase"),
    [
        ({"learner": {"kind": "nope"}}, "'challenger.learner' needs a 'kind'"),
        ({"learner": {"kind": "salc", "x": 1}}, "'challenger.learner.x' is not"),
        ({"window": 5}, "'challenger.window' is not"),
        ({"learner": {"kind": "boa"}}, "'challenger': 'class_weights'"),
    ],
)
def test_a_bad_challenger_is_refused_by_name(client, name, challenger, phrase):
    client.create_model(name, {"class_weights": {"1": 2}})
    assert_raises("invalid_input", phrase, client.update_model, name, {"challenger": challenger})
