import gzip
import json
import tempfile
from pathlib import Path

from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client
from tests.support.streams import labelled_items
from tests.system.stored import SAMPLES, observe


def fill(server, client, models):
    """Two snapshots of each model, the later during a drift warning, and then a log."""
    stream = labelled_items(1500, flip_every=400, vocabulary=12)
    items = (item | {"label": "spam" if item["label"] > 0 else "ham"} for item in stream)
    for model, spec in models.items():
        client.create_model(model, spec)
    for state in ("drift", "warning"):
        for item in items:
            replies = [client.feedback(model, text="a few words", **item) for model in models]
            if replies[0]["drift_state"] == state:
                break
        for model in models if state == "drift" else ():
            client.create_checkpoint(model, "named")
        server.stop()
        server.start()
    for model in models:
        client.predict_batch(model, [{"text": "evicted"}, {"text": "expired"}, {"text": "too"}])
        client.update_model(model, {"label_ttl_seconds": 0.001})
        client.update_model(model, {"label_ttl_seconds": 3650 * 86400, "window": 50})
        client.predict(model, id="waiting", text="Größe 特価")
        client.predict(model, id="labelled", text="cheap")
        client.feedback(model, id="labelled", label="ham")
        client.feedback(model, id="labelled", text="cheap", label="spam", amend=True)
        client.rebuild_status(model, wait=True)  # or it would race with whoever opens the sample
        block = [{"id": n, "text": f"item {n}", "label": "ham"} for n in range(3)]
        client.feedback_batch(model, block)
    server.kill()


def main():
    *_, (sample, models) = SAMPLES.items()
    samples = Path(__file__).with_name(sample)
    samples.mkdir()
    with tempfile.TemporaryDirectory() as name, RedisServer(Path(name), ()) as redis:
        folder = Path(name)
        for store in ("sqlite:///driftline.db", redis.url):
            with DriftlineServer(folder, store=store) as server, Client(server.url) as client:
                fill(server, client, models)
        redis.client().save()
        for file in ("driftline.db", "driftline.db-wal", "dump.rdb"):
            (samples / f"{file}.gz").write_bytes(gzip.compress((folder / file).read_bytes()))
        with DriftlineServer(folder) as server, Client(server.url) as client:
            for model in models:
                export = gzip.compress(client.export_model(model))
                (samples / f"{model}.driftline.gz").write_bytes(export)
            expected = {model: observe(client, model, spec) for model, spec in models.items()}
            for model in models:
                assert "sorted_labels" not in client.rebuild_status(model)["reasons"]
    (samples / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


main()
