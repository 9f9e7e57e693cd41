"""Raw JSON, explanations, weights on labels, and the threshold."""

import math
import random

import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from tests.support.replies import assert_error, learned
from tests.support.streams import tickets


def payments(length, *, seed=0):
    """About one in twelve is fraud."""
    chance, items = random.Random(seed), []
    for t in range(length):
        size, country = chance.gauss(0, 1), chance.choice(["FR", "NL", "XX"])
        age = chance.choice([None, chance.randrange(3000), chance.randrange(3000)])
        risk = 2 * size + 2 * (country == "XX") + 2 * (age is None) + chance.gauss(0, 1.5)
        features = {"cents": round(10 ** (4 + size)), "at": 1_700_000_000 + 60 * t}
        features |= {"card": {"country": country, "days": age}}
        items.append({"features": features, "label": risk > 5.3})
    return items


def predicted(client, name, items):
    instances = [{"features": item["features"]} for item in items]
    return client.predict_batch(name, instances)["results"]


def recall(results, items):
    found = [r["prediction"] for r, item in zip(results, items, strict=True) if item["label"]]
    return sum(found) / len(found)


def test_the_default_model_learns_raw_json_and_reports_its_ranking(client, name):
    client.create_model(name, {"classes": [False, True], "window": 500})
    items = payments(2500)
    items[100]["features"]["cents"] = 1e25
    client.feedback_batch(name, items[:2000])
    results, truth = predicted(client, name, items[2000:]), [i["label"] for i in items[2000:]]
    client.feedback_batch(
        name, [{"id": r["id"], "label": y} for r, y in zip(results, truth, strict=True)]
    )

    window, chances = client.stats(name)["window"], [r["probabilities"]["true"] for r in results]
    assert window["auc"] == pytest.approx(roc_auc_score(truth, chances))
    assert window["average_precision"] == pytest.approx(average_precision_score(truth, chances))
    assert window["log_loss"] == pytest.approx(log_loss(truth, chances))
    assert window["auc"] > 0.93
    weights = client.weights(name)
    assert min(weights[key] for key in ("cents", "card.country=xx", "card.days=null")) > 0


def test_a_zero_is_a_value_and_not_a_missing_one(client, name):
    client.create_model(name)
    client.feedback_batch(
        name, [{"features": {"n": n % 5}, "label": n % 5 > 1} for n in range(200)]
    )
    zero, one = (client.predict(name, features={"n": n})["score"] for n in (0, 1))
    assert zero < one < 0


@pytest.mark.parametrize(
    "texts", [("dog bites man", "man bites dog"), ("明日は雨、今日は晴れ", "今日は雨、明日は晴れ")]
)
def test_word_pairs_tell_texts_with_the_same_words_apart(client, name, texts):
    items = [{"text": text, "label": label} for text, label in zip(texts, (1, -1), strict=True)]
    others = [{"text": "other", "label": label} for label in (1, -1)]
    for model, word_pairs in ((name, True), (f"{name}.plain", False)):
        client.create_model(model, {"word_pairs": word_pairs, "preprocess": "none"})
        client.feedback_batch(model, (items + others) * 50)
        first, second = (client.predict(model, text=text)["score"] for text in texts)
        assert first > 0 > second if word_pairs else first == pytest.approx(second)


def test_a_threshold_changes_the_answer_and_nothing_else(client, name):
    client.create_model(name, {"classes": [False, True]})
    client.feedback_batch(name, payments(1500))
    later = payments(600, seed=1)
    before = predicted(client, name, later)
    client.update_model(name, {"probability_threshold": 0.1})
    after = predicted(client, name, later)
    assert [r["probabilities"] for r in after] == [r["probabilities"] for r in before]
    assert all(r["prediction"] == (r["probabilities"]["true"] >= 0.1) for r in after)
    assert recall(after, later) > recall(before, later) + 0.2

    between = next(
        i
        for i, b, a in zip(later, before, after, strict=True)
        if a["prediction"] != b["prediction"]
    )
    assert client.feedback(name, features=between["features"], label=True)["was_correct"]
    assert (
        client.update_model(name, {"probability_threshold": None})["probability_threshold"] is None
    )


@pytest.mark.parametrize("spec", [{"preprocess": "none"}, {"learner": {"kind": "ftrl"}}])
def test_a_class_weight_is_a_weight_on_each_of_its_labels(client, name, spec):
    by_class, by_label, items = f"{name}.class", f"{name}.label", payments(300)
    client.create_model(by_class, spec | {"classes": [False, True], "class_weights": {"1": 10}})
    client.create_model(by_label, spec | {"classes": [False, True]})
    client.feedback_batch(by_class, items)
    client.feedback_batch(by_label, [i | {"weight": 10 ** i["label"]} for i in items])
    assert client.get_model(by_class)["class_weights"] == {"true": 10}
    assert client.weights(by_class) == client.weights(by_label)


def test_a_class_weight_shifts_the_default_models_log_odds_at_once(client, name):
    client.create_model(name, {"classes": [False, True]})
    client.feedback_batch(name, payments(1500))
    later = payments(600, seed=1)
    plain = predicted(client, name, later)
    client.update_model(name, {"class_weights": {"true": 10}})
    weighted = predicted(client, name, later)
    assert weighted[0]["score"] == pytest.approx(plain[0]["score"] + math.log(10))
    assert recall(weighted, later) > recall(plain, later) + 0.2


def test_weights_undo_sampling(client, name):
    client.create_model(name, {"classes": [False, True]})
    items, later = payments(8000), payments(2000, seed=1)
    kept = [
        i if i["label"] else i | {"weight": 10}
        for n, i in enumerate(items)
        if i["label"] or n % 10 == 0
    ]
    client.feedback_batch(name, kept)
    chances = [result["probabilities"]["true"] for result in predicted(client, name, later)]
    assert sum(chances) == pytest.approx(sum(item["label"] for item in later), rel=0.3)


@pytest.mark.parametrize("size", [200, 1000])
def test_late_labels_sorted_by_class_do_not_make_it_flag_everything(client, name, size):
    client.create_model(name, {"classes": [False, True], "window": 2000})
    items = payments(4000)
    for start in range(0, 4000, size):
        batch = items[start : start + size]
        pairs = zip(predicted(client, name, batch), batch, strict=True)
        labels = [{"id": result["id"], "label": item["label"]} for result, item in pairs]
        client.feedback_batch(name, sorted(labels, key=lambda label: label["label"]))
    stats = client.stats(name)
    assert stats["window"]["accuracy"] > 0.9
    assert stats["window"]["log_loss"] < 0.25
    assert stats["drift"]["count"] == 0


def test_a_list_of_objects_adds_up(client, name):
    client.create_model(name, {"learner": {"kind": "gd_lc", "eta": 1, "lambda": 0}})
    basket = [{"sku": "a", "count": 2}, {"sku": "b", "count": 1}]
    client.feedback_batch(name, [{"features": {"items": basket}, "label": 1, "weight": None}])
    assert client.weights(name) == {"items.count": 3, "items.sku=a": 1, "items.sku=b": 1}


def test_a_bad_weight_is_refused(http, client, name):
    boa = {"learner": {"kind": "boa"}}
    refused = http.put(f"/models/{name}", json=boa | {"class_weights": {"1": 2}})
    assert_error(refused, 422, "invalid_input", "'boa' takes no weight")
    client.create_model(name, boa)
    before = learned(client, name)
    for weight, phrase in (
        (2, "'boa' takes no weight"),
        (0, "weight"),
        (1e7, "weight"),
        ("1", "weight"),
    ):
        body = {"model": name, "text": "x", "label": 1, "weight": weight}
        assert_error(http.post("/feedback", json=body), 422, "invalid_input", phrase)
    assert learned(client, name) == before


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
@pytest.mark.parametrize("spec", [{}, {"learner": {"kind": "ftrl"}, "drift": {"kind": "ddm"}}])
def test_an_explanation_sums_to_the_score(client, name, spec, classes):
    client.create_model(name, spec | {"classes": classes})
    client.feedback_batch(name, tickets(600, classes))
    long = client.predict(name, text=" ".join(f"b{n}" for n in range(15)), explain=True)
    (short,) = client.predict_batch(name, [{"text": "b1 b1 a2 unseen"}], explain=True)["results"]
    for answer in (long, short):
        terms = [term["contribution"] for term in answer["explanation"]["features"]]
        assert terms == sorted(terms, key=abs, reverse=True)
        assert sum(terms) + answer["explanation"]["remainder"] == pytest.approx(answer["score"])
    assert len(long["explanation"]["features"]) == 10
    assert short["explanation"]["remainder"] == pytest.approx(0, abs=1e-12)
    terms = {term["feature"]: term["contribution"] for term in short["explanation"]["features"]}
    assert terms.keys() - {"\\intercept"} == {"word:b1", "word:a2"}
    assert terms["word:b1"] > 0 > terms["word:a2"]


def test_an_empty_instance_is_explained(client, name):
    client.create_model(name, {"preprocess": "none"})
    assert client.predict(name, text="", explain=True)["explanation"] == {
        "features": [],
        "remainder": 0,
    }


def test_a_feature_cannot_pass_for_the_intercept(client, name):
    client.create_model(name)
    client.feedback(name, features={"\\intercept": 1}, label=1)
    assert client.weights(name).keys() == {"\\intercept", "\\\\intercept"}
