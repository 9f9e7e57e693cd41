"""Each kind of learner and detector, hosted."""

import itertools

import pytest

from benchmarks.processes import DriftlineServer
from driftline import Client
from learners import Retraining
from learners.registry import DETECTORS, LEARNERS
from tests.support.streams import drifting_stream, labelled_items

DETECTOR_OF = dict(zip(LEARNERS, itertools.cycle(DETECTORS)))
STREAM = {"length": 1200, "flip_every": 500, "vocabulary": 20}


@pytest.mark.timeout(400)  # it may have to compile them all
def test_they_are_the_librarys_through_a_snapshot_a_kill_and_a_lowered_cap(store_url, tmp_path):
    items = labelled_items(**STREAM)
    with DriftlineServer(tmp_path, store=store_url) as server, Client(server.url) as client:
        for kind, detector in DETECTOR_OF.items():
            client.create_model(kind, {"learner": {"kind": kind}, "drift": {"kind": detector}})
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
