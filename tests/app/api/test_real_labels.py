"""The default model over HTTP, under labels that are one-sided, wrong or held."""

import pytest

from benchmarks.real_labels import generated

MAILS = generated.mails(4000, seed=1)
ITEMS = [x | {"label": y} for x, y in zip(MAILS.instances, MAILS.truth.tolist(), strict=True)]
STEADY, LIVE, TEST = ITEMS[:1000], ITEMS[1000:3500], ITEMS[3500:]


def answers(client, name, items, **options):
    texts = [{"text": item["text"]} for item in items]
    return client.predict_batch(name, texts, **options)["results"]


def share_right(client, name, label):
    items = [item for item in TEST if item["label"] == label]
    found = answers(client, name, items, remember=False)
    return sum(answer["prediction"] == label for answer in found) / len(items)


def test_reported_spam_is_caught_next_time_and_good_mail_passes(client, name):
    client.create_model(name, {"classes": [0, 1]})
    client.feedback_batch(name, STEADY)
    good, pairs = share_right(client, name, 0), zip(LIVE, answers(client, name, LIVE), strict=True)
    missed = [(item, answer) for item, answer in pairs if answer["prediction"] < item["label"]]
    client.feedback_batch(name, [{"id": answer["id"], "label": 1} for _, answer in missed])
    again = answers(client, name, [item for item, _ in missed])
    assert sum(answer["prediction"] for answer in again) > 0.7 * len(missed) > 10
    assert share_right(client, name, 0) >= good - 0.01


def test_a_junk_folder_that_is_emptied_as_ham_is_no_drift(client, name):
    client.create_model(name, {"classes": [0, 1]})
    client.feedback_batch(name, STEADY)
    recall = share_right(client, name, 1)
    client.feedback_batch(name, [item | {"label": 0} for item in LIVE if item["label"]][:100])
    assert share_right(client, name, 1) > recall - 0.1
    assert client.stats(name)["drift"]["count"] == 0


@pytest.mark.parametrize("repeats", [1, 3, 100])
@pytest.mark.parametrize(
    "spec", [{}, {"probability_threshold": 0.1}, {"class_weights": {"1": 100}}], ids=str
)
def test_with_one_class_it_flags_only_what_is_alike(client, name, spec, repeats):
    client.create_model(name, spec)
    client.feedback_batch(name, [{"text": "cheap pills now", "label": 1}] * repeats)
    alike, other = (client.predict(name, text=text) for text in ("cheap pills", "see you now, dad"))
    assert (alike["prediction"], other["prediction"]) == (1, -1)
    assert other["probabilities"] == {"-1": 0.5, "1": 0.5}


@pytest.mark.parametrize("classes", [["a", "b"], ["b", "a"], ["a", "b", "c"]])
def test_one_class_gives_no_confidence(client, name, classes):
    client.create_model(name, {"classes": classes})
    client.feedback_batch(name, [item | {"label": "a"} for item in STEADY])
    assert max(client.predict(name, text=STEADY[0]["text"])["probabilities"].values()) < 0.8
    assert [problem["code"] for problem in client.stats(name)["problems"]] == ["one_class"]


@pytest.mark.parametrize(
    "spec", [{"probability_threshold": 0.1}, {"class_weights": {"1": 9}}], ids=str
)
def test_nothing_is_flagged_before_a_positive_label(client, name, spec):
    client.create_model(name, spec)
    client.feedback_batch(name, [{"text": "see you", "label": -1}] * 20)
    assert {client.predict(name, text=text)["prediction"] for text in ("see you", "hi")} == {-1}


@pytest.mark.parametrize("frozen", [False, True])
def test_a_held_report_helps_at_once(client, name, frozen):
    client.create_model(name, {"classes": [0, 1], "on_expiry": {"label": 0}})
    client.feedback_batch(name, STEADY)
    client.update_model(name, {"frozen": frozen})
    first = client.predict(name, text="w1 w2 unheard of scam")
    assert client.feedback(name, id=first["id"], label=1)["status"] == "held"
    again = client.predict(name, text="w1 w2 unheard of scam")
    assert (first["prediction"], again["prediction"]) == (0, int(not frozen))
