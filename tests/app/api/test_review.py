"""The review queue, taking labels back, and the examples that a model disagrees with."""

import pytest

from driftline import DriftlineError
from tests.support.tickets import QUEUES, tickets

ALL_MARKED = {"target_precision": 0.9, "review_sample": 1}
PROBES = tickets(20, seed=9, prefix="p")


def ids(reply):
    return [item["id"] for item in reply["items"]]


def test_marked_predictions_wait_with_all_that_a_person_needs(new, client):
    desk = new(tickets(60))
    desk.predict(id="unmarked", text="sales1")
    desk.patch(**ALL_MARKED)
    instance = {"text": {"subject": "<b>legal1</b>"}, "features": {"card": 2**60 + 1}}
    answer = desk.predict(id=7, explain=True, **instance)
    for id in "abcd":
        desk.predict(id=id, text=f"billing1 {id}")
    desk.feedback(id="b", label="billing")
    client.erase_prediction(desk.name, "c")

    first = client.review_queue(desk.name, limit=2)
    rest = client.review_queue(desk.name, after=first["next"])
    assert (first["waiting"], ids(first), ids(rest), rest["next"]) == (3, ["7", "a"], ["d"], None)
    assert ids(client.review_queue(desk.name, order="newest")) == ["d", "a", "7"]
    assert client.review_queue(desk.name, limit=0) == first | {"items": [], "next": None}

    item = first["items"][0]
    assert item | instance | {"prediction": answer["prediction"], "flattened": None} == item
    assert "sample" in item["reasons"]
    best = [(own["label"], own["probability"]) for own in item["best_classes"]]
    assert best == sorted(answer["probabilities"].items(), key=lambda pair: -pair[1])
    terms = [own["contribution"] for own in item["explanation"]["features"]]
    assert sum(terms) + item["explanation"]["remainder"] == pytest.approx(answer["score"])


def test_the_queue_follows_a_merge_and_comes_through_an_export(new, client):
    desk = new(tickets(60), **ALL_MARKED)
    assert desk.predict(id="a", text="legal1 legal2 legal3")["prediction"] == "legal"
    desk.patch(rename_classes={"legal": "sales"})
    client.import_model(f"{desk.name}.2", desk.export())
    (own,), (imported,) = (client.review_queue(desk.name + end)["items"] for end in ("", ".2"))
    assert [best["label"] for best in own["best_classes"]] == ["sales", "billing"]
    flattened = {"word:legal1": 1, "word:legal2": 1, "word:legal3": 1}
    assert imported == own | {"text": None, "flattened": flattened}


@pytest.mark.parametrize("spec", [{}, {"on_expiry": {"label": "billing"}}], ids=["plain", "held"])
def test_a_label_that_is_taken_back_was_never_given(new, client, spec):
    desk, twin = (new(tickets(60), **ALL_MARKED, **spec) for _ in range(2))
    for own in (desk, twin):
        own.predict(id="a", text="sales1 sales2 peculiar")
    (before,) = client.review_queue(desk.name)["items"]
    desk.feedback(id="a", label="legal")
    desk.feedback(id="a", label="billing", amend=True)

    reply = client.take_back(desk.name, "a")
    assert (reply["is_waiting"], reply["method"]) == (True, "from_start")
    (after,) = client.review_queue(desk.name)["items"]
    assert after == before | {"time": after["time"]}
    apart = dict.fromkeys(["incarnation", "decisions"])  # the shares of traffic come with a delay
    assert desk.figures() | apart == twin.figures() | apart
    with pytest.raises(DriftlineError, match="DELETE /models/NAME/pending"):  # it has the text now
        client.erase_examples(desk.name, id="a")
    with pytest.raises(DriftlineError, match="no label to take back"):
        client.take_back(desk.name, "a")

    replies = [own.feedback(id="a", label="sales") for own in (desk, twin)]
    assert replies[0]["status"] == replies[1]["status"] != "duplicate"
    assert desk.answers(PROBES) == twin.answers(PROBES)


def test_a_new_label_need_not_wait_for_the_rebuild(new, client):
    desk, twin = (new(tickets(60)) for _ in range(2))
    for own in (desk, twin):
        own.predict(id="a", text="sales1 peculiar")
    desk.feedback(id="a", label="legal")
    client.take_back(desk.name, "a", wait=False)
    for own in (desk, twin):
        own.feedback(id="a", label="sales")
    desk.rebuilt()
    probes = [*PROBES, {"text": "peculiar"}]
    assert desk.answers(probes) == twin.answers(probes)


@pytest.mark.slow
@pytest.mark.usefixtures("encoder_folder")
def test_a_prediction_returns_as_its_encoder_and_its_challenger_read_it(new, client):
    spec = {"encoder": "minilm", "challenger": {"word_pairs": True}}
    desk, twin = (new(tickets(12), **spec) for _ in range(2))
    for own in (desk, twin):
        own.predict(id="a", text="My invoice is wrong")
    desk.feedback(id="a", label="legal")
    client.take_back(desk.name, "a")
    answers = {}
    for own in (desk, twin):
        own.feedback(id="a", label="billing")
        answers[own] = own.answers([{"text": "invoice is"}])
        own.promote()
        answers[own] += own.answers([{"text": "invoice is"}])
    assert answers[desk] == answers[twin]
    assert client.disagreements(desk.name)["examined"] == 13


def test_taking_back_says_what_it_cannot_do(new, client):
    desk = new(tickets(30), max_examples=20)
    reply = client.take_back(desk.name, "t29")
    assert (reply["is_waiting"], reply["method"]) == (False, None)
    with pytest.raises(DriftlineError, match="does not keep it"):
        client.take_back(desk.name, "t0")


def test_wrong_labels_lead_the_disagreements_until_they_are_mended(new, client):
    items, wrong = tickets(400), ["t150", "t250", "t350"]
    right = {item["id"]: item["label"] for item in items}
    for item in items:
        if item["id"] in wrong:
            item["label"] = QUEUES[QUEUES.index(item["label"]) - 1]
    desk = new(items)

    found = client.disagreements(desk.name, limit=3)
    assert (sorted(ids(found)), found["examined"], found["next"]) == (wrong, 400, None)
    chances = [item["label_probability"] for item in found["items"]]
    assert chances == sorted(chances)
    assert all(item["prediction"] == right[item["id"]] != item["label"] for item in found["items"])

    latest = client.disagreements(desk.name, examine=120)
    older = client.disagreements(desk.name, examine=120, before=latest["next"])
    assert (ids(latest), latest["examined"], ids(older)) == (["t350"], 120, ["t250"])

    client.relabel(desk.name, "t150", right["t150"])
    desk.erase(id="t250")
    assert ids(client.disagreements(desk.name)) == ["t350"]


def test_labels_of_a_retired_class_or_from_before_a_rollback_are_not_doubted(new, client):
    desk = new(tickets(200))
    desk.checkpoint("good")
    desk.teach([{"text": "sales1 sales2 sales3", "label": "billing"}])
    desk.roll_back("good")
    desk.patch(retired_classes=["legal"])
    found = client.disagreements(desk.name)
    assert (found["examined"], found["found"]) == (200, 0)


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("review?limit=201", "limit"),
        ("review?order=best", "order"),
        ("disagreements?examine=0", "examine"),
    ],
)
def test_a_bad_query_is_named(new, http, query, named):
    reply = http.get(f"/models/{new().name}/{query}")
    assert reply.status_code == 422
    assert named in reply.json()["detail"]
