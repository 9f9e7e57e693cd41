"""`copy_from`."""

from tests.support.replies import assert_error
from tests.support.streams import tickets

CLASSES = ["ham", "spam"]


def test_a_copy_starts_with_the_weights_and_goes_its_own_way(http, client, name):
    source, items = f"{name}.source", tickets(300, CLASSES)
    client.create_model(source, {"classes": CLASSES, "word_pairs": True, "challenger": {}})
    client.feedback_batch(source, items[:200])
    client.predict(source, id=1, text="x")
    client.update_model(source, {"frozen": True})

    body = {"copy_from": source, "class_weights": {"spam": 1}, "word_pairs": True}
    created = http.put(f"/models/{name}", json=body)
    own = {"name": name, "class_weights": {"spam": 1}, "frozen": False, "challenger": None}
    assert (created.status_code, created.json()) == (201, client.get_model(source) | own)
    assert client.stats(name).items() >= {"labels": 0, "pending": 0, "revision": 1}.items()

    before = client.weights(source)
    client.feedback_batch(name, items[200:])
    assert client.weights(source) == before != client.weights(name)
    client.update_model(source, {"frozen": False})
    client.feedback_batch(source, items[200:])
    assert client.weights(source) == client.weights(name)

    client.delete_model(source)
    assert http.put(f"/models/{name}", json=body).status_code == 200
    assert client.stats(name)["labels"] == 100


def test_a_refused_copy_leaves_no_model(http, client, name):
    def copy(**body):
        return http.put(f"/models/{name}.copy", json={"copy_from": name} | body)

    assert_error(copy(), 404, "unknown_model", "'copy_from'", name)
    client.create_model(name)
    assert_error(copy(copy_from="a b"), 422, "invalid_input", "'copy_from'")
    assert_error(copy(learner={"kind": "salc"}), 422, "invalid_input", "'learner'")
    assert_error(copy(classes=CLASSES), 422, "invalid_input", "'classes'")
    assert http.get(f"/models/{name}.copy").status_code == 404
