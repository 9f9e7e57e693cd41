"""However a log is cut into batches and snapshots, it gives the same model."""

import math
import random

import pytest

from app.features.flattening import featurize
from app.model.events import Change, Example
from app.model.model import Model
from app.model.records import SavedState, Served, decode_record, encode_record
from app.model.stats import stats_of
from app.schemas.spec import LiveSettings, Spec
from app.schemas.spec_changes import changed
from app.service import import_validation
from app.store.protocol import Cursor, Entry


def labels(chance, spec, start):
    """Mixed or sorted, prompt or late, tame or wild, and under a new concept."""
    count, shift, is_wild = len(spec.classes), chance.randrange(9), chance.random() < 0.3
    kinds = chance.choices(range(count), k=chance.choice([5, 80, 200]))
    is_late = chance.random() < 0.5
    for position, kind in enumerate(sorted(kinds) if chance.random() < 0.4 else kinds, start):
        features = {f"w{chance.randrange(60)}": 1, f"k{kind}": 1}
        features["n"] = chance.choice([0, None, chance.gauss(kind, 1), chance.gauss(kind, 1)])
        features["z"] = chance.choice([0, 1e30, -1e30, 5e-324, 3]) if is_wild else 1
        row = featurize(features, None, spec.style)
        weight = chance.choice([1e-12, 1, 1e12]) if is_wild else 1
        served = Served(row, 0, 0, [0.5, 0.5], revision=0) if is_late else None
        yield Example(position, row, (kind + shift) % count, weight, served)


def change(chance, spec):
    classes = list(range(len(spec.classes) + (chance.random() < 0.4)))
    retired = chance.sample(classes, 1) if len(classes) > 2 and chance.random() < 0.5 else []
    cap = chance.choice([9, 30, 500])
    changes = LiveSettings(classes=classes, retired_classes=retired, max_weights=cap)
    return Change(0, changed(spec, changes), promotes=False)


def apply(model, events):
    return model.apply([Entry(model.cursor.position + len(events), "", 0, b"", b"")], events)


@pytest.mark.parametrize("seed", range(40))
def test_batches_and_snapshots_change_nothing(seed):
    chance = random.Random(seed)
    spec = Spec.model_validate(
        {
            "learner": {"kind": chance.choice(["auto", "auto", "auto", "salc", "ftrl"])},
            "drift": chance.choice([None, {"kind": "ddm"}, {"kind": "adwin"}]),
            "preprocess": chance.choice(["auto", "auto", "none"]),
            "classes": [0, 1],
            "positive_class": chance.choice([0, 1]),
            "challenger": {"max_weights": 50} if seed % 4 == 0 else None,
        }
    )
    whole, pieces = Model(spec, Cursor("")), Model(spec, Cursor(""))
    for _ in range(5):
        examples = list(labels(chance, whole.spec, whole.cursor.position + 1))
        events, results = [*examples, change(chance, whole.spec)], {}
        expected = apply(whole, events)
        while events:
            size = chance.choice([1, 7, 40])
            results |= apply(pieces, events[:size])
            del events[:size]
            if chance.random() < 0.3:
                pieces = Model.restored(
                    decode_record(encode_record(pieces.save()), SavedState), pieces.cursor
                )

        import_validation.model_of(
            decode_record(encode_record(whole.save()), SavedState)
        )  # however wild, it can be imported
        rows, stats = [example.row for example in examples[:5]], stats_of(whole, "m")
        assert (results, stats_of(pieces, "m")) == (expected, stats)
        assert pieces.predict(rows) == whole.predict(rows)
        assert max(stats.nonzero_weights, stats.stored_features) <= whole.spec.max_weights
        for served in whole.predict(rows):
            assert math.isfinite(served.score)
            assert sum(filter(None, served.probabilities)) == pytest.approx(1)
