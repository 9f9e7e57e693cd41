"""Samples of both stores, each made by the commit that brought its format or its kind of model.

That of a released format is never made again. To add one, add its models here and run
`python -m tests.system.stored`.
"""

_TWO_CLASSES = {"classes": ["ham", "spam"], "label_ttl_seconds": 3650 * 86400}

_VARYING = ("incarnation", "last_eviction", "problems")

SAMPLES = {
    "format-1": {
        "salc": _TWO_CLASSES,  # which was the default
        "gd_lc": _TWO_CLASSES | {"learner": {"kind": "gd_lc", "schedule": "inverse_sqrt"}},
    },
    "format-1-auto": {
        "auto": _TWO_CLASSES | {"word_pairs": True, "class_weights": {"spam": 2}},
        "three": _TWO_CLASSES | {"classes": ["ham", "spam", "other"], "drift": {"kind": "ddm"}},
    },
    "format-2": {
        "auto": _TWO_CLASSES | {"challenger": {"learner": {"kind": "ftrl"}}},
        "expiring": _TWO_CLASSES | {"learner": {"kind": "spa"}, "on_expiry": {"label": "ham"}},
        "copy": {"copy_from": "auto"},
    },
    "format-3": {
        "auto": _TWO_CLASSES | {"max_pending": 100_000},
        "three": _TWO_CLASSES | {"classes": ["ham", "spam", "other"]},
        "evicting": _TWO_CLASSES
        | {"learner": {"kind": "ftrl"}, "on_expiry": {"label": "ham"}, "max_pending": 2},
    },
}


def observe(client, model, spec):
    """Use every stored part of a model: spec, ids, weights, calibration, detector and metrics."""
    flipped = [{"features": {f"f{n % 7}": 2}, "label": "ham"} for n in range(60)]
    return {
        "spec": client.create_model(model, spec),
        "waiting": client.predict(model, id="waiting", text="Größe 特価"),
        "duplicate": client.feedback(model, id="labelled", label="spam"),
        "late": client.feedback(model, id="waiting", label="spam"),
        "more": client.feedback_batch(model, flipped)["results"][-1],
        "prediction": client.predict(model, id="new", features={"f1": 1, "f9": 3}),
        "stats": {k: v for k, v in client.stats(model).items() if k not in _VARYING},
        "weights": client.weights(model, class_="spam"),
        "checkpoints": {
            name: (client.roll_back(model, name) and client.weights(model, class_="spam"))
            for name in [kept["name"] for kept in client.list_checkpoints(model)]
            if name == "named"
        },
    }
