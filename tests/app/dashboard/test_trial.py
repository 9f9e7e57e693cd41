"""The try box: its fields, its answer, and the labels that are given in it."""

import pytest
from playwright.sync_api import expect

CLASSES = {"classes": ["ham", "spam"]}


@pytest.fixture
def predict(page):
    def predict(text):
        page.get_by_label("Text").fill(text)
        page.get_by_role("button", name="Predict").click()

    return predict


def button(page, label):
    return page.locator("#labels").get_by_role("button", name=label, exact=True)


def labels_of(client, name):
    return [example["label"] for example in client.list_examples(name)]


def test_the_models_own_fields_are_offered_and_taught(page, show, client, name):
    def mail(subject, label):
        features = {"size": 3, "sender": {"land": label, "new": True}, "tags": ["a"]}
        return {"text": {"subject": subject, "body": "hi"}, "features": features, "label": label}

    client.create_model(name, CLASSES | {"probability_threshold": 0.3})
    client.feedback_batch(name, [mail("cheap", "spam"), mail("lunch", "ham")] * 20)
    show(name)
    page.get_by_role("button", name="Predict").click()
    expect(page.get_by_role("status")).to_have_text("Fill in a field first.")
    for subject, answer in {"lunch": "ham", "cheap": "spam"}.items():
        page.get_by_label("subject").fill(subject)
        page.get_by_role("button", name="Predict").click()
        expect(page.get_by_role("status")).to_have_text(f"The answer is {answer}.")
    chances = client.predict(name, text={"subject": "cheap"})["probabilities"]
    expect(page.locator("#chances tr")).to_have_text(
        [f"{label}{chances[label]:.1%}" for label in ("spam", "ham")]
    )
    expect(page.locator("#thresholds")).to_have_text(
        "spam is the answer from a probability of 30%."
    )
    expect(page.locator("#reasons")).to_contain_text("“cheap” in subject")
    expect(page.locator("#for")).to_contain_text("sender.land=spam")
    assert not any(raw in page.locator("main").inner_text() for raw in ("\\", "word:"))

    page.get_by_label("size").fill("2.5")
    page.get_by_label("sender.land").fill("007")
    page.get_by_label("sender.new").select_option("no")
    page.get_by_label("tags").fill("a, b")
    page.keyboard.press("Enter")
    button(page, "spam").click()
    expect(page.locator("#lessons p")).to_have_text("Learned.")
    *_, taught = client.list_examples(name)
    assert taught["text"] == {"subject": "cheap"}
    features = {"size": 2.5, "sender.land": "007", "sender.new": False, "tags": ["a", "b"]}
    assert taught["features"] == features


def test_a_label_is_changed_and_taken_back_and_counts_once(page, show, predict, client, name):
    note = page.locator("#lessons p").first
    client.create_model(name, CLASSES)
    show(name)
    predict("cheap watches")
    button(page, "ham").dblclick()
    expect(note).to_have_text("Learned.")
    button(page, "spam").click()
    expect(note).to_have_text("Changed. The model unlearns the earlier label.")
    assert (labels_of(client, name), client.stats(name)["labels"]) == (["spam"], 1)

    page.reload()
    predict("cheap watches")
    expect(button(page, "spam")).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Label", exact=True).select_option("ham")
    page.get_by_role("button", name="Change").click()
    expect(button(page, "ham")).to_have_attribute("aria-pressed", "true")
    assert labels_of(client, name) == ["ham"]

    page.get_by_role("button", name="Take back").click()
    expect(note).to_contain_text("Taken back")
    client.rebuild_status(name, wait=30)
    assert (client.weights(name), client.stats(name)["labels"]) == ({}, 0)
    button(page, "ham").click()
    expect(note).to_have_text("Learned.")
    assert labels_of(client, name) == ["ham"]


def test_a_label_whose_reply_is_lost_can_be_changed(page, show, predict, hold, client, name):
    client.create_model(name, CLASSES)
    show(name)
    predict("x")
    route = hold("**/feedback", button(page, "ham").click)
    route.fetch()
    route.abort()
    expect(page.locator("#lessons p")).to_contain_text("It is safe to try again.")
    button(page, "spam").click()
    expect(page.locator("#lessons p")).to_contain_text("Changed.")
    assert (labels_of(client, name), client.stats(name)["labels"]) == (["spam"], 1)


def test_a_model_that_cannot_learn_or_unlearn_says_so(page, show, predict, client, name):
    note = page.locator("#lessons p")
    client.create_model(f"{name}.frozen", CLASSES | {"frozen": True})
    show(f"{name}.frozen")
    predict("x")
    button(page, "ham").dblclick()
    expect(note).to_have_text("Scored, but not learned: the model is frozen.")

    client.create_model(name, CLASSES | {"max_examples": 0})
    show(name)
    predict("x")
    button(page, "ham").click()
    expect(note).to_have_text("Learned. It cannot be taken back, as this model keeps no examples.")
    expect(page.get_by_role("button", name="Take back")).to_be_hidden()
    button(page, "spam").click()
    expect(note).to_contain_text("The earlier label stays learned")


@pytest.mark.parametrize("late", ["predict", "feedback"])
def test_a_late_reply_does_not_land_under_the_next_model(
    page, show, predict, hold, client, name, late
):
    client.create_model(name, CLASSES)
    client.create_model(f"{name}.next", {"classes": ["yes", "no"]})
    show(name)
    route = hold(
        f"**/{late}", lambda: (predict("x"), late == "feedback" and button(page, "ham").click())
    )
    show(f"{name}.next")
    with page.expect_event("requestfinished", lambda request: request.url.endswith(late)):
        route.continue_()
    client.feedback(f"{name}.next", text="y", label="no")
    expect(page.locator("#figures")).to_contain_text("one label")
    shown = page.locator("main").inner_text()
    assert not any(word in shown for word in ("ham", "spam", "Learned", "The answer"))
