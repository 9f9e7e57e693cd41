"""Every learner's own state passes, and a state with one part spoilt is refused or works."""

import copy
import math
from contextlib import suppress

import numpy as np
import pytest

from app.features.flattening import featurize
from app.model.model import Model
from app.model.records import Labelled, SavedState, decode_record, encode_record
from app.model.stats import stats_of
from app.schemas.spec import Spec
from app.service import import_validation
from app.store.protocol import Cursor, Entry
from learners.registry import LEARNERS
from tests.support.streams import drifting_stream

BODIES = [
    *({"learner": {"kind": kind}} for kind in LEARNERS),
    {"learner": {"kind": "boa_plus", "leader": "exact"}, "drift": {"kind": "ddm"}},
    {"classes": [0, 1, 2], "drift": {"kind": "adwin"}, "challenger": {"learner": {"kind": "spa"}}},
]
STREAM = list(zip(*drifting_stream(70, vocabulary=9, width=3), strict=True))


def learn(model, stream):
    events = [encode_record(Labelled(int(y > 0), featurize(x, "a word"))) for x, y in stream]
    entries = [Entry(model.cursor.position + n, "", 0, e, b"") for n, e in enumerate(events, 1)]
    model.apply(entries, model.decode(entries))


def spoilt(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            lacking = copy.copy(value)
            del lacking[key]
            yield lacking
            for part in spoilt(value[key]):
                changed = copy.copy(value)
                changed[key] = part
                yield changed
    elif isinstance(value, np.ndarray):
        yield from (value[:-1], np.tile(value, 2), value[::-1].copy(), value.astype(np.int16), 1)
        for number in (math.nan, 1e308, -1, 0) if value.dtype.kind == "f" else (100, 0):
            yield np.full_like(value, number)
    else:
        yield from (math.nan, -1, 0, 10**9, 1e308, "text", None)


@pytest.mark.parametrize("body", BODIES, ids=lambda body: str(body.get("learner", "wrapped")))
def test_a_spoilt_state_is_refused_or_works(body):
    model = Model(Spec.model_validate(body), Cursor(""))
    import_validation.model_of(model.save())
    learn(model, STREAM[:40])
    saved = decode_record(encode_record(model.save()), SavedState)
    validated = import_validation.model_of(saved)
    assert encode_record(validated.save().parts) == encode_record(saved.parts)

    with np.errstate(all="ignore"):
        variants = list(spoilt(saved.parts))
    accepted = 0
    for parts in variants[:: max(len(variants) // 100, 1)]:
        with suppress(import_validation.InvalidState), np.errstate(all="ignore"):
            model = import_validation.model_of(SavedState(saved.spec, saved.position, parts))
            accepted += 1
            learn(model, STREAM[40:])
            (served,) = model.predict([featurize(STREAM[0][0], None)])
            assert math.isfinite(served.score + sum(served.probabilities))
            again = decode_record(encode_record(model.save()), SavedState)
            stats_of(Model.restored(again, model.cursor), "m")
    assert 0 < accepted < 100
