"""Each kind of learner and detector, hosted."""

import itertools

import pytest

from benchmarks.processes import DriftlineServer
from driftline import Client
from learners import Retraining
from learners.registry import DETECTORS, LEARNERS
from tests.support.stores import slow_on_sqlite
from tests.support.streams import drifting_stream, labelled_items, tickets

DETECTOR_OF = dict(zip(LEARNERS, itertools.cycle(DETECTORS)))
STREAM = {"length": 1200, "flip_every": 500, "vocabulary": 20}


@pytest.mark.timeout(400)  # it may have to compile them all
@slow_on_sqlite
def test_they_are_the_librarys_through_a_snapshot_a_kill_and_a_lowered_cap(store_url, tmp_path):
    items = labelled_items(**STREAM)
    with DriftlineServer(tmp_path, store=store_url) as server, Client(server.url) as client:
        for kind, detector in DETECTOR_OF.items():
            client.create_model(
                kind, {"learner": {"kind": kind}, "drift": {"kind": detector}, "preprocess": "none"}
            )
            client.feedback_batch(kind, items[:520])
    with DriftlineServer(tmp_path, store=store_url) as server, Client(server.url) as client:
        for kind in LEARNERS:
            client.feedback_batch(kind, items[520:900])
            client.update_model(kind, {"max_weights": 12})
        server.kill()

    xs, ys = drifting_stream(**STREAM)
    with DriftlineServer(tmp_path, store=store_url) as server, Client(server.url) as client:
        for kind, detector in DETECTOR_OF.items():
            learner = Retraining(LEARNERS[kind](), DETECTORS[detector]())
            learner.learn_many(xs[:900], ys[:900])
            learner.limit_weights(12)
            learner.learn_many(xs[900:], ys[900:])

            client.feedback_batch(kind, items[900:])
            stats = client.stats(kind)
            assert client.weights(kind) == learner.weights()
            assert client.predict(kind, features=xs[0])["score"] == learner.score_one(xs[0])
            assert stats["nonzero_weights"] == learner.nonzero_weights > 0
            assert (stats["drift"]["detector"], stats["drift"]["count"]) == (
                detector,
                learner.drifts,
            )
    assert "ERROR" not in server.log.read_text()  # as when a snapshot is passed over


@pytest.mark.slow
def test_the_default_model_resumes_exactly_as_its_classes_change(store_url, tmp_path):
    def stage(classes, seed):
        items = tickets(300, classes, seed=seed)
        items[60:200] = sorted(items[60:200], key=lambda item: item["label"])  # a burst
        return [item | {"features": {"n": n % 7, "m": None}} for n, item in enumerate(items)]

    stages = [
        ({"class_weights": {"a": 2}}, stage("ab", 0)),
        ({"classes": [*"abc"], "max_weights": 90}, stage("abc", 1)),
        ({"classes": [*"abcd"], "retired_classes": ["b"]}, stage("acd", 2)),
    ]
    server = DriftlineServer(tmp_path, store=store_url)
    with server, Client(server.url) as client:
        for model in ("broken", "straight"):
            client.create_model(model, {"classes": [*"ab"], "word_pairs": True})
            for changes, items in stages:
                client.update_model(model, changes)
                for half, end in ((items[:150], server.stop), (items[150:], server.kill)):
                    client.feedback_batch(model, half)
                    if model == "broken":
                        end()
                        server.start()
        broken, straight = (
            [
                client.predict(model, text="a1 d2", features={"n": 3}, id=1, explain=True),
                client.stats(model),
                {"weights": [client.weights(model, class_=key) for key in "abcd"]},
            ]
            for model in ("broken", "straight")
        )
    unnamed = {"model": "", "incarnation": ""}
    assert [reply | unnamed for reply in broken] == [reply | unnamed for reply in straight]
    assert "ERROR" not in server.log.read_text()
