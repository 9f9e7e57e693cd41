"""Samples of both stores, a folder for each released format. They are never made again.

Before a new format is released, add its folder with `python -m tests.system.stored`.
"""

MODELS = {
    "salc": {"classes": ["ham", "spam"], "label_ttl_seconds": 3650 * 86400},
    "gd_lc": {
        "learner": {"kind": "gd_lc", "schedule": "inverse_sqrt"},
        "classes": ["ham", "spam"],
        "label_ttl_seconds": 3650 * 86400,
    },
}


def observe(client, model):
    """Use every stored part of a model: spec, ids, weights, calibration, detector and metrics."""
    flipped = [{"features": {f"f{n % 7}": 2}, "label": "ham"} for n in range(60)]
    return {
        "spec": client.create_model(model, MODELS[model]),
        "waiting": client.predict(model, id="waiting", text="Größe 特価"),
        "duplicate": client.feedback(model, id="labelled", label="spam"),
        "late": client.feedback(model, id="waiting", label="spam"),
        "more": client.feedback_batch(model, flipped)["results"][-1],
        "prediction": client.predict(model, id="new", features={"f1": 1, "f9": 3}),
        "stats": client.stats(model),
        "weights": client.weights(model),
    }
