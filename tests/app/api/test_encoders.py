"""The field `encoder`, on a real server."""

import pytest

from tests.support.tickets import tickets


@pytest.fixture
def server(sqlite_server):
    """Nothing here depends on the store."""
    return sqlite_server


@pytest.mark.parametrize(
    ("body", "code", "phrase"),
    [
        ({"encoder": "absent"}, "missing_encoder", "set up here: minilm"),
        ({"encoder": "owner/model"}, "invalid_input", "'encoder'"),
        ({"encoder": "minilm", "preprocess": "none"}, "invalid_input", "needs the learner 'auto'"),
        (
            {"challenger": {"encoder": "minilm", "learner": {"kind": "ftrl"}}},
            "invalid_input",
            "'challenger': 'encoder' needs",
        ),
    ],
)
def test_an_unusable_encoder_is_refused(http, name, body, code, phrase):
    reply = http.put(f"/models/{name}", json=body)
    assert (reply.status_code, reply.json()["code"]) == (422, code)
    assert phrase in reply.json()["detail"]
    assert http.get(f"/models/{name}").status_code == 404


def test_a_rebuild_to_an_encoder_gives_the_twin_and_it_can_be_moved(new, client, name):
    items = tickets(12)
    twin, desk = new(items, encoder="minilm"), new(items)
    assert desk.rebuild(encoder="minilm")["state"] == "done"
    assert desk.answers(items[:3]) == twin.answers(items[:3])
    desk.predict(text="billing1")  # whose vector waits with it
    client.import_model(name, desk.export())
    assert client.get_model(name)["encoder"] == "minilm"
    assert client.feedback(name, text="billing1", label="sales")["status"] == "learned"


def test_a_challenger_has_the_models_encoder_if_it_can_and_names_no_other(new):
    desk = new(encoder="minilm")
    for own, expected in [
        ({}, "minilm"),
        ({"encoder": None}, None),
        ({"preprocess": "none"}, None),
    ]:
        assert desk.patch(challenger=own)["challenger"]["encoder"] == expected
    desk.rebuild(challenger={})
    assert desk.spec()["challenger"]["encoder"] == "minilm"


def test_it_routes_a_text_that_shares_no_word_with_any_label(new):
    lessons = {
        "billing": ["refund my payment", "invoice is wrong", "I was charged twice"],
        "sales": ["quote for 50 seats", "we would like a demo", "do you offer discounts"],
        "legal": ["our lawyer will sue", "breach of contract", "court order received"],
    }
    desk = new(encoder="minilm")
    desk.teach([{"text": lessons[queue][n], "label": queue} for n in range(3) for queue in lessons])
    answer = desk.predict(text="attorney, litigation", explain=True)
    assert answer["prediction"] == "legal"
    assert desk.predict(text="money back, overbilled")["prediction"] == "billing"
    members = {own["kind"]: own for own in desk.stats()["members"]}
    assert (members.keys(), members["encoder"]["rows"]) == ({"sparse", "encoder"}, 9)
    explained = answer["explanation"]
    total = sum(own["contribution"] for own in explained["features"]) + explained["remainder"]
    assert total == pytest.approx(answer["score"])
    assert explained["features"][0]["feature"] == "text"
