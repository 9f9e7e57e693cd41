"""Logistic regression on a sentence encoder's vectors, fitted again on a schedule."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from app.encoders.encoder import FINGERPRINT_BYTES
from app.features.meaning import meaning_of
from benchmarks.compare.schedules import Round, play
from benchmarks.compare.streams import Stream
from learners.kernels.arrays import Floats, Integers


def fingerprint(encoder: str) -> bytes:
    """It tells apart the models that one name may stand for."""
    return meaning_of("any text", encoder)[:FINGERPRINT_BYTES]


def scores(stream: Stream, rounds: list[Round], *, encoder: str, cs: list[float]) -> Floats:
    """Probabilities by value of C, asked row and class. The vectors are those that `auto` gets."""
    meanings = [meaning_of(x["text"], encoder)[FINGERPRINT_BYTES:] for x in stream.instances]
    width = max(map(len, meanings))
    joined = b"".join(own or bytes(width) for own in meanings)  # a blank text has none
    vectors = normalize(np.frombuffer(joined, np.int8).reshape(-1, width).astype(np.float32))

    def with_c(c: float) -> Floats:
        def fit_and_score(own: Round, labels: Integers) -> Any:
            model = LogisticRegression(C=c, max_iter=1000).fit(vectors[own.taught], labels)
            return model.predict_proba(vectors[own.asked])

        return play(stream, rounds, fit_and_score)

    return np.array([with_c(c) for c in cs])
