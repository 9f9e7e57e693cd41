"""More than two classes, and changing them on a live model."""

import math

import pytest

from learners.registry import LEARNERS
from tests.support.replies import assert_error, assert_raises
from tests.support.streams import tickets

TEAMS = ["billing", "sales", "support", "legal"]


def answers(client, name, items):
    texts = [{"text": item["text"]} for item in items]
    return client.predict_batch(name, texts, remember=False)["results"]


def accuracy(client, name, items):
    pairs = zip(answers(client, name, items), items, strict=True)
    return sum(answer["prediction"] == item["label"] for answer, item in pairs) / len(items)


@pytest.mark.parametrize("kind", LEARNERS)
def test_every_learner_takes_three_classes(client, name, kind):
    client.create_model(name, {"learner": {"kind": kind}, "classes": [7, "b", False]})
    items = [{"text": text, "label": y} for text, y in zip("xyz", [7, "b", False], strict=True)]
    client.feedback_batch(name, items * 60)
    assert accuracy(client, name, items) == 1


def test_scores_weights_probabilities_and_stats_go_by_class(client, name):
    spec = {"classes": TEAMS, "preprocess": "none", "max_weights": 200, "window": 300}
    assert client.create_model(name, spec)["positive_class"] is None
    items = tickets(1000, TEAMS)
    results = client.feedback_batch(name, items)["results"]

    answer = client.predict(name, text="legal1 legal2 sales3")
    by_class = {team: client.weights(name, class_=team, limit=999) for team in TEAMS}
    scores = {
        team: sum(weights.get(f"word:{word}", 0) for word in ("legal1", "legal2", "sales3"))
        for team, weights in by_class.items()
    }
    assert answer["score"] == pytest.approx(max(scores.values()))
    assert sorted(TEAMS, key=scores.get) == sorted(TEAMS, key=answer["probabilities"].get)
    assert (answer["prediction"], sum(answer["probabilities"].values())) == (
        "legal",
        pytest.approx(1),
    )

    stats = client.stats(name)
    window = stats["window"]
    assert stats["stored_features"] == len(set().union(*by_class.values()))
    assert 180 <= stats["nonzero_weights"] == sum(map(len, by_class.values())) <= 200
    for team, own in window["classes"].items():
        right = [
            r["was_correct"]
            for r, i in zip(results[700:], items[700:], strict=True)
            if i["label"] == team
        ]
        assert (own["labels"], own["recall"]) == (len(right), sum(right) / len(right))
        assert window["confusion"][team][team] == sum(right)
    assert window["f1"] == pytest.approx(sum(own["f1"] for own in window["classes"].values()) / 4)
    assert window["auc"] is None
    assert 0 < window["log_loss"] < 0.5


def test_weights_need_a_class_past_two(http, client, name):
    client.create_model(name, {"classes": [0, 1]})
    client.feedback(name, text="x", label=1)
    positive = client.weights(name)
    assert client.weights(name, class_=1) == positive
    assert client.weights(name, class_=0) == {key: -weight for key, weight in positive.items()}
    client.update_model(name, {"classes": [0, 1, 2]})
    for query in ("", "?class=3"):
        refused = http.get(f"/models/{name}/weights{query}")
        assert_error(refused, 422, "invalid_input", "'class'", "[0, 1, 2]")


@pytest.mark.parametrize(
    "spec",
    [{}, {"positive_class": "billing"}, {"learner": {"kind": "salc"}, "drift": {"kind": "ddm"}}],
)
def test_an_added_class_keeps_what_was_learned_and_is_not_predicted_until_taught(
    client, name, spec
):
    client.create_model(name, spec | {"classes": TEAMS[:2], "max_examples": 0})  # no rebuild
    client.feedback_batch(name, tickets(300, TEAMS[:2]))
    probes = [*tickets(50, TEAMS[:2], seed=1), {"text": "billing1"}, {"text": "sales1"}]
    before = answers(client, name, probes)
    waiting = client.predict(name, id="waiting", text="support1")

    assert client.update_model(name, {"classes": TEAMS[2::-1]})["classes"] == TEAMS[:3]
    after = answers(client, name, probes)
    assert [a["prediction"] for a in after] == [b["prediction"] for b in before]
    if "learner" in spec:
        assert [a["score"] for a in after] == [abs(b["score"]) for b in before]
    assert all(a["probabilities"]["support"] < 0.01 for a in after)
    assert client.predict(name, id="waiting", text="support1") == waiting
    assert client.feedback(name, id="waiting", label="support")["was_correct"] is False

    client.update_model(name, {"classes": TEAMS})
    client.feedback_batch(name, tickets(800, TEAMS))
    assert accuracy(client, name, tickets(200, TEAMS, seed=2)) > 0.85
    assert (client.stats(name)["labels"], client.stats(name)["drift"]["count"]) == (1101, 0)


def test_seeding_a_new_class_does_not_make_it_claim_the_others(client, name):
    client.create_model(name, {"classes": TEAMS[:3]})
    client.feedback_batch(name, tickets(1500, TEAMS[:3]))
    client.update_model(name, {"classes": TEAMS})
    client.feedback_batch(name, [i for i in tickets(200, TEAMS, seed=1) if i["label"] == "legal"])
    assert accuracy(client, name, tickets(300, TEAMS, seed=2)) > 0.75


def test_a_spelling_of_one_class_cannot_become_another(http, client, name):
    client.create_model(name, {"classes": [-1, 1]})
    refused = http.patch(f"/models/{name}", json={"classes": [-1, 0, 1]})
    assert_error(refused, 422, "invalid_input", "0 cannot be added")


@pytest.mark.parametrize("field", ["classes", "retired_classes"])
def test_there_is_a_limit_on_classes(http, name, field):
    refused = http.put(f"/models/{name}", json={field: [*range(2001)]})
    assert_error(refused, 413, "too_large", "2,000")


def test_there_is_a_limit_on_renamings_at_once(http, client, name):
    client.create_model(name)
    names = {f"old{number}": f"new{number}" for number in range(257)}
    refused = http.patch(f"/models/{name}", json={"rename_classes": names})
    assert_error(refused, 413, "too_large", "256 names in 'rename_classes'")


def test_a_reply_of_many_classes_agrees_with_its_repeat_and_with_the_log_loss(client, name):
    classes = [f"team{number}_" for number in range(30)]
    client.create_model(name, {"classes": classes, "retired_classes": classes[:1], "window": 1})
    client.feedback_batch(name, tickets(100, classes))
    first = client.predict(name, id="a", text="team7_1")
    chances = first["probabilities"]
    assert list(chances) == classes[1:]
    assert sum(chances.values()) == pytest.approx(1)
    assert len(set(sorted(chances.values())[:-20])) == 1

    client.update_model(name, {"retired_classes": []})
    assert client.predict(name, id="a", text="team7_1") == first
    client.feedback(name, id="a", label=(label := min(chances, key=chances.get)))
    window = client.stats(name)["window"]
    assert window["log_loss"] == pytest.approx(-math.log(chances[label]))
    assert window["confusion"] == {label: {first["prediction"]: 1}}


def test_a_retired_class_is_never_predicted_and_its_late_labels_count(client, name):
    client.create_model(name, {"classes": TEAMS})
    client.feedback_batch(name, tickets(400, TEAMS))
    assert client.predict(name, id="late", text="legal1 legal2")["prediction"] == "legal"
    client.update_model(name, {"retired_classes": ["legal"]})
    assert client.feedback(name, id="late", label="legal")["was_correct"]

    legal = tickets(100, ["legal"])
    mixed = [item for pair in zip(legal, tickets(100, TEAMS[:3]), strict=True) for item in pair]
    assert not any(r["was_correct"] for r in client.feedback_batch(name, mixed)["results"][::2])
    for answer in answers(client, name, legal):
        assert answer["prediction"] in answer["probabilities"].keys() == {*TEAMS[:3]}
        assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert client.stats(name)["window"]["log_loss"] < 1
    client.update_model(name, {"retired_classes": []})
    assert accuracy(client, name, legal) == 1


@pytest.mark.parametrize("drift", [None, {"kind": "adwin"}])
def test_one_change_among_many_classes_is_one_drift(client, name, drift):
    client.create_model(name, {"classes": TEAMS, "drift": drift})
    items = tickets(2000, TEAMS)
    for item in items[1000:]:
        item["label"] = TEAMS[TEAMS.index(item["label"]) - 1]
    client.feedback_batch(name, items)
    stats = client.stats(name)
    assert (stats["drift"]["count"], stats["drift"]["last_revision"] // 100) == (1, 10)
    assert accuracy(client, name, items[-200:]) > 0.9


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"classes": ["a", "c"]}, "lacks 'b'"),
        ({"classes": ["a", "b", "c"]}, "'probability_threshold' is for two classes"),
        ({"classes": ["a", "b", "c"], "max_weights": 2}, "at least 3"),
        ({"classes": ["a", "b", 1, "1"]}, "different classes"),
        ({"retired_classes": ["a"]}, "must leave two"),
        ({"retired_classes": ["c"]}, "'retired_classes': The label 'c'"),
        ({"class_weights": {"c": 2}}, "'class_weights': The label 'c'"),
        ({"class_weights": {"a": 0}}, "class_weights.a"),
        ({"probability_threshold": 1.5}, "probability_threshold"),
    ],
)
def test_a_bad_change_is_named_and_changes_nothing(http, client, name, changes, phrase):
    spec = client.create_model(name, {"classes": ["a", "b"], "probability_threshold": 0.2})
    assert_error(http.patch(f"/models/{name}", json=changes), 422, "invalid_input", phrase)
    assert client.get_model(name) == spec


def test_an_instance_too_large_for_so_many_classes_is_refused_before_it_is_stored(client, name):
    client.create_model(name, {"classes": list(range(256)), "learner": {"kind": "salc"}})
    text, phrase = " ".join(map(str, range(100_000))), "262,144 bytes .* 256 classes"
    assert_raises("too_large", phrase, client.feedback, name, text=text, label=0)
    assert_raises("too_large", phrase, client.predict, name, text=text)
    items = [{"text": "x", "label": 0}, {"text": text, "label": 0}]
    assert_raises("too_large", rf"items\[1\].*{phrase}", client.feedback_batch, name, items)
    assert client.stats(name).items() >= {"revision": 0, "pending": 0}.items()


def test_a_batch_too_large_for_so_many_classes_is_refused_and_the_client_splits_it(
    http, client, name
):
    client.create_model(name, {"classes": list(range(256)), "learner": {"kind": "salc"}})
    items = [{"id": id, "features": {"x" * 4000: [1] * 50}} for id in range(85)]
    refused = http.post("/predict/batch", json={"model": name, "items": items})
    assert_error(refused, 413, "too_large", "16,777,216 bytes in a flattened batch")
    assert [p["id"] for p in client.predict_batch(name, items)["results"]] == list(range(85))
    assert client.stats(name)["predictions"] == 85


def test_a_reply_with_too_many_probabilities_is_refused(http, client, name):
    client.create_model(name, {"classes": list(range(2000))})
    client.feedback(name, text=" ".join(map(str, range(5000))), label=1999)
    refused = http.post("/predict/batch", json={"model": name, "items": [{"text": "7"}] * 1281})
    assert_error(refused, 413, "too_large", "2,560,000 probabilities")
    answer = client.predict(name, text="7")
    assert (answer["prediction"], len(answer["probabilities"])) == (1999, 2000)
