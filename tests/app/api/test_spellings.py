"""One instance, sent in several ways, is one instance."""

import pytest

MAIL = "From: a@shop.example\nSubject: Win\nContent-Type: text/html\n\n<p>A prize</p>"
OPENED = {
    "features": {"mail.sender_domain": "shop.example", "new": True},
    "text": {"subject": "Win", "body": "A prize"},
}


def test_a_mail_is_its_features_and_text_and_only_those_are_kept(client, name):
    client.create_model(name)
    client.feedback(name, text={"subject": "Lunch"}, label=-1)
    client.predict(name, id="m", mail=MAIL, features={"new": True})
    client.feedback(name, id="m", label=1)
    (example,) = client.list_examples(name, id="m")
    assert {field: example[field] for field in OPENED} == OPENED
    items = [OPENED, *({"mail": own, "features": {"new": True}} for own in (MAIL, MAIL.encode()))]
    scores = [own["score"] for own in client.predict_batch(name, items)["results"]]
    assert scores[0] == scores[1] == scores[2] > 0


def test_half_an_emoji_refuses_neither_its_text_nor_its_batch(client, name):
    client.create_model(name, {"learner": {"kind": "spa"}})
    items = [{"text": "prize \ud83c", "features": {"to": "a\ud83c"}}, {"text": "\udf81 🎁"}]
    assert client.feedback_batch(name, items, labels=[1, -1])["failed"] == 0
    assert client.weights(name).keys() == {"word:prize", "to=a", "word:🎁"}


@pytest.mark.parametrize("folds", [True, False])
def test_a_categorys_case_counts_only_if_the_spec_says_so(client, name, folds):
    client.create_model(
        name, {"learner": {"kind": "spa"}} | ({} if folds else {"fold_categories": False})
    )
    client.feedback(name, features={"City": "Paris", "tags": ["Köln", "KÖLN"]}, label=1)
    sent = {"City=Paris", "tags=Köln", "tags=KÖLN"}
    assert client.weights(name).keys() == ({"City=paris", "tags=köln"} if folds else sent)
    assert (client.predict(name, features={"City": "PARIS"})["score"] > 0) == folds


def test_a_rebuild_starts_to_fold_and_an_erasure_finds_either_spelling(client, name):
    client.create_model(name, {"fold_categories": False})
    items = [
        {"id": n, "features": {"city": city}} for n, city in enumerate(["Rome", "Oslo", "Bern"])
    ]
    client.feedback_batch(name, items, labels=[1, -1, 1])
    client.create_checkpoint(name, "exact")
    client.rebuild(name, {"fold_categories": True})
    client.create_checkpoint(name, "folded")
    client.erase_examples(name, id=2)
    for checkpoint, oslo in (("exact", b"=Oslo"), ("folded", b"=oslo")):
        export = client.export_model(name, checkpoint=checkpoint)
        assert oslo in export
        assert b"=bern" not in export.lower()
